"""Source code, which is compared by its syntax tree."""

from collections.abc import Iterable, Iterator
from typing import Any, ClassVar, get_args

from hdag_core.lazy import lazy
from hdag_core.structures.base import Size, String, Structure, WeightedShape
from hdag_core.structures.drawing import Drawing
from hdag_core.structures.graph import Graph
from hdag_core.structures.network import Network
from hdag_core.structures.syntax import Language, SyntaxTree, first_error, parsed, syntax_tree


class Code(Structure):
    """Source code. Kernels read its syntax tree, without the comments."""

    shape: ClassVar[str] = "code"
    key: ClassVar[str] = "code"
    has_lines: ClassVar[bool] = True

    code: String
    language: Language

    @lazy
    def _tree(self) -> SyntaxTree:
        return syntax_tree(self.code, self.language)

    @lazy
    def notes(self) -> tuple[str, ...]:
        if (line := first_error(self.code, self.language)) is None:
            return ()
        fault = f"the {self.language} grammar does not fit the code's line {line}"
        return (f"{fault}; the parser's best reading is compared",)

    @classmethod
    def sizes(cls, document: dict[str, Any], most_nodes: int) -> Iterator[Size]:
        if isinstance(code := document["code"], str):
            yield Size("characters", len(code), "text_length")
            if 4 * len(code) > most_nodes and document.get("language") in get_args(Language):
                yield Size("nodes in this code", parsed(code, document["language"]).descendant_count, "nodes")

    @property
    def nodes_to_build(self) -> int:
        return len(self.code) // 4  # a guess, since counting is most of the work

    def as_tree(self) -> SyntaxTree:
        return self._tree

    def as_graph(self) -> Graph:
        return self._tree.as_graph()

    def as_network(self) -> Network:
        return self._tree.as_network()

    def as_weighted(self) -> WeightedShape:
        return self._tree.as_weighted()

    def weighted_attributes(self) -> list[tuple[str, float]]:
        return self._tree.weighted_attributes()

    def data_of(self, ids: Iterable[str]) -> dict[str, Any]:
        return self._tree.data_of(ids)

    def drawing(self, nested: bool = False) -> Drawing | None:
        return self._tree.drawing(nested)
