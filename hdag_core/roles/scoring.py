"""Precision, recall and F1 over arguments."""

from collections.abc import Sequence

from hdag_core.formats.propbank import Annotation
from hdag_core.structures.proposition import Argument


def argument_scores(
    truth: Sequence[Annotation], found: Sequence[Sequence[Argument]], labelled: bool = True
) -> dict[str, float]:
    """Right is the same span and, if `labelled`, the same role. An unusable argument counts as missed."""
    fields = 3 if labelled else 2
    right = true = 0
    for annotation, arguments in zip(truth, found, strict=True):
        known = {argument[:fields] for argument in annotation.proposition.proposition.arguments}
        right += sum(argument[:fields] in known for argument in arguments)
        true += len(known) + len(annotation.unusable)
    called = sum(map(len, found))
    return {
        "precision": right / max(called, 1),
        "recall": right / max(true, 1),
        "f1": 2 * right / max(called + true, 1),
    }
