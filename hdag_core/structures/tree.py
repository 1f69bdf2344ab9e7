"""Ordered, labelled trees in bracket notation or as nested JSON."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from itertools import islice, pairwise
from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, model_validator

from hdag_core.errors import InputError, quoted
from hdag_core.lazy import lazy
from hdag_core.structures.base import Size, String, Structure, TaggedWords, nfc
from hdag_core.structures.drawing import Drawing, DrawnNode
from hdag_core.structures.graph import Graph
from hdag_core.structures.nested import NestedTree, flattened, nested_nodes
from hdag_core.structures.network import Network

# An opening bracket with its label, a closing bracket, or a bare leaf. Only ASCII spaces separate.
_PIECE = re.compile(r"\(\s*[^\s()]*|\)|[^\s()]+", re.ASCII)
_NODE = re.compile(r"\(\s*[^\s()]*|[^\s()]+", re.ASCII)
_UNWRITABLE = re.compile(r"[\s()]", re.ASCII)
_SPACES = " \t\n\r\f\v"
_NOT_BRACKETS = bytes(set(range(256)) - set(b"()"))
_NO_LABEL = re.compile(r"\((?=\s*+[()])", re.ASCII)
_WORD_AND_MORE = re.compile(r"\(\s*+[^\s()]++\s++([^\s()]++)\s*+\(", re.ASCII)
_USUAL_DEPTH = 40
_WRITABLE = str.maketrans({"(": "-LRB-", ")": "-RRB-", **dict.fromkeys(_SPACES, "\N{NO-BREAK SPACE}")})


class BracketError(InputError):
    """A fault at a line and column (both from 1) of a tree's text."""

    def __init__(self, fault: str, line: int, column: int) -> None:
        super().__init__(f"line {line}, column {column}: {fault}", ("tree",))
        self.fault, self.line, self.column = fault, line, column


_allows_empty_labels = ContextVar("allows_empty_labels", default=False)


@contextmanager
def empty_labels_allowed() -> Iterator[None]:
    """For trees that are no new input: those that were stored, and those that are made from them."""
    token = _allows_empty_labels.set(True)
    try:
        yield
    finally:
        _allows_empty_labels.reset(token)


def _in_brackets(tree: object) -> object:
    return write_brackets(*_writable(*flattened(tree))) if isinstance(tree, dict) else tree


def _writable(labels: Sequence[str], parents: Sequence[int]) -> tuple[Sequence[str], Sequence[int]]:
    if _UNWRITABLE.search("".join(labels)):
        labels = [label.translate(_WRITABLE) for label in labels]
    return labels, parents


class TreeGraph(Graph):
    """A tree in the form that can have weights. To wl and shortest-path, it is still the tree."""

    def as_network(self) -> Network:
        network = super().as_network()
        return replace(network, edges=[(*pair, None) for pair in network.memberships], memberships=())


