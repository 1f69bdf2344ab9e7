"""A matrix as a picture."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hdag_core.engine.arrays import Floats
from hdag_core.errors import InputError
from hdag_core.files import written_atomically
from hdag_core.formats.examples import Example
from service.cli.terminal import note

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PICTURES = (".png", ".svg", ".pdf")
MOST_NAMED = 40  # rows that each get their own name
MOST_NUMBERED = 12  # rows whose cells show their values
MOST_DRAWN = 1500  # beyond this, rows are sampled evenly


def check_picture(path: Path) -> None:
    if path.suffix.lower() not in PICTURES:
        raise InputError(f"{path}: a picture's name ends in {', '.join(PICTURES)}")


@contextmanager
def picture(path: Path, size: tuple[float, float]) -> Iterator["Figure"]:
    """A figure of this size in inches, which is saved when the block ends."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    # Users' words are never formulas, and an SVG keeps them as text.
    with rc_context({"text.parse_math": False, "text.usetex": False, "svg.fonttype": "none", "font.size": 8}):
        figure = Figure(figsize=size, dpi=150, layout="compressed")
        yield figure
        with warnings.catch_warnings(record=True) as caught, written_atomically(path) as file:
            figure.savefig(file, format=path.suffix[1:].lower(), bbox_inches="tight", pad_inches=0.25)
    if path.suffix.lower() != ".svg" and any("Glyph" in str(warning.message) for warning in caught):
        note("the picture's font lacks some of these characters; an .svg picture uses the viewer's fonts")


def draw_heat_map(values: Floats, rows: Sequence[Example], columns: Sequence[Example], path: Path) -> None:
    row_order, column_order = _order(rows), _order(columns)
    shown = np.asarray(values[np.ix_(row_order, column_order)])
    with picture(path, (9, 8)) as figure:
        axes = figure.subplots()
        image = axes.imshow(
            shown, cmap="viridis", vmin=min(0, shown.min()), aspect="equal" if rows is columns else "auto"
        )
        figure.colorbar(image, label="kernel value", shrink=0.7)
        axes.set_yticks(*_ticks([rows[index] for index in row_order]))
        axes.set_xticks(
            *_ticks([columns[index] for index in column_order]),
            rotation=45,
            ha="right",
            rotation_mode="anchor",
        )
        if max(shown.shape) <= MOST_NUMBERED:
            _number_cells(axes, image, shown)


def _by_class(examples: Sequence[Example]) -> bool:
    labels = {example.label for example in examples}
    return len(examples) > MOST_NAMED and None not in labels and len(labels) <= 60


def _order(examples: Sequence[Example]) -> list[int]:
    """The file's order or, where there are too many to name, class by class."""
    order = list(range(len(examples)))
    if _by_class(examples):
        order.sort(key=lambda index: str(examples[index].label))
    return order[:: -(-len(order) // MOST_DRAWN)]


def _ticks(examples: Sequence[Example]) -> tuple[list[float], list[str]]:
    if len(examples) <= MOST_NAMED:
        return [float(at) for at in range(len(examples))], [short(_name(example)) for example in examples]
    if _by_class(examples):
        names, starts, counts = np.unique(
            [str(e.label) for e in examples], return_index=True, return_counts=True
        )
        return (starts + (counts - 1) / 2).tolist(), [short(name) for name in names.tolist()]
    places = np.linspace(0, len(examples) - 1, 11).astype(int).tolist()
    return places, [short(examples[at].file or f"line {examples[at].line}") for at in places]


def _name(example: Example) -> str:
    by_line = f"line {example.line}" + ("" if example.label is None else f": {example.label}")
    return example.input.text_columns().get("text", example.file or by_line)


def short(name: str) -> str:
    plain = " ".join("".join(letter if letter.isprintable() else " " for letter in name[:200]).split())
    return plain if len(plain) <= 40 else plain[:39] + "…"


def _number_cells(axes: Any, image: Any, values: Floats) -> None:
    for (row, column), value in np.ndenumerate(values):
        colour = "black" if image.norm(value) > 0.6 else "white"
        text = f"{value:.2f}" if abs(value) < 100 else f"{value:.3g}"
        axes.text(column, row, text, ha="center", va="center", color=colour)
