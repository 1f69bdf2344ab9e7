"""Typographic quotes and apostrophes, which are read as the typed ones. Each is one character either way."""

import re

_APOSTROPHES, _QUOTES = "‘’‚‛‹›ʼ´＇", "“”„‟«»＂"
_TYPED = str.maketrans(dict.fromkeys(_APOSTROPHES, "'") | dict.fromkeys(_QUOTES, '"'))
TYPOGRAPHIC = re.compile(f"[{_APOSTROPHES}{_QUOTES}]")


def with_typed_quotes(text: str) -> str:
    return text.translate(_TYPED) if TYPOGRAPHIC.search(text) else text
