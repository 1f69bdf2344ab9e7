"""From text to the counts of its runs of characters or of words. These need no language resource."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, StrictBool, model_validator

from hdag_core.engine.arrays import Ints, offsets_of
from hdag_core.errors import InputError
from hdag_core.language.analysis import texts_of
from hdag_core.mappings.base import Mapping
from hdag_core.runtime import announce, filled_spans, run_all
from hdag_core.structures.base import Structure, nfc
from hdag_core.structures.packed_vectors import Names, Row
from hdag_core.structures.text import Text

Length = Annotated[int, Field(strict=True, ge=1, le=20)]

CHARACTERS_AT_ONCE = 500_000


class NgramMapping(Mapping):
    min_length: Length = Field(default=1, description="The length of the shortest run.")
    max_length: Length = Field(default=5, description="The length of the longest run.")
    log_counts: StrictBool = Field(
        default=False,
        description="Take 1 + ln(count), so that a run that a long text repeats drowns no other.",
    )

    cost: ClassVar[tuple[float, float]]  # the seconds and bytes for one character and one length

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.min_length > self.max_length:
            raise InputError(f"it is above max_length, which is {self.max_length}; lower it", ("min_length",))
        return self

    def units(self, text: Text) -> Sequence[str]:
        raise NotImplementedError

    def names(self, units: list[Sequence[str]], starts: list[list[int]]) -> list[str]:
        raise NotImplementedError

    def apply(self, inputs: Sequence[Structure]) -> list[Structure]:
        texts = texts_of(inputs, f"the {self.type} mapping")
        work = self.max_length * sum(len(text.text) + 10 for text in texts)
        announce(f"counting {self.type}", self.cost[0] * work, self.cost[1] * work)
        runs = filled_spans([len(text.text) + 10 for text in texts], CHARACTERS_AT_ONCE)
        counted = run_all(f"counting {self.type}", lambda run: self._rows(texts[slice(*run)]), runs)
        return [row for rows in counted for row in rows]

    def _rows(self, texts: Sequence[Text]) -> list[Row]:
        from scipy.sparse import csr_array

        units = [self.units(text) for text in texts]
        symbols, offsets = self.numbered(units), offsets_of(list(map(len, units)))
        owners = np.repeat(np.arange(len(units)), np.diff(offsets))
        # A run's number comes from that of the run before its last unit, and from that unit.
        starts, numbers = np.arange(len(symbols)), np.zeros(len(symbols), np.int64)
        rows, columns, samples, known = [], [], [], 0
        for length in range(1, self.max_length + 1):
            fits = starts + length <= offsets[owners[starts] + 1]
            starts = starts[fits]
            distinct, numbers = np.unique(
                numbers[fits] << 32 | symbols[starts + length - 1], return_inverse=True
            )
            if length >= self.min_length:
                sample = np.empty(len(distinct), np.int64)
                sample[numbers] = starts
                rows.append(owners[starts])
                columns.append(numbers + known)
                samples.append(sample.tolist())
                known += len(distinct)
        cells = np.concatenate(rows).astype(np.int32), np.concatenate(columns).astype(np.int32)
        counts = csr_array((np.ones(len(cells[0])), cells), shape=(len(units), max(known, 1)))
        values = 1 + np.log(counts.data) if self.log_counts else counts.data
        names = Names(self.names(units, samples))
        return [
            Row.holding(names=names, columns=counts.indices[start:stop], values=values[start:stop])
            for start, stop in pairwise(counts.indptr.tolist())
        ]

    def numbered(self, units: list[Sequence[str]]) -> Ints:
        """The units of all the texts in a row, with one number for equal ones."""
        raise NotImplementedError


class CharactersMapping(NgramMapping):
    """The counts of a text's runs of characters, in lower case. Any white space is one space."""

    type: Literal["characters"] = "characters"
    cost = 2e-7, 30.0

    def units(self, text: Text) -> str:
        return nfc(" ".join(text.as_read.lower().split()))

    def numbered(self, units: list[Sequence[str]]) -> Ints:
        return np.frombuffer("".join(map(str, units)).encode("utf-32-le"), "<u4").astype(np.int64)

    def names(self, units: list[Sequence[str]], starts: list[list[int]]) -> list[str]:
        whole = "".join(map(str, units))
        return [
            whole[start : start + length]
            for length, own in enumerate(starts, self.min_length)
            for start in own
        ]


class WordsMapping(NgramMapping):
    """The counts of a text's runs of words and punctuation marks, in lower case."""

    type: Literal["words"] = "words"
    max_length: Length = Field(default=2, description="The length of the longest run.")
    cost = 2e-7, 20.0

    def units(self, text: Text) -> list[str]:
        return text.words()

    def numbered(self, units: list[Sequence[str]]) -> Ints:
        numbers: dict[str, int] = {}
        return np.array(
            [numbers.setdefault(word, len(numbers)) for words in units for word in words], np.int64
        )

    def names(self, units: list[Sequence[str]], starts: list[list[int]]) -> list[str]:
        whole = [word for words in units for word in words]
        lengths = enumerate(starts, self.min_length)
        return [" ".join(whole[start : start + length]) for length, own in lengths for start in own]
