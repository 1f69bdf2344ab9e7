"""Graphs for tests: random ones for Hypothesis, and large ones of known shapes."""

from itertools import pairwise

from hypothesis import strategies as st

WEIGHTS = st.sampled_from([1, 1, 0, 0.3, 2.5])
LABELS = st.sampled_from("abc")


@st.composite
def graphs(draw, most_nodes=6):
    """Any graph that has an order: containers nest and overlap, and edges cross their borders."""
    nodes, edges = [], []
    for index in range(draw(st.integers(0, most_nodes))):
        earlier = st.lists(st.integers(0, index - 1), max_size=3, unique=True) if index else st.just([])
        optional = {
            "weight": WEIGHTS,
            "skip": st.sampled_from([0, 0.2, 1]),
            "contains": earlier,
            "contains_weight": WEIGHTS,
        }
        attributes = st.lists(LABELS, max_size=2) | st.dictionaries(LABELS, WEIGHTS, min_size=1, max_size=2)
        nodes.append(
            draw(st.fixed_dictionaries({"id": st.just(index), "attributes": attributes}, optional=optional))
        )
        edges += [
            {"source": source, "target": index, "weight": draw(WEIGHTS)} for source in draw(earlier)[:2]
        ]
    return {"nodes": draw(st.permutations(nodes)), "edges": draw(st.permutations(edges))}


@st.composite
def networks(draw, most_nodes=6):
    """With cycles, loops, labels and repeated edges, and perhaps without a direction."""
    nodes = draw(graphs(most_nodes))["nodes"]
    ends = st.integers(0, max(len(nodes) - 1, 0))
    edge = st.fixed_dictionaries(
        {"source": ends, "target": ends}, optional={"label": st.sampled_from(["x", "a", ""])}
    )
    edges = draw(st.lists(edge, max_size=2 * len(nodes))) if nodes else []
    return {"nodes": nodes, "edges": edges, "directed": draw(st.booleans())}


def ring(length, labels="C"):
    nodes = [{"id": index, "attributes": [labels[index % len(labels)]]} for index in range(length)]
    return {"nodes": nodes, "edges": [[i, (i + 1) % length] for i in range(length)], "directed": False}


HDAG_SETTINGS = st.fixed_dictionaries(
    {
        "max_size": st.sampled_from([1, 2, 3, 4, None]),
        "skip": st.sampled_from([0, 0.5, 0.8, 1]),
        "relax": st.booleans(),
        "attribute_weights": st.dictionaries(LABELS, WEIGHTS, max_size=2),
    }
)


def chain(length, labels=50):
    nodes = [{"id": index, "attributes": [f"w{index % labels}"]} for index in range(length)]
    return {"nodes": nodes, "edges": list(pairwise(range(length)))}


def nest(depth, labels=50):
    """Each node inside the next."""
    return {
        "nodes": [
            {"id": index, "attributes": [f"w{index % labels}"], "contains": [index - 1] if index else []}
            for index in range(depth)
        ]
    }


def wide(pairs, labels=50):
    """A chain of containers of one word each, all inside one root: the most rows kept at once."""
    words = [{"id": f"w{index}", "attributes": [f"w{index % labels}"]} for index in range(pairs)]
    tags = [{"id": index, "attributes": ["T"], "contains": [f"w{index}"]} for index in range(pairs)]
    root = {"id": "root", "attributes": ["S"], "contains": list(range(pairs))}
    return {"nodes": [*words, *tags, root], "edges": list(pairwise(range(pairs)))}
