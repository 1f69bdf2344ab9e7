"""What a command shows in a terminal: notes, progress bars and tables."""

import sys
import unicodedata
from collections.abc import Container, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from hdag_core.runtime import running


def note(message: str) -> None:
    """Tell the user something, outside the command's output."""
    print(f"hdag: {message}", file=sys.stderr)


@contextmanager
def working(workers: int | None = None, cache_folder: str | None = None) -> Iterator[None]:
    """Run on this many threads, pass on each note once and, on a terminal, show each long step as a bar."""
    bars: list[Any] = []

    @cache
    def listen(message: str) -> None:
        for bar in bars:
            bar.clear()
        note(message)

    if not sys.stderr.isatty():
        with running(workers=workers, cache_folder=cache_folder, listen=listen):
            yield
        return
    from tqdm import tqdm

    layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"

    def watch(step: str, done: int, total: int) -> None:
        if bars and (bars[0].desc != step or bars[0].total != total or done < bars[0].n):
            bars.pop().close()
        if not bars:
            bars.append(tqdm(desc=step, total=total, leave=False, delay=0.2, bar_format=layout))
        bars[0].update(done - bars[0].n)

    try:
        with running(workers=workers, cache_folder=cache_folder, listen=listen, watch=watch):
            yield
    finally:
        for bar in bars:
            bar.close()


def table(header: list[str], rows: list[list[str]], left: Container[int] = (0,)) -> str:
    """The columns that are not `left` are aligned to the right."""
    # A label must not send the terminal commands, or start a line of its own.
    cells = [[cell if cell.isprintable() else repr(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    lines = []
    for row in cells:
        gaps = [" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
        padded = (row[at] + gap if at in left else gap + row[at] for at, gap in enumerate(gaps))
        lines.append("  ".join(padded).rstrip())
    return "\n" + "\n".join(lines)


def _width(cell: str) -> int:
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in cell)
