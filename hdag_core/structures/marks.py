"""Spans that are written into a text, as in `The <e1>spark</e1> caused a <e2>fire</e2>.`"""

import re
from bisect import bisect_left, bisect_right
from typing import NamedTuple

from hdag_core.errors import InputError
from hdag_core.structures.spans import TextSpan

MARK = re.compile(r"<(/?)(e[1-9][0-9]{0,5})>")


class Cuts(NamedTuple):
    """Where marks were taken out of a text."""

    text: str  # with them
    places: list[int]  # of each, in the text without them
    removed: list[int]  # the characters that are gone before each, and after the last

    def in_marked(self, start: int, end: int) -> tuple[int, int]:
        """The same characters, without the marks at their edges."""
        return (
            start + self.removed[bisect_right(self.places, start)],
            end + self.removed[bisect_left(self.places, end)],
        )

    def in_plain(self, offset: int) -> int:
        starts = range(len(self.places))
        cuts = bisect_right(starts, offset, key=lambda cut: self.places[cut] + self.removed[cut])
        return max(offset - self.removed[cuts], self.places[cuts - 1] if cuts else 0)


def read_marks(text: str) -> tuple[str, list[TextSpan], Cuts]:
    """The text without its marks, and their spans in the order of their numbers."""
    plain, cuts = MARK.sub("", text), Cuts(text, [], [0])
    spans: list[TextSpan] = []
    opened: dict[str, tuple[re.Match[str], int]] = {}
    for mark in MARK.finditer(text):
        role, place = mark[2], mark.start() - cuts.removed[-1]
        cuts.places.append(place)
        cuts.removed.append(cuts.removed[-1] + len(mark[0]))
        if not mark[1]:
            if role in opened:
                raise _fault(opened[role][0], f"is not closed before the next; end its words with </{role}>")
            opened[role] = mark, place
            continue
        if role not in opened:
            raise _fault(mark, f"closes nothing; put <{role}> before its words")
        opening, start = opened.popitem()[1]
        if opening[2] != role:
            raise _fault(mark, f"crosses {opening[0]}, which must be closed first; marks may only nest")
        if not plain[start:place].strip():
            raise _fault(opening, "holds no word; put the marks around one")
        spans.append(TextSpan(role=role, start=start, end=place))
    for role, (opening, _) in opened.items():
        raise _fault(opening, f"is never closed; end its words with </{role}>")
    return plain, sorted(spans, key=lambda span: int((span.role or "")[1:])), cuts


def _fault(mark: re.Match[str], cause: str) -> InputError:
    return InputError(f"the mark {mark[0]} at character {mark.start() + 1} {cause}")
