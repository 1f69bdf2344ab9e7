"""Noticing examples that do not suit a kernel, and a training matrix from which nothing can be learned."""

from collections.abc import Sequence

import numpy as np

from hdag_core.engine.arrays import Floats, Ints
from hdag_core.kernels.base import Kernel
from hdag_core.kernels.hdag import PathKernel
from hdag_core.kernels.sequences import BagKernel
from hdag_core.language.pipelines import ENGLISH
from hdag_core.learning.texts import Writing
from hdag_core.structures.base import Structure

FEWEST = 10  # examples; fewer may well have nothing in common
UNSPACED = "these texts have no spaces between words, so this kernel takes whole phrases for words"
SAMPLE = 128
UNLIKE = 0.01  # a cosine with the nearest other example
ALIKE = 0.002  # half a squared distance, for self-kernels of at most 1


def sample_of(count: int) -> Ints:
    return np.linspace(0, count - 1, min(SAMPLE, count)).astype(np.int64)


def takes_phrases_for_words(kernel: Kernel, inputs: Sequence[Structure]) -> bool:
    if (writing := Writing.of(inputs)) is None or not writing.lacks_spaces:
        return False
    parts = list(kernel.walk())
    types, pipelines = {part.type for part in parts}, {getattr(part, "pipeline", None) for part in parts}
    reads_words = "words" in types or any(isinstance(part, PathKernel | BagKernel) for part in parts)
    return reads_words and "characters" not in types and pipelines <= {None, ENGLISH}


def text_notes(kernel: Kernel, inputs: Sequence[Structure]) -> list[str]:
    """What can be told before any work is done."""
    if len(inputs) < FEWEST or (writing := Writing.of(inputs)) is None:
        return []
    parts, notes = list(kernel.walk()), []
    if writing.is_documents and any(
        isinstance(part, PathKernel) and dict(part)["max_size"] != 1 for part in parts
    ):
        notes.append(
            f"these texts are documents, of about {writing.length:,.0f} characters, and this kernel is made "
            "for sentences, so it may take very long; the kernel `auto` chooses one that suits them"
        )
    if takes_phrases_for_words(kernel, inputs):
        notes.append(f"{UNSPACED}, and will hardly generalise; the kernel `auto` reads their characters")
    return notes


def matrix_notes(kernel: Kernel, gram: Floats) -> list[str]:
    """A sentence if the matrix is nearly the identity or nearly constant. It reads a sample of the rows."""
    if len(gram) < FEWEST:
        return []
    diag, nearest, distances = np.maximum(gram.diagonal(), 0.0), [], []
    roots = np.where(diag > 0, np.sqrt(diag), np.inf)
    with np.errstate(all="ignore"):
        for row in sample_of(len(gram)):
            cosines = np.abs(gram[row]) / roots / roots[row]
            cosines[row] = 0.0
            nearest.append(cosines.max())
            distances.append((diag[row] / 2 + diag / 2 - gram[row]).mean())
        typical, spread = np.median(nearest), np.mean(distances) / min(1.0, diag.mean())
    if not diag.any():
        return ["every kernel value is 0, so nothing can be learned; check that the inputs have attributes"]
    if typical < UNLIKE:
        return [
            "the kernel matrix is nearly the identity: a typical example's similarity to the one most like "
            f"it is {typical:.2g}, so a model will hardly generalise; {_remedy(kernel, 'lower')}"
        ]
    if spread < ALIKE:
        return [
            "the kernel matrix is nearly constant: the examples all look the same to this kernel, so a model "
            f"can hardly tell them apart; {_remedy(kernel, 'raise')}"
        ]
    return []


def _remedy(kernel: Kernel, change: str) -> str:
    parts: Sequence[Kernel] = [part for part in kernel.walk() if isinstance(part, Kernel)]
    options = [
        f"`{name}` of {part.type} (now {'null' if value is None else f'{value:g}'})"
        for part in parts
        for name in part.sharpened_by
        if (value := getattr(part, name)) is not None or change == "lower"
    ]
    other = "choose another kernel"
    return f"{change} {' or '.join(list(dict.fromkeys(options))[:4])}, or {other}" if options else other
