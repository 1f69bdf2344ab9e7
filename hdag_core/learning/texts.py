"""What kind of text some inputs hold, as far as the choice of a kernel depends on it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Self

from hdag_core.structures.base import Structure

SAMPLE, GLANCE = 500, 2000  # texts, and characters of each
SENTENCE = 400  # characters
# Kana, Han, Thai, Lao, Myanmar, Khmer and Tibetan are written without spaces between words.
_UNSPACED = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff]{4,}")
# Common in English, and rare in other languages.
_ENGLISH = re.compile(
    r"\b(?:the|and|of|to|you|that|it|with|this|what|how|are|have|my|be|not|from|for|at|by)\b"
)


@dataclass(frozen=True)
class Writing:
    length: float  # the mean
    longest: int
    is_english: bool
    lacks_spaces: bool

    @classmethod
    def of(cls, inputs: Sequence[Structure]) -> Self | None:
        """None unless every input is text."""
        texts = [text.text for structure in inputs if (text := structure.as_text()) is not None]
        if not texts or len(texts) < len(inputs):
            return None
        seen = " ".join(text[:GLANCE] for text in texts[:: len(texts) // SAMPLE + 1]).lower()
        return cls(
            fmean(map(len, texts)),
            max(map(len, texts)),
            len(_ENGLISH.findall(seen)) >= 0.01 * len(seen),
            inputs[0].given_parse() is None and sum(map(len, _UNSPACED.findall(seen))) > 0.25 * len(seen),
        )

    @property
    def is_documents(self) -> bool:
        return self.length > SENTENCE
