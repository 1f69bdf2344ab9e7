"""Syntax trees, by tree-sitter."""

from array import array
from collections.abc import Iterable
from functools import cache
from typing import Any, Literal

from hdag_core.lazy import lazy
from hdag_core.runtime import announce, keep_going
from hdag_core.structures.libraries import library
from hdag_core.structures.tree import Tree

Language = Literal["python", "java", "c", "cpp", "csharp", "javascript", "typescript", "tsx", "go", "rust"]

SUFFIXES: dict[str, Language] = {
    **dict.fromkeys((".py", ".pyi"), "python"),
    ".java": "java",
    ".c": "c",
    **dict.fromkeys((".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp"), "cpp"),  # its grammar reads C's headers too
    ".cs": "csharp",
    **dict.fromkeys((".js", ".mjs", ".cjs", ".jsx"), "javascript"),
    ".ts": "typescript",
    ".tsx": "tsx",
    ".go": "go",
    ".rs": "rust",
}
# The module and the function that give a grammar, where they do not follow from the language's name.
_GRAMMARS = {
    "csharp": ("tree_sitter_c_sharp", "language"),
    "typescript": ("tree_sitter_typescript", "language_typescript"),
    "tsx": ("tree_sitter_typescript", "language_tsx"),
}
# The tree already says what these do, and formatters add, drop or swap them.
_PUNCTUATION = frozenset([*"()[]{},;\"'`\n", "string_start", "string_end"])
_NAMES = ("identifier", "identifier_pattern")  # how the types of the nodes that hold a name end
_LITERALS = ("string", "char", "integer", "float", "number", "literal", "escape_sequence", "regex", "_text")
_PLACE = ("line", "column", "end_line", "end_column")
CHUNK = 4096


class SyntaxTree(Tree):
    """A tree whose nodes know their places in the code."""

    @lazy
    def places(self) -> "array[int]":
        """The four numbers of `_PLACE` for each node."""
        return array("i")

    def data_of(self, ids: Iterable[str]) -> dict[str, Any]:
        return {id: dict(zip(_PLACE, self.places[4 * int(id) : 4 * int(id) + 4], strict=True)) for id in ids}


@cache
def _grammar(language: Language) -> Any:
    module, function = _GRAMMARS.get(language, (f"tree_sitter_{language}", "language"))
    return library("tree_sitter").Language(getattr(library(module), function)())


def parsed(code: str, language: Language) -> Any:
    """tree-sitter's root node."""
    announce("parsing code", 1e-3 + 3e-7 * len(code), 100.0 * len(code))
    source, stopped = code.encode(errors="replace"), list[BaseException]()

    def read(at: int, _point: object) -> bytes:
        """Piece by piece, so that other threads get their turn, and the work can be stopped."""
        try:
            if not stopped:
                keep_going("parsing code")
        except BaseException as error:  # the parser cannot pass it on
            stopped.append(error)
        return b"" if stopped else source[at : at + CHUNK]

    root = library("tree_sitter").Parser(_grammar(language)).parse(read).root_node
    if stopped:
        raise stopped[0]
    return root


def first_error(code: str, language: Language) -> int | None:
    """The line of the first thing that the grammar does not allow."""
    if not (node := parsed(code, language)).has_error:
        return None
    while faulty := next((child for child in node.children if child.has_error or child.is_error), None):
        node = faulty
    return int(node.start_point[0]) + 1


def syntax_tree(code: str, language: Language, names: bool = True, literals: bool = True) -> SyntaxTree:
    """A node's label is its type. A name or a literal has its text as its child, unless that is dropped."""
    source, labels, parents, places = code.encode(), list[str](), list[int](), array("i")
    pending = [(parsed(code, language), -1)]
    announce("reading the syntax tree", 1e-6 * len(code), 50.0 * len(code))
    line_texts = None if code.isascii() else source.split(b"\n")
    while pending:
        node, parent = pending.pop()
        kind = node.type
        if (
            node.is_missing
            or kind in _PUNCTUATION
            or (node.is_extra and not node.is_error)
            or "comment" in kind
        ):
            continue
        if len(labels) % 4096 < 2:
            keep_going("reading the syntax tree")
        (row, column), (end_row, end_column) = node.start_point, node.end_point
        if line_texts:  # tree-sitter counts bytes
            column = len(line_texts[row][:column].decode(errors="ignore"))
            end_column = len(line_texts[end_row][:end_column].decode(errors="ignore"))
        place, number, children = (
            (row + 1, column + 1, end_row + 1, end_column + 1),
            len(labels),
            node.children,
        )
        labels.append(kind)
        parents.append(parent)
        places.extend(place)
        # The text between the escapes of a string has no nodes of its own.
        if children and not (kind == "string_content" or kind.endswith("_literal_content")):
            pending += [(child, number) for child in reversed(children)]
        elif node.is_named and parent >= 0 and _keeps_text(kind, names, literals):
            text = source[node.start_byte : node.end_byte].decode(errors="replace").replace("\r\n", "\n")
            if text and text != kind:
                labels.append(text)
                parents.append(number)
                places.extend(place)
    tree = SyntaxTree.from_parents(labels, parents) if len(labels) > 1 else SyntaxTree(tree="")
    tree.places.extend(places)
    return tree


@cache
def _keeps_text(kind: str, names: bool, literals: bool) -> bool:
    if kind.endswith(_NAMES):
        return names
    return literals or not any(word in kind for word in _LITERALS)
