"""A confusion matrix as a picture."""

from collections import abc
from pathlib import Path
from typing import Any

import numpy as np

from hdag_core.learning.metrics import Evaluation
from service.cli.heat_map import picture, short

MOST_NAMED = 100
MOST_NUMBERED = 60


def draw_confusions(results: abc.Mapping[str, Evaluation], path: Path) -> None:
    """One square for each kernel, side by side."""
    classes = len(next(iter(results.values())).classes)
    side = min(3.5 + 0.2 * classes, 18)
    with picture(path, (side * len(results) + 1, side)) as figure:
        panels = figure.subplots(1, len(results), squeeze=False)[0]
        images = [_draw(axes, *named) for axes, named in zip(panels, results.items(), strict=True)]
        figure.colorbar(images[0], ax=panels, label="share of the true class", shrink=0.7)


def _draw(axes: Any, kernel: str, result: Evaluation) -> Any:
    assert result.confusion is not None
    counts = result.confusion
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    title = f"{short(kernel)}: accuracy {result.metrics['accuracy']:.1%}"
    axes.set(title=title, xlabel="predicted", ylabel="true")
    if len(counts) <= MOST_NAMED:
        names = [short(str(label)) for label in result.classes]
        axes.set_yticks(range(len(names)), names)
        axes.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor")
    if len(counts) <= MOST_NUMBERED:
        for row, column in np.argwhere(counts):
            style = {
                "color": "white" if shares[row, column] > 0.55 else "black",
                "ha": "center",
                "va": "center",
            }
            axes.text(column, row, counts[row, column], size=8 if len(counts) <= 12 else 5.5, **style)
    return axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
