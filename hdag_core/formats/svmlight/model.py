"""Model files: versions 1.2 and 1.5 are read, and 1.5 is written."""

from dataclasses import dataclass

import numpy as np

from hdag_core.engine.arrays import Floats
from hdag_core.errors import InputError, quoted
from hdag_core.formats.examples import DataFileError, number_at, numbered_lines
from hdag_core.formats.svmlight.data import as_the_tool_reads, read_example, vectors_of, write_example
from hdag_core.formats.svmlight.flags import Flags, completed, differences, flag_value, kernel_of
from hdag_core.learning.model import Model
from hdag_core.structures.base import Structure

SIGNATURE = "SVM-light Version"
_WRITTEN = "V5.01-TK-1.5"
# The flag on each line of the header. -u and -U belong to kernels that users compile into the tool.
_HEADERS = {_WRITTEN: "tdgsruLTCFSMNVWU", "V5.01-TK-1.2": "tdgsruLTCFSDNVW"}
_COUNTS = ("highest feature index", "number of training documents", "number of support vectors plus 1")


@dataclass(frozen=True)
class SVMLightModel:
    """Its value for an input is k(input, support) @ coefficients - threshold."""

    flags: Flags
    support: tuple[Structure, ...]
    coefficients: Floats
    threshold: float
    examples: int

    def as_model(self) -> Model:
        """A classifier of -1 and 1, whose score for 1 is that value. The file does not record its task."""
        return Model(
            kernel=kernel_of(self.flags),
            task="classification",
            classes=(-1, 1),
            bias=np.array([self.threshold, -self.threshold]),
            support=self.support,
            coefficients=np.outer(self.coefficients, [-1, 1]),
            support_labels=tuple(1 if coefficient > 0 else -1 for coefficient in self.coefficients),
            training={
                "method": "svmlight",
                "examples": self.examples,
                "resources": {},
                "notes": differences(self.flags),
            },
        )

    def to_text(self) -> str:
        lines = [f"{SIGNATURE} {_WRITTEN}", f"{self.flags['t']} # kernel type"]
        for letter in _HEADERS[_WRITTEN][1:]:
            value = {"u": "empty", "U": "0 "}.get(letter) or f"{self.flags[letter]} "
            lines.append(f"{value}# kernel parameter -{letter} ")
        features = [name for example in self.support for vector in vectors_of(example) for name in vector]
        highest = max(features, key=lambda name: (len(name), name), default="0")
        counts = highest, self.examples, len(self.support) + 1
        lines += [f"{count} # {name} " for count, name in zip(counts, _COUNTS, strict=True)]
        lines.append(f"{self.threshold!r} # threshold b, each following line is a SV (starting with alpha*y)")
        lines += map(write_example, self.coefficients.tolist(), self.support)
        return "\n".join(lines) + "\n"


def read_svmlight_model(text: str) -> SVMLightModel:
    lines = list(numbered_lines(text))
    version = lines[0][1].strip().removeprefix(SIGNATURE).strip()
    if version not in _HEADERS:
        raise DataFileError(
            f"the version is {quoted(version)}; expected {' or '.join(_HEADERS)}", lines[0][0]
        )
    letters = _HEADERS[version]
    header, rest = lines[1 : len(letters) + 5], lines[len(letters) + 5 :]
    if len(header) < len(letters) + 4:
        raise DataFileError("the header is cut short; copy the file again", lines[-1][0])
    values = [(number, line.partition("#")[0].strip()) for number, line in header]
    given = {
        letter: _flag(letter, *value)
        for letter, value in zip(letters, values, strict=False)
        if letter not in "uU"
    }
    _, examples, count, threshold = (
        number_at(value, f"the {name}", number)
        for name, (number, value) in zip((*_COUNTS, "threshold"), values[-4:], strict=True)
    )
    if count - 1 != len(rest):
        fault = (
            f"the header counts {count - 1:g} support vectors, and {len(rest)} follow; copy the file again"
        )
        raise DataFileError(fault, values[-2][0])
    # A line that is cut after a tree or a feature would still be read.
    if rest and not text.rstrip(" ").endswith(("\n", "|EV|" if "|EV|" in text else "|ET|")):
        raise DataFileError("the last line is cut short; copy the file again", rest[-1][0])
    support = [as_the_tool_reads(read_example(line, number)) for number, line in rest]
    coefficients = np.array([example.label for example in support], np.float64)
    inputs = tuple(example.input for example in support)
    return SVMLightModel(completed(given), inputs, coefficients, threshold, int(min(max(examples, 0), 2**53)))


def _flag(letter: str, line: int, written: str) -> float | str:
    try:
        return flag_value(letter, written)
    except InputError as error:
        raise DataFileError(error.detail, line) from None
