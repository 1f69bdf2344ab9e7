"""For each limit on size, a request of any size that you choose."""

import json


def _pair(make, kernel="hdag"):
    return lambda n: ("/kernel", {"a": make(n), "b": make(2), "kernel": kernel})


def chain(n):
    nodes = [{"id": i, "attributes": [f"w{i % 50}"]} for i in range(n)]
    return {"nodes": nodes, "edges": [[i, i + 1] for i in range(n - 1)]}


def nest(n):
    return {"nodes": [{"id": i, "attributes": [f"w{i % 50}"], "contains": [i - 1][:i]} for i in range(n)]}


def _tree(n):
    return "(S " + "(A a) " * ((n - 1) // 2) + "b" * ((n - 1) % 2) + ")"


def _conllu(n):
    return "".join(f"{i}\tw\tw\tNOUN\t_\t_\t{i - 1}\tdep\t_\t_\n" for i in range(1, n + 1))


def _padded(n):
    return "/kernel", json.dumps({"a": "x", "b": "x"}).ljust(n)


# (what is counted, its setting): from a count to a route and its body
REQUESTS = {
    ("body", "max_body_bytes"): _padded,
    ("inputs", "max_inputs"): lambda n: ("/classify", {"model": "demo", "inputs": ["a"] * n}),
    ("graph nodes", "max_nodes"): _pair(chain),
    ("tokens", "max_nodes"): _pair(lambda n: {"tokens": [f"w{i}" for i in range(n)]}),
    ("tree nodes", "max_nodes"): _pair(lambda n: {"tree": _tree(n)}, "sst"),
    ("proposition nodes", "max_nodes"): lambda n: (
        "/transform",
        {"input": {"proposition": {"tree": _tree(n), "predicate": 0}}, "map": []},
    ),
    ("CoNLL-U lines", "max_nodes"): lambda n: ("/transform", {"input": {"conllu": _conllu(n)}, "map": []}),
    ("nodes inside a view", "max_nodes"): _pair(
        lambda n: {"views": {"v": [chain(n)]}}, {"type": "hdag", "view": "v"}
    ),
    ("attributes", "max_links"): _pair(lambda n: {"nodes": [{"id": 1, "attributes": [*map(str, range(n))]}]}),
    ("characters", "max_text_length"): _pair(lambda n: "a" * n),
    ("numbers", "max_vector_length"): _pair(
        lambda n: {"vector": dict.fromkeys(map(str, range(n)), 1)}, "rbf"
    ),
    ("views", "max_views"): _pair(
        lambda n: {"views": {"v": ["a"] * n}}, {"type": "hdag", "view": "v", "lists": "all"}
    ),
    ("cells", "max_cells"): lambda n: ("/gram", _matrix(n)),
}


def _matrix(cells):
    """Of this many cells or, past 1,000, of the next multiple of 1,000."""
    width = 1000 if cells > 1000 else 1
    return {"rows": ["a"] * -(-cells // width), "columns": ["a"] * width}


def request(case, count):
    path, body = REQUESTS[case](count)
    return path, (body if isinstance(body, str) else json.dumps(body)).encode()
