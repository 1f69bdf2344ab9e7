"""What training has found out about a model, as tables for a terminal."""

from collections import abc
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from service.cli.terminal import table

_NO_METRICS = ("examples", "C", "folds", "ranked_groups")


def training_report(training: abc.Mapping[str, Any]) -> str:
    parts: list[str] = []
    with suppress(KeyError, TypeError, ValueError, AttributeError):  # a model file may hold anything there
        if "auto" in training:
            parts += _choice(training["auto"], training["C"])
        if "quality" in training:
            parts += _quality(training["quality"])
    return "\n".join(parts)


def _choice(choice: dict[str, Any], C: float) -> Iterator[str]:
    rows = [[str(term["name"]), f"{term['score']:.4f}", f"{term['weight']:g}"] for term in choice["tried"]]
    header = [f"tried on {choice['examples']:,} examples", str(choice["metric"]), "weight"]
    yield table(header, [*rows, [f"their sum, with C = {C:g}", f"{choice['score']:.4f}", ""]])


def _quality(quality: dict[str, Any]) -> Iterator[str]:
    rows = [
        [name, f"{value:.4f}"]
        for name, value in quality.items()
        if isinstance(value, float) and name not in _NO_METRICS
    ]
    yield table([f"on {quality['examples']:,} held-out examples", ""], rows)
    if len(quality.get("min_scores", ())) > 1:
        yield min_score_table(quality["min_scores"])


def min_score_table(rows: list[dict[str, float]]) -> str:
    shares = ["answered", "accuracy", "at_least"]
    cells = [[f"{row['min_score']:g}", *(f"{row[name]:.4f}" for name in shares)] for row in rows]
    return table(["min_score", *shares], cells, left=())