class Tree(Structure):
    """A bracketed tree, such as `(S (N Paul) (V talks))`. Nodes are numbered in reading order, from 0."""

    shape: ClassVar[str] = "tree"
    key: ClassVar[str] = "tree"

    tree: Annotated[String, BeforeValidator(_in_brackets, json_schema_input_type=str | NestedTree)]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not _plainly_balanced(self.tree):
            _ = self._parsed
        # Pydantic calls this again for a tree that is put into views.
        if "is_old" not in self.__dict__ and (offset := _unlabelled(self.tree)) is not None:
            if not _allows_empty_labels.get():
                raise _fault_at(
                    self.tree,
                    offset,
                    "this node has no label, as when a parser gives up or leaves a bracket as a word; "
                    "give it one and, inside a word, write ( as -LRB- and ) as -RRB-",
                )
            self.__dict__["is_old"] = True
        return self

    @classmethod
    def from_parents(cls, labels: Sequence[str], parents: Sequence[int]) -> Self:
        """The tree whose node i has labels[i] and parents[i] (-1 for the root), siblings in their order."""
        with empty_labels_allowed():
            return cls(tree=write_brackets(*_writable(labels, parents)))

    @lazy
    def _parsed(self) -> tuple[list[str], list[int]]:
        return _parse(nfc(self.tree))

    @property
    def labels(self) -> list[str]:
        return self._parsed[0]

    @property
    def parents(self) -> list[int]:
        """Each node's parent, which comes before it; -1 for the root."""
        return self._parsed[1]

    def children(self) -> list[list[int]]:
        return _children(self.parents)

    def leaves(self) -> list[int]:
        inner = set(self.parents)
        return [node for node in range(len(self.parents)) if node not in inner]

    def as_graph(self) -> Graph:
        """Constituents as containers, siblings chained. The ids are the nodes' numbers."""
        return Graph.model_validate(self._as_containers())

    def _as_containers(self) -> dict[str, Any]:
        children = self.children()
        nodes = [
            {"id": i, "attributes": [label], "contains": children[i]} for i, label in enumerate(self.labels)
        ]
        edges = [edge for siblings in children for edge in pairwise(siblings)]
        return {"nodes": nodes, "edges": edges}

    def as_network(self) -> Network:
        """With an edge from each parent to each of its children."""
        edges = sorted([(parent, child, None) for child, parent in enumerate(self.parents) if parent >= 0])
        return Network.plain([{label: 1.0} for label in self.labels], edges)

    def as_tree(self) -> Self:
        return self

    def as_weighted(self) -> TreeGraph:
        document = self._as_containers()
        for id, data in self.data_of(map(str, range(len(self.labels)))).items():
            document["nodes"][int(id)]["data"] = data
        return TreeGraph.model_validate(document)

    @classmethod
    def sizes(cls, document: dict[str, Any], most_nodes: int) -> Iterator[Size]:
        if isinstance(tree := document.get("tree"), str) and len(tree) > most_nodes:
            yield Size("or more nodes", sum(1 for _ in islice(_NODE.finditer(tree), most_nodes + 1)), "nodes")
        elif isinstance(tree, dict):
            yield Size("or more nodes", sum(1 for _ in islice(nested_nodes(tree), most_nodes + 1)), "nodes")

    @property
    def nodes_to_build(self) -> int:
        return len(self.labels)

    def weighted_attributes(self) -> list[tuple[str, float]]:
        return [(label, 1.0) for label in self.labels]

    def tagged_words(self) -> TaggedWords:
        """The words are the leaves. A word's tag stands for it, and so does the chunk above that."""
        labels, parents, words = self.labels, self.parents, []
        covered: list[list[int]] = [[] for _ in labels]
        for word, leaf in enumerate(self.leaves()):
            tag = parents[leaf]
            words.append([labels[leaf], labels[tag]] if tag >= 0 else [])
            for node in (tag, parents[tag]) if tag >= 0 else ():
                if node > 0:  # the root is no chunk
                    covered[node].append(word)
        return TaggedWords(words, covered)

    def without_inner_labels(self) -> Self:
        inner = set(self.parents)
        return self.from_parents(
            ["X" if node in inner else label for node, label in enumerate(self.labels)], self.parents
        )

    def marked(self, marks: Sequence[Sequence[str]]) -> Self:
        """An inner node gets its marks as a prefix."""
        inner = set(self.parents)
        labels = [
            "-".join([*marks[node], label]) if node in inner else label
            for node, label in enumerate(self.labels)
        ]
        return self.from_parents(labels, self.parents)

    def drawing(self, nested: bool = False) -> Drawing | None:
        as_containers = super().drawing()
        if nested or as_containers is None:
            return as_containers
        nodes = [DrawnNode.of(str(node), [label], []) for node, label in enumerate(self.labels)]
        return Drawing(
            True, nodes, [(node.id, child) for node in as_containers.nodes for child in node.contains]
        )


