"""Limits on the size of inputs, checked on the raw JSON before validation spends anything on it."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator, Field, ValidationInfo

from hdag_core.errors import LimitError, Location
from hdag_core.structures.inputs import Input
from service.settings import Limits

DEEPEST_VIEWS = 16
_TREE_NODE = re.compile(r"\(\s*[^\s()]*|[^\s()]+", re.ASCII)

Measure = tuple[str, int, str]  # what is counted, how many there are, and the setting that limits it
Item = TypeVar("Item")


def check(limits: Limits, noun: str, count: int, setting: str, location: Location = ()) -> None:
    if count > (limit := getattr(limits, setting)):
        message = f"there are {count:,} {noun}, and the limit is {limit:,} ({setting}); split them up"
        raise LimitError(message, location)


def check_input(document: Any, limits: Limits) -> None:
    pending: list[tuple[Any, Location]] = [(document, ())]
    members = 0
    while pending:
        value, location = pending.pop()
        for measure in _measures(value, limits):
            check(limits, *measure, location)
        views = value.get("views") if isinstance(value, dict) else None
        if not isinstance(views, dict):
            continue
        if location.count("views") >= DEEPEST_VIEWS:
            raise LimitError(f"views are nested more than {DEEPEST_VIEWS} deep; flatten them", location)
        members += sum(len(view) or 1 if isinstance(view, list) else 1 for view in views.values())
        check(limits, "inputs in these views", members, "max_views")
        for name, view in views.items():
            if isinstance(view, list):
                pending += [(member, (*location, "views", name, at)) for at, member in enumerate(view)]
            else:
                pending.append((view, (*location, "views", name)))


def _measures(value: Any, limits: Limits) -> Iterator[Measure]:
    """Whatever is of the wrong type counts as nothing here, and is left to validation."""
    if isinstance(value, str):
        yield "characters", len(value), "max_text_length"
    for key, part in value.items() if isinstance(value, dict) else ():
        if key == "nodes" and isinstance(part, list):
            yield "nodes", len(part), "max_nodes"
            nodes = [node for node in part if isinstance(node, dict)]
            links = sum(_length(node.get("attributes")) + _length(node.get("contains")) for node in nodes)
            yield "edges, members and attributes", links + _length(value.get("edges")), "max_links"
        elif key == "tokens" and isinstance(part, list):
            yield "tokens", len(part), "max_nodes"
            yield "attributes", sum(_length(token) or 1 for token in part), "max_links"
        elif key == "text" and isinstance(part, str):
            yield "characters", len(part), "max_text_length"
        elif key == "tree":
            yield from _tree_measures(part, limits)
        elif key == "conllu" and isinstance(part, str):
            yield "lines", part.rstrip("\n").count("\n") + 1, "max_nodes"
        elif key == "vector":
            yield "numbers", _length(part), "max_vector_length"
        elif key == "proposition" and isinstance(part, dict):
            yield from _tree_measures(part.get("tree"), limits)
            yield "arguments", _length(part.get("arguments")), "max_nodes"
        elif key == "links":
            yield "links", _length(part), "max_links"


def _tree_measures(tree: Any, limits: Limits) -> Iterator[Measure]:
    if isinstance(tree, str) and len(tree) > limits.max_nodes:
        nodes = sum(1 for _ in islice(_TREE_NODE.finditer(tree), limits.max_nodes + 1))
        yield "or more nodes", nodes, "max_nodes"


def _length(value: Any) -> int:
    return len(value) if isinstance(value, list | dict) else 0


def _sized_input(value: Any, info: ValidationInfo) -> Any:
    if info.context:
        check_input(value, info.context)
    return value


def _sized_list(value: Any, info: ValidationInfo) -> Any:
    if info.context:
        check(info.context, "inputs", _length(value), "max_inputs")
    return value


def shortest_excess(limits: Limits) -> int:
    """No body of up to this many bytes can be past a limit here, so it needs no checking."""
    counts = limits.max_inputs, limits.max_nodes, limits.max_links, limits.max_text_length
    return min(*counts, limits.max_vector_length, 3 * limits.max_views)


# Validate these with the Limits as the context.
SizedInput = Annotated[Input, BeforeValidator(_sized_input)]
SizedList = Annotated[list[Item], Field(fail_fast=True), BeforeValidator(_sized_list)]
