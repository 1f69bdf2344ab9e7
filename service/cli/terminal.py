"""What a command tells its user beside its output: notes and progress bars."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from hdag_core.runtime import running


def note(message: str) -> None:
    """Tell the user something, outside the command's output."""
    print(f"hdag: {message}", file=sys.stderr)


@contextmanager
def working(workers: int | None = None) -> Iterator[None]:
    """Run on this many threads and, on a terminal, show each long step as a bar."""
    if not sys.stderr.isatty():
        with running(workers=workers):
            yield
        return
    from tqdm import tqdm

    layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    bars: list[Any] = []

    def watch(step: str, done: int, total: int) -> None:
        if bars and (bars[0].desc != step or bars[0].total != total or done < bars[0].n):
            bars.pop().close()
        if not bars:
            bars.append(tqdm(desc=step, total=total, leave=False, delay=0.2, bar_format=layout))
        bars[0].update(done - bars[0].n)

    try:
        with running(workers=workers, watch=watch):
            yield
    finally:
        for bar in bars:
            bar.close()