def write_brackets(labels: Sequence[str], parents: Sequence[int]) -> str:
    children = _children(parents)
    pieces = []
    pending = [node for node, parent in enumerate(parents) if parent < 0]
    while pending:
        node = pending.pop()
        if node < 0:
            pieces.append(")")
        elif children[node]:
            pieces.append(f" ({labels[node]}")
            pending += [-1, *reversed(children[node])]
        else:
            parent = parents[node]
            bare = parent >= 0 and len(children[parent]) == 1 and labels[node] and labels[parent]
            pieces.append(f" {labels[node]}" if bare else f" ({labels[node]})")
    return "".join(pieces)[1:]


def _children(parents: Sequence[int]) -> list[list[int]]:
    children: list[list[int]] = [[] for _ in parents]
    for node, parent in enumerate(parents):
        if parent >= 0:
            children[parent].append(node)
    return children


def looks_like_a_tree(text: str) -> bool:
    """Whether one pair of brackets holds all of it, and others inside."""
    return text[:20].lstrip().startswith("(") and text.count("(") > 1 and _plainly_balanced(text)


def _plainly_balanced(text: str) -> bool:
    """A quick test that most good trees pass and no bad one does. The kernels read the text themselves."""
    data = text.encode().strip()
    if data[:1] != b"(" or data[-1:] != b")":
        return False
    inside = data.translate(None, _NOT_BRACKETS)[1:-1]
    for _ in range(_USUAL_DEPTH):
        inside = inside.replace(b"()", b"")
        if not inside:
            break
    return not inside


def _unlabelled(text: str) -> int | None:
    """Where the first node without a label opens. A treebank's brackets around one tree are no node."""
    found = [match.start() for match in islice(_NO_LABEL.finditer(text), 2)]
    if (
        found
        and not text[: found[0]].strip()
        and (_plainly_balanced(text.strip()[1:-1]) or len(_parse(text)[0]) < len(_NODE.findall(text)))
    ):
        del found[0]
    return found[0] if found else None


def _parse(text: str) -> tuple[list[str], list[int]]:
    labels: list[str] = []
    parents: list[int] = []
    inside = -1
    for index, piece in enumerate(_PIECE.findall(text)):
        if inside < 0 and (labels or piece[0] != "("):
            raise _fault(text, index, _outside_the_tree(piece, started=bool(labels)))
        if piece == ")":
            inside = parents[inside]
        elif piece[0] == "(":
            parents.append(inside)
            inside = len(labels)
            labels.append(piece[1:].lstrip(_SPACES))
        else:
            parents.append(inside)
            labels.append(piece)
    if inside >= 0:
        openers = [index for index, piece in enumerate(_PIECE.findall(text)) if piece != ")"]
        raise _unclosed(text, openers[inside])
    if labels and not labels[0] and parents.count(0) == 1:
        # Treebanks wrap each tree in a pair of brackets that is no node.
        return labels[1:], [parent - 1 for parent in parents[1:]]
    return labels, parents


def _unclosed(text: str, piece: int) -> BracketError:
    """A bracket that lacks its end takes that of its parent, so the one left open is seldom at fault."""
    missing = text.count("(") - text.count(")")
    lacking = "a closing bracket is" if missing == 1 else f"{missing} closing brackets are"
    if word := _WORD_AND_MORE.search(text):
        fault = f"this bracket is probably never closed: {lacking} missing, perhaps after {quoted(word[1])}"
        return _fault_at(text, word.start(), f"{fault}. Inside a word, write ( as -LRB-")
    fault = f"this bracket is never closed: {lacking} missing by the end, at {quoted(text.rstrip()[-20:])}"
    return _fault(text, piece, f"{fault}. Inside a word, write ( as -LRB-")


def _outside_the_tree(piece: str, started: bool) -> str:
    if piece == ")":
        return "this bracket closes nothing; inside a word, write ) as -RRB-"
    if started:
        return "text follows the end of the tree; check the brackets, and give one tree at a time"
    return "a tree starts with a bracket, as in (S (N Paul) (V talks))"


def _fault(text: str, piece: int, fault: str) -> BracketError:
    return _fault_at(text, next(islice(_PIECE.finditer(text), piece, None)).start(), fault)


def _fault_at(text: str, offset: int, fault: str) -> BracketError:
    return BracketError(fault, text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset))
