"""The flags of `svm_learn`, and the kernel that they describe."""

import math
from collections import abc
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from hdag_core.errors import InputError, quoted
from hdag_core.kernels.base import Kernel, kernel_from_spec
from hdag_core.structures.base import NUMBER

Flags = abc.Mapping[str, Any]  # by their letters


@dataclass(frozen=True)
class Flag:
    default: float | str
    meaning: str
    expected: str
    allows: Callable[[Any], bool]


def _choice(default: int | str, meaning: str, choices: abc.Mapping[Any, str]) -> Flag:
    listed = ", ".join(f"{value} ({name})" for value, name in choices.items())
    return Flag(default, meaning, f"one of {listed}", choices.__contains__)


def _amount(default: float, meaning: str, highest: float = math.inf, zero: bool = True) -> Flag:
    expected = ("0 or more" if zero else "above 0") + (f", up to {highest:g}" if highest < math.inf else "")
    return Flag(default, meaning, expected, lambda value: 0 <= value <= highest and (zero or value > 0))


def _any(default: float, meaning: str) -> Flag:
    return Flag(default, meaning, "a number", lambda _: True)


_ON_VECTORS = {0: "linear", 1: "polynomial", 2: "RBF", 3: "sigmoid"}
_PAIRINGS = {"S": "by position", "A": "all pairs", "R": "preference on two halves"}
FLAGS = {
    "t": _choice(0, "the kernel", {**_ON_VECTORS, 5: "forests and vectors"}),
    "F": _choice(1, "the tree kernel", {0: "st", 1: "sst", 2: "sst with leaves", 3: "ptk", 6: "sequence"}),
    "D": _choice(1, "version 1.2's tree kernel", {0: "st", 1: "sst"}),
    "L": _amount(0.4, "the decay", 1, zero=False),
    "M": _amount(0.4, "mu, for ptk", 1, zero=False),
    "C": _choice("T", "what counts", {"T": "trees", "V": "vectors", "+": "their sum", "*": "their product"}),
    "T": _amount(1, "the weight of trees in a sum"),
    "W": _choice("S", "how trees meet", _PAIRINGS),
    "V": _choice("S", "how vectors meet", _PAIRINGS),
    "S": _choice(1, "the vector kernel", _ON_VECTORS),
    "d": Flag(3, "the degree", "a whole number from 1 to 1000", range(1, 1001).__contains__),
    "s": _any(1, "the scale, for polynomial and sigmoid"),
    "r": _any(1, "the offset, for polynomial and sigmoid"),
    "g": _amount(1, "gamma, for RBF"),
    "N": _choice(3, "what is normalised", {0: "nothing", 1: "each tree", 2: "each vector", 3: "both"}),
    "c": _amount(0, "the cost, where 0 takes it from the data", 1e12),
    "j": _amount(1, "the cost factor for positives", 1e12, zero=False),
    "b": _choice(1, "the bias term", {0: "none", 1: "one"}),
    "z": _choice("c", "the task", {"c": "classification", "r": "regression"}),
    "w": _amount(0.1, "the width of regression's tube", 1e12),
    "v": _any(1, "the verbosity, where 0 prints nothing"),
    **{letter: _any(0, "tunes the tool's solver, and has no effect") for letter in "emqnh"},
}
DEFAULTS: Flags = {letter: flag.default for letter, flag in FLAGS.items()}
_TUNING = "emqnh"


def flag_value(letter: str, written: str) -> float | str:
    flag = FLAGS[letter]
    value: float | str = written
    if not isinstance(flag.default, str) and NUMBER.fullmatch(written) and math.isfinite(float(written)):
        value = int(float(written)) if float(written).is_integer() else float(written)
    if isinstance(value, str) != isinstance(flag.default, str) or not flag.allows(value):
        remedy = "; for ranking, use hdag train --task ranking" if (letter, value) == ("z", "p") else ""
        raise InputError(f"-{letter} is {quoted(written)}; expected {flag.expected}{remedy}")
    return value


