"""A tree as nested JSON: {"label": "S", "children": [...]}, in which a leaf may be just its label."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any

from pydantic import BaseModel, ConfigDict

from hdag_core.errors import InputError, Location

DEEPEST = 200  # JSON readers give up at a few hundred levels, each in its own way


class NestedTree(BaseModel):
    """A node and its children."""

    # Only for the schema. Validating by recursion would be slower, and would fail before the limit.
    model_config = ConfigDict(extra="forbid", defer_build=True)

    label: str | int
    children: list["NestedTree | str | int"] = []


def nested_nodes(root: Any) -> Iterator[tuple[Any, int, int]]:
    """Each node as it is written, in reading order, with its parent's number and its depth from 1."""
    pending, number = [(root, -1, 1)], 0
    while pending:
        node, _, depth = found = pending.pop()
        yield found
        if isinstance(node, dict) and isinstance(children := node.get("children"), list | tuple):
            pending += [(child, number, depth + 1) for child in reversed(children)]
        number += 1


def flattened(root: dict[str, Any]) -> tuple[list[str], list[int]]:
    """Each node's label and parent."""
    labels: list[str] = []
    parents: list[int] = []
    for node, parent, depth in nested_nodes(root):
        if depth > DEEPEST:
            raise InputError(
                f"the tree is nested more than {DEEPEST} levels deep; write it in brackets, or as a graph's "
                "nodes and edges, which have no such limit"
            )
        parents.append(parent)
        try:
            labels.append(_label(node))
        except InputError as error:
            error.location = (*_way_to_last(parents), *error.location)
            raise
    return labels, parents


def _label(node: Any) -> str:
    label = node
    if isinstance(node, dict):
        if "label" not in node:
            raise InputError("this is required; add it", ("label",))
        for name in node.keys() - NestedTree.model_fields.keys():
            raise InputError("unknown field; a tree's node has only `label` and `children`", (name,))
        if not isinstance(node.get("children") or [], list | tuple):
            raise InputError("expected a list", ("children",))
        label = node["label"]
    if isinstance(label, bool) or not isinstance(label, str | Integral) or label == "":
        where = ("label",) if isinstance(node, dict) else ()
        raise InputError("expected a label: a string that is not empty, or an integer", where)
    return str(label)


def _way_to_last(parents: list[int]) -> Location:
    way: Location = ()
    node = len(parents) - 1
    while parents[node] >= 0:
        way, node = ("children", parents[:node].count(parents[node]), *way), parents[node]
    return way
