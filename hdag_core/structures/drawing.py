"""An input as nodes and edges for a picture, under the ids that explanations use."""

from dataclasses import dataclass, field
from typing import Self

MOST_DRAWN = 600  # nodes and edges together; more is no picture that anyone reads


@dataclass(frozen=True)
class DrawnNode:
    id: str
    title: str
    attributes: list[str]
    contains: list[str]

    @classmethod
    def of(cls, id: str, labels: list[str], contains: list[str], words: str | None = None) -> Self:
        """Its title is the words that it stands for or, without any, its first label."""
        title = words if words is not None else labels[0] if labels else ""
        return cls(id, title, [label for label in labels if label not in (title, title.lower())], contains)


@dataclass(frozen=True)
class Drawing:
    """With `is_tree`, the edges lead from parents to children."""

    is_tree: bool
    nodes: list[DrawnNode]
    edges: list[tuple[str, str]]
    directed: bool = True
    edge_labels: list[str | None] = field(default_factory=list)  # one for each edge, if any has one
