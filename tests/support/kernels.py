"""One list of kernels, each with inputs that it reads. Every law is tested over all of it."""

import random
from typing import Literal

from hdag_core import Kernel


class CommonLetters(Kernel):
    """A user's own kernel."""

    type: Literal["common-letters"] = "common-letters"
    power: int = 1

    def pair(self, a, b):
        return len(set(a.text) & set(b.text)) ** self.power


WORD_VECTORS = {"type": "vectors", "vectors": {"a": [1, 0.2, 0], "b": [0.8, 0.5, 0.1], "c": [0, 0.3, 1]}}
ON_VIEWS = [
    {"type": "hdag", "view": "graph"},
    {"type": "sst", "view": "tree"},
    {"type": "rbf", "view": "vector"},
]
FOREST = {"type": "ptk", "view": "forest"}

# By name: the shape of its inputs, and its JSON form.
CASES = {
    "hdag": ("graph", "hdag"),
    "hdag unlimited": (
        "graph",
        {"type": "hdag", "max_size": None, "relax": False, "attribute_weights": {"a": 2}},
    ),
    "hdag on trees": ("tree", {"type": "hdag", "max_size": 2}),
    "hdag with edge labels": ("labelled", {"type": "hdag", "edge_label_weight": 0.6}),
    "wl": ("network", "wl"),
    "wl on trees": ("tree", {"type": "wl", "depth": 2, "decay": 0.5}),
    "wl with assignment": ("molecule", {"type": "wl", "assignment": True, "decay": 0.5}),
    "wl with assignment on fractions": ("network", {"type": "wl", "assignment": True, "edge_labels": False}),
    "shortest-path": ("network", "shortest-path"),
    "st": ("tree", "st"),
    "st with leaves": ("tree", {"type": "st", "leaves": True}),
    "sst": ("tree", "sst"),
    "sst with leaves": ("tree", {"type": "sst", "leaves": True}),
    "sst with a null label": ("tree", {"type": "sst", "null_label": "c"}),
    "sst with similarity": ("tree", {"type": "sst", "similarity": WORD_VECTORS}),
    "ptk": ("tree", "ptk"),
    "ptk with similarity": ("tree", {"type": "ptk", "similarity": WORD_VECTORS, "max_children": 2}),
    "dependency": ("tree", "dependency"),
    "sequence": ("text", {"type": "sequence", "penalty": "span"}),
    "bag": ("graph", "bag"),
    "linear": ("vector", "linear"),
    "linear on names": ("names", "linear"),
    "rbf": ("vector", "rbf"),
    "sigmoid": ("vector", "sigmoid"),
    "sum": ("views", {"type": "sum", "terms": ON_VIEWS, "weights": [1, 0.5, 2], "normalize": True}),
    "product": ("views", {"type": "product", "terms": ON_VIEWS}),
    "polynomial": ("graph", {"type": "polynomial", "of": "bag", "degree": 3, "normalize": True}),
    "aligned lists": ("views", FOREST),
    "all against all": ("views", FOREST | {"lists": "all"}),
    "sum over a list": (
        "views",
        {"type": "sum", "view": "forest", "terms": ["st", "hdag"], "normalize": True},
    ),
    "preference": ("views", {"type": "preference", "of": "sst"}),
    "pair similarity": ("views", {"type": "pair-similarity", "of": "hdag", "between": ["graph", "tree"]}),
    "own": ("text", {"type": "common-letters", "power": 2}),
}
KERNELS = {name: spec for name, (_, spec) in CASES.items()}
NOT_POSITIVE_SEMI_DEFINITE = {"sigmoid"}


def examples_for(name, count=9):
    shuffler = random.Random(1)
    return [_MAKERS[CASES[name][0]](shuffler) for _ in range(count)]


def _graph(shuffler):
    nodes = [{"id": i, "attributes": {shuffler.choice("abc"): shuffler.uniform(0.5, 2)}} for i in range(5)]
    nodes[3]["contains"] = shuffler.sample(range(3), 2)
    return {"nodes": nodes, "edges": [[shuffler.randrange(i), i] for i in range(1, 5)]}


def _labelled(shuffler):
    graph = _graph(shuffler)
    return graph | {
        "edges": [{"source": a, "target": b, "label": shuffler.choice("xy")} for a, b in graph["edges"]]
    }


def _network(shuffler):
    graph = _labelled(shuffler)
    return graph | {"edges": [*graph["edges"], [4, shuffler.randrange(5)], [3, 0]]}


def _molecule(shuffler):
    nodes = [{"id": i, "attributes": [shuffler.choice("CCO")]} for i in range(5)]
    return {"nodes": nodes, "edges": _network(shuffler)["edges"], "directed": False}


def _brackets(shuffler, depth):
    if not depth:
        return f"({shuffler.choice('NV')} {shuffler.choice('abc')})"
    return f"(S {' '.join(_brackets(shuffler, shuffler.randrange(depth)) for _ in range(2))})"


def _tree(shuffler):
    return {"tree": _brackets(shuffler, 2)}


def _views(shuffler):
    views = {shape: _MAKERS[shape](shuffler) for shape in ("graph", "tree", "vector")}
    forest = [_tree(shuffler) for _ in range(shuffler.randint(1, 3))]
    return {"views": views | {"forest": forest, "pair": [_tree(shuffler), _tree(shuffler)]}}


_MAKERS = {
    "graph": _graph,
    "labelled": _labelled,
    "network": _network,
    "molecule": _molecule,
    "tree": _tree,
    "text": lambda shuffler: " ".join(shuffler.choices("abcde", k=5)),
    "vector": lambda shuffler: {"vector": [shuffler.uniform(-1, 1) for _ in range(3)]},
    "names": lambda shuffler: {
        "vector": {name: shuffler.uniform(-1, 1) for name in shuffler.sample("abcd", 3)}
    },
    "views": _views,
}
