"""Views: one input that holds others."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Any, ClassVar

from pydantic import ConfigDict, Discriminator, Tag

from hdag_core.errors import InputError, Location, quoted
from hdag_core.structures.base import Part, Size, String, Structure
from hdag_core.structures.shapes import Input
from hdag_core.structures.text import Text

QUESTION_AND_ANSWER = ("question", "answer")


def _one_or_many(value: object) -> str:
    return "<many>" if isinstance(value, list | tuple) else "<one>"


class Views(Structure):
    """One example seen in several ways. Each view holds an input or a list of inputs."""

    model_config = ConfigDict(defer_build=True)  # until the shapes are known

    shape: ClassVar[str] = "views"
    key: ClassVar[str] = "views"

    views: dict[
        String,
        Annotated[
            Annotated[Input, Tag("<one>")] | Annotated[tuple[Input, ...], Tag("<many>")],
            Discriminator(_one_or_many),
        ],
    ]

    def members(self, name: str) -> tuple[Structure, ...]:
        if name not in self.views:
            raise InputError(f"there is no view {quoted(name)}; this input has: {self.listed_names()}")
        view = self.views[name]
        return view if isinstance(view, tuple) else (view,)

    def listed_names(self) -> str:
        return ", ".join(quoted(name) for name in list(self.views)[:20]) or "none"

    @classmethod
    def sizes(cls, document: dict[str, Any], most_nodes: int) -> Iterator[Size]:
        if isinstance(views := document["views"], dict):
            members = sum(len(view) or 1 if isinstance(view, list) else 1 for view in views.values())
            yield Size("inputs in these views", members, "views")

    @classmethod
    def nested(cls, document: dict[str, Any]) -> Iterator[tuple[Location, Any]]:
        for name, view in document["views"].items() if isinstance(document["views"], dict) else ():
            if isinstance(view, list):
                yield from ((("views", name, at), member) for at, member in enumerate(view))
            else:
                yield ("views", name), view

    def text_columns(self) -> dict[str, str]:
        sides = {side: self.views.get(side) for side in QUESTION_AND_ANSWER}
        return {side: view.text for side, view in sides.items() if isinstance(view, Text)}

    @property
    def notes(self) -> list[str]:
        return [remark for part in self.parts(Structure) for remark in part.notes]

    def parts(self, shape: type[Part]) -> list[Part]:
        return [part for name in self.views for member in self.members(name) for part in member.parts(shape)]

    def as_in_format_1(self) -> Structure:
        if all(part.as_in_format_1() is part for part in self.parts(Structure)):
            return self
        views = {
            name: tuple(one.as_in_format_1() for one in view)
            if isinstance(view, tuple)
            else view.as_in_format_1()
            for name, view in self.views.items()
        }
        return Views(views=views)

    def named_parts(self) -> dict[str, Sequence[Structure]]:
        return {name: self.members(name) for name in self.views}

    def require_views(self, names: Iterable[str]) -> None:
        for name in names:
            self.members(name)


def as_views(structure: Structure) -> Views:
    """Any other input goes under the plural of its shape, as in "trees"."""
    return structure if isinstance(structure, Views) else Views(views={f"{structure.shape}s": structure})
