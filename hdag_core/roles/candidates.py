"""The nodes that may be a predicate's arguments, and the examples that they give."""

from collections.abc import Iterable, Sequence

from hdag_core.mappings.roles.heads import PUNCTUATION
from hdag_core.structures.constituents import Span
from hdag_core.structures.proposition import Predication, Proposition

ARGUMENT, OTHER = 1, 0  # a boundary model's classes


def candidate_spans(proposition: Predication) -> list[Span]:
    """The siblings of the predicate and of its ancestors, but for punctuation. No two of them overlap."""
    sentence = proposition.sentence
    path = sentence.climb(sentence.leaves[proposition.predicate], 0)
    siblings = {child for node in path for child in sentence.children[node]}.difference(path)
    return sorted(sentence.spans[node] for node in siblings if sentence.labels[node] not in PUNCTUATION)


def targeting(proposition: Predication, span: Span, beside: Iterable[Span] = ()) -> Proposition:
    """The same tree and predicate, with this span as the target and no roles."""
    spans = sorted({span, *beside})
    return Proposition.of(proposition.tree, proposition.predicate, spans, spans.index(span))


def boundary_examples(propositions: Sequence[Predication]) -> tuple[list[Proposition], list[int]]:
    inputs, labels = [], []
    for proposition in propositions:
        true = set(proposition.spans())
        for span in candidate_spans(proposition):
            inputs.append(targeting(proposition, span))
            labels.append(ARGUMENT if span in true else OTHER)
    return inputs, labels


def role_examples(propositions: Sequence[Predication]) -> tuple[list[Proposition], list[str]]:
    inputs, labels = [], []
    for proposition in propositions:
        spans = proposition.spans()
        inputs += [targeting(proposition, span, spans) for span in spans]
        labels += proposition.roles("training")
    return inputs, labels