def parse_arguments(arguments: Sequence[str], known: Sequence[str] = tuple(FLAGS)) -> tuple[Flags, list[str]]:
    """The flags, with defaults for those left out, and the file names."""
    given, names = {}, []
    pending = list(reversed(arguments))
    while pending:
        argument = pending.pop()
        if not argument.startswith("-") or argument == "-":
            names.append(argument)
        elif argument[1:] not in known:
            listed = " ".join(f"-{letter}" for letter in known)
            raise InputError(
                f"unknown flag {quoted(argument)}; the flags are {listed}, each before its value"
            )
        elif not pending:
            raise InputError(f"{argument} has no value; expected {FLAGS[argument[1:]].expected}")
        else:
            given[argument[1:]] = flag_value(argument[1:], pending.pop())
    return completed(given), names


def completed(given: Flags) -> Flags:
    if given.get("D") == 0:
        if given.get("F", 1) > 1:
            raise InputError(f"-D 0 and -F {given['F']} name two tree kernels; leave out -D")
        return {**DEFAULTS, **given, "F": 0}
    return {**DEFAULTS, **given}


def described_flags() -> list[str]:
    lines = [
        f"-{name}  {f.meaning}: {f.expected} [{f.default}]"
        for name, f in FLAGS.items()
        if name not in _TUNING
    ]
    return [*lines, f"-{' -'.join(_TUNING)}  tune the tool's solver, and have no effect"]


def reads_trees(flags: Flags) -> bool:
    return bool(flags["t"] == 5 and flags["C"] != "V")


def reads_vectors(flags: Flags) -> bool:
    return bool(flags["t"] != 5 or flags["C"] != "T")


def kernel_of(flags: Flags) -> Kernel:
    if flags["t"] != 5:
        first = {"type": "svmlight", "first_vector": True}
        return kernel_from_spec(_vector_kernel(flags, flags["t"]) | {"normalize": False, "map": first})
    terms, weights = [], []
    if reads_trees(flags):
        terms.append(_on_lists(_tree_kernel(flags), "trees", flags["W"], flags["N"] in (1, 3)))
        weights.append(flags["T"] if flags["C"] == "+" else 1)
    if reads_vectors(flags):
        terms.append(_on_lists(_vector_kernel(flags, flags["S"]), "vectors", flags["V"], flags["N"] >= 2))
        weights.append(1)
    combination = {"type": "product"} if flags["C"] == "*" else {"type": "sum", "weights": weights}
    return kernel_from_spec({**combination, "terms": terms, "map": "svmlight"})


def _on_lists(kernel: dict[str, Any], view: str, pairing: str, normalize: bool) -> dict[str, Any]:
    kernel = kernel | {"normalize": normalize}
    if pairing == "R":
        return {"type": "preference", "of": kernel, "view": view}
    return kernel | {"view": view, "lists": "all" if pairing == "A" else "aligned"}


def _tree_kernel(flags: Flags) -> dict[str, Any]:
    kernels: dict[int, dict[str, Any]] = {
        0: {"type": "st"},
        1: {"type": "sst"},
        2: {"type": "sst", "leaves": True},
        3: {"type": "ptk", "mu": flags["M"], "max_children": 5},
        6: {"type": "sequence", "max_size": 5, "penalty": "gaps", "map": "root-children"},
    }
    return kernels[flags["F"]] | {"decay": flags["L"]}


def _vector_kernel(flags: Flags, kind: int) -> dict[str, Any]:
    if kind == 1 and min(flags["s"], flags["r"]) < 0:
        letter = "s" if flags["s"] < 0 else "r"
        raise InputError(f"-{letter} is {flags[letter]}, and a polynomial is a kernel only for 0 or more")
    affine = {"scale": flags["s"], "offset": flags["r"]}
    kernels: list[dict[str, Any]] = [
        {"type": "linear"},
        {"type": "polynomial", "of": {"type": "linear", "normalize": False}, "degree": flags["d"], **affine},
        {"type": "rbf", "gamma": flags["g"]},
        {"type": "sigmoid", **affine},
    ]
    return kernels[kind]


def differences(flags: Flags) -> list[str]:
    """Where the tool computes something else than its flags say, so that our numbers are not its numbers."""
    found = []
    if flags["t"] == 2 or (flags["t"] == 5 and reads_vectors(flags) and flags["S"] == 2 and flags["N"] >= 2):
        found.append("SVM-light-TK's RBF is wrong under -t 2, -N 2 and -N 3; this is exp(-g * |u - v|^2)")
    if flags["D"] == 0 and reads_trees(flags):
        found.append("-D 0 is not the subtree kernel in SVM-light-TK 1.2; here it is, like -F 0 in 1.5")
    return found
