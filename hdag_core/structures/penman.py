"""Meaning graphs in PENMAN notation, as AMR is written."""

import logging
import re
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import Any, ClassVar, Self

from pydantic import model_validator

from hdag_core.errors import InputError, quoted
from hdag_core.lazy import lazy
from hdag_core.runtime import announce
from hdag_core.structures.base import Size, String, Structure
from hdag_core.structures.graph import Graph
from hdag_core.structures.libraries import library
from hdag_core.structures.nested import DEEPEST

# A comment, a string, a bracket, or anything else up to one of those.
_PIECE = re.compile(r'#.*|"(?:[^"\\\n]|\\.)*+"|[()]|"?[^\s()"]+|"')


class Penman(Structure):
    """A meaning graph, such as `(w / want-01 :ARG0 (b / boy))`. The nodes' ids are its variables."""

    shape: ClassVar[str] = "penman"
    key: ClassVar[str] = "penman"

    penman: String

    @model_validator(mode="after")
    def _check(self) -> Self:
        _ = self._graph
        return self

    @lazy
    def _graph(self) -> Graph:
        announce("reading PENMAN", 1e-6 * len(self.penman))
        graphs = list(islice(_graph_spans(self.penman), 2))
        if len(graphs) != 1:
            fault = "a second graph starts here; give one at a time" if graphs else "there is no graph"
            raise _fault(self.penman, graphs[1][0] if graphs else 0, fault)
        start, stop = graphs[0]
        penman, model = _library()
        try:
            # Line ends inside strings must not be taken for real ones, as splitlines would.
            tree = next(penman.iterparse(self.penman[start:stop].split("\n")))
        except penman.DecodeError as error:
            line = self.penman.count("\n", 0, start) + (error.lineno or 1)
            found = quoted((error.text or "")[error.offset or 0 :].strip(), 30)
            raise InputError(
                f"line {line}: this is not PENMAN, at {found} ({error.message})", ("penman",)
            ) from None
        return _as_graph(tree, penman.interpret(tree, model).triples, model)

    @classmethod
    def sizes(cls, document: dict[str, Any], most_nodes: int) -> Iterator[Size]:
        if isinstance(text := document["penman"], str):
            yield Size("characters", len(text), "text_length")
            yield Size("roles", text.count(":"), "nodes")

    def as_graph(self) -> Graph:
        return self._graph

    @property
    def has_order(self) -> bool:
        return self._graph.has_order


@cache
def _library() -> tuple[Any, Any]:
    # Otherwise it prints of a repeated role, which is harmless, and of the faults that are refused here.
    logging.getLogger("penman").addHandler(logging.NullHandler())
    return library("penman"), library("penman.models.amr").model


def _graph_spans(text: str) -> Iterator[tuple[int, int]]:
    """Where each graph starts and ends. The library would pass over whatever follows a graph."""
    depth = start = 0
    for piece in _PIECE.finditer(text):
        if piece[0] == "(":
            start = start if depth else piece.start()
            if (depth := depth + 1) > DEEPEST:
                raise _fault(text, piece.start(), f"the graph is nested more than {DEEPEST} levels deep")
        elif not depth and not piece[0].startswith("#"):
            fault = f"{quoted(piece[0], 30)} is outside any graph; check the brackets before it"
            raise _fault(text, piece.start(), fault)
        elif piece[0] == ")" and not (depth := depth - 1):
            yield start, piece.end()
    if depth:
        raise _fault(text, start, "this bracket is never closed")


def _fault(text: str, at: int, fault: str) -> InputError:
    line, column = text.count("\n", 0, at) + 1, at - text.rfind("\n", 0, at)
    return InputError(f"line {line}, column {column}: {fault}", ("penman",))


def _as_graph(tree: Any, triples: list[tuple[str, str, str | None]], model: Any) -> Graph:
    """Concepts are attributes, and roles are edge labels. Each constant is a node of its own."""
    concepts: dict[str, list[str]] = {variable: [] for variable, _ in tree.nodes()}
    constants, edges = [], []
    for source, role, target in triples:
        if source is None or (target is None and role != ":instance"):
            fault = (
                "a node is empty" if source is None else f"the role {role} of {quoted(source)} has no value"
            )
            raise InputError(f"{fault}; fill it in or remove it", ("penman",))
        if role == ":instance":
            concepts[source] += [] if target is None else [_unquoted(target)]
            if len(set(concepts[source])) > 1:
                both = " and ".join(map(quoted, concepts[source]))
                raise InputError(f"the variable {quoted(source)} stands for {both}; rename one", ("penman",))
            continue
        if target is not None and target not in concepts:
            constants.append({"id": f"{source}{role} {target}", "attributes": [_unquoted(target)]})
            source, role, target = model.deinvert((source, role, constants[-1]["id"]))
        edges.append({"source": source, "target": target, "label": role.removeprefix(":")})
    nodes = [{"id": variable, "attributes": labels} for variable, labels in concepts.items()]
    return Graph.checked({"nodes": [*nodes, *{c["id"]: c for c in constants}.values()], "edges": edges})


def _unquoted(constant: str) -> str:
    return re.sub(r"\\(.)", r"\1", constant[1:-1]) if constant.startswith('"') else constant
