"""Offsets in a text, and in its composed form (NFC), which is what parsers and encoders read."""

import unicodedata
from collections.abc import Sequence

from hdag_core.structures.base import nfc


def composed_places(text: str) -> Sequence[int]:
    """For each character of the composed form, and for its end, the offset in the text itself."""
    if unicodedata.is_normalized("NFC", text):
        return range(len(text) + 1)
    places: list[int] = []
    start = 0
    for at in range(1, len(text) + 1):
        if at == len(text) or _stands_apart(text, start, at):
            places += [start] * len(nfc(text[start:at]))
            start = at
    return [*places, len(text)]


def _stands_apart(text: str, start: int, at: int) -> bool:
    """Whether the character `at` leaves those from `start` on as they are. Hangul's letters do not."""
    if unicodedata.combining(unicodedata.normalize("NFD", text[at])[0]):
        return False
    return nfc(text[start : at + 1]) == nfc(text[start:at]) + nfc(text[at])
