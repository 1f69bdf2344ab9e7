"""Why a model gave its answer, and what it has learned."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from hdag_core.engine.batch import Batch, nearest
from hdag_core.engine.features.index import WeightTable
from hdag_core.errors import located
from hdag_core.explaining.leaves import Leaf, leaves
from hdag_core.explaining.results import (
    MOST_MEMBERS,
    Feature,
    Findings,
    Term,
    checked_min_size,
    checked_top,
    largest,
)
from hdag_core.explaining.substructures import Wanted
from hdag_core.explaining.witnesses import SupportWitness, TableWitness, Witness
from hdag_core.kernels.base import Kernel
from hdag_core.lazy import lazy
from hdag_core.learning.labels import Label
from hdag_core.learning.model import Model
from hdag_core.runtime import announce, report
from hdag_core.structures.base import Structure
from hdag_core.structures.inputs import InputLike, parse_inputs

NEIGHBORS = 3
MOST_STRONGEST = 100  # a model that is a weight table keeps the names of this many for each class
EVIDENCE_SECONDS = 3e-3


@dataclass(frozen=True)
class Neighbor:
    input: Structure
    label: Label | float | None
    similarity: float


@dataclass(frozen=True)
class Evidence:
    """The contributions for and against, `rest` and `bias` add up to `score`."""

    label: Label | None  # None unless the model is a classifier
    score: float
    bias: float
    supporting: list[Feature]
    opposing: list[Feature]
    rest: float
    terms: list[Term]
    neighbors: list[Neighbor]


@dataclass(frozen=True)
class Weighted:
    feature: str
    weight: float  # what one unit of the feature adds to the score, before the input is normalised
    type: str
    path: tuple[int, ...]


def evidence(
    model: Model, inputs: Iterable[InputLike], top: int = 10, min_size: int = 1, shares: bool = False
) -> list[Evidence]:
    """For each input, the `top` substructures for its predicted label (or value), and the `top` against.

    Those smaller than `min_size` are not listed. With `shares`, a term also says what each node adds.
    """
    wanted = Wanted(checked_top(top), checked_min_size(min_size))
    with located("inputs"):
        structures = list(model.as_read(parse_inputs(inputs)))
    announce("explaining", EVIDENCE_SECONDS * len(structures))
    scores, known = model.scores(structures), _knowledge(model)
    explained = []
    for index, (structure, neighbors) in enumerate(zip(structures, known.neighbors(structures), strict=True)):
        report("explaining", index, len(structures))
        output = int(scores[index].argmax())
        findings = known.findings(structure, output, wanted, shares)
        supporting = largest([item for item in findings.features if item.contribution > 0], top)
        opposing = largest([item for item in findings.features if item.contribution < 0], top)
        score, bias = float(scores[index, output]), float(model.bias[output])
        rest = score - bias - math.fsum(item.contribution for item in (*supporting, *opposing))
        label = model.classes[output] if model.classes else None
        explained.append(Evidence(label, score, bias, supporting, opposing, rest, findings.terms, neighbors))
    return explained


def strongest_features(model: Model, top: int = 10, min_size: int = 1) -> dict[Label | None, list[Weighted]]:
    """For each class, the features that speak for it most. A model without classes has the one key None.

    Those smaller than `min_size` are not listed.
    """
    wanted = Wanted(checked_top(top, MOST_STRONGEST), checked_min_size(min_size))
    announce("explaining", EVIDENCE_SECONDS * top * len(model.bias))
    strongest: dict[Label | None, list[Weighted]] = {}
    for output, label in enumerate(model.classes or [None]):
        report("explaining", output, len(model.bias))
        found = [
            Weighted(text, float(weight * leaf.weight**0.5), leaf.kernel.type, part.path_of(leaf))
            for part in _knowledge(model).parts
            for leaf in part.support.values()
            for text, weight in part.witness(leaf).strongest(output, wanted)
        ]
        strongest[label] = sorted(found, key=lambda item: (-item.weight, item.feature))[:top]
    return strongest


class _Part:
    """The terms of a model's kernel that it scores by a weight table, or those that it scores by support."""

    def __init__(self, model: Model, kernel: Kernel, by_table: bool) -> None:
        self.kernel = kernel
        self.support = leaves(kernel, model.support)
        self.weights = model.weights if by_table else None
        self.table = None if self.weights is None else WeightTable(self.weights)
        self.coefficients = model.coefficients
        self.witnesses: dict[tuple[int, ...], Witness] = {}
        # A part may be a sum cut down to some of its terms, which must be reported under their own numbers.
        terms = range(len(getattr(model.kernel, "terms", ())))
        self.terms = (
            None if kernel is model.kernel else [t for t in terms if (t in model.listed_terms) == by_table]
        )

    def path_of(self, leaf: Leaf) -> tuple[int, ...]:
        return leaf.path if self.terms is None else (self.terms[leaf.path[0]], *leaf.path[1:])

    def knows(self, leaf: Leaf) -> bool:
        return self.table is not None or leaf.salts in self.support

    def witness(self, leaf: Leaf) -> Witness:
        if leaf.salts in self.witnesses:
            return self.witnesses[leaf.salts]
        if self.weights is None or self.table is None:
            witness: Witness = SupportWitness(self.support[leaf.salts], self.coefficients)
        else:
            witness = TableWitness(self.weights, self.table, leaf.salts, self.support.get(leaf.salts))
        return self.witnesses.setdefault(leaf.salts, witness) if leaf.salts in self.support else witness


class _Knowledge:
    """What explaining needs of a model. It is built once, and holds no reference to the model."""

    def __init__(self, model: Model) -> None:
        kernels = ((model.listed_kernel, True), (model.support_kernel, False))
        self.parts = [_Part(model, kernel, by_table) for kernel, by_table in kernels if kernel is not None]
        self.kernel = model.kernel
        # A weight table's few inputs are there to name features, and are no fair neighbours.
        self.examples = model.support if model.support_kernel is not None else ()
        self.labels = model.support_labels or (None,) * len(self.examples)
        if model.support_kernel is model.kernel:
            self.batch = model.support_batch

    @lazy
    def batch(self) -> Batch:
        return self.kernel.read(self.examples)

    def neighbors(self, inputs: list[Structure]) -> list[list[Neighbor]]:
        if not self.examples:
            return [[] for _ in inputs]
        indexes, values = nearest(self.kernel.read(inputs), self.batch, NEIGHBORS)
        return [
            [
                Neighbor(self.examples[i], self.labels[i], value)
                for i, value in zip(*row, strict=True)
                if value > 0
            ]
            for row in zip(indexes.tolist(), values.tolist(), strict=True)
        ]

    def findings(self, structure: Structure, output: int, wanted: Wanted, by_node: bool) -> Findings:
        findings = Findings()
        for part in self.parts:
            for leaf in filter(part.knows, leaves(part.kernel, [structure]).values()):
                witness, path = part.witness(leaf), part.path_of(leaf)
                shares = leaf.scales * witness.shares(leaf, output)
                if len(shares) > MOST_MEMBERS:
                    findings.add({"input": leaf}, path, shares.sum(), None)
                    continue
                for member, share in enumerate(shares):
                    one = leaf.only(member)
                    found, parts = (
                        witness.shared(one, output, wanted),
                        witness.by_node(one, output) if by_node else None,
                    )
                    findings.add(
                        {"input": one},
                        path,
                        share,
                        found,
                        one.scales[0],
                        None if parts is None else {"input": parts},
                    )
        return findings


_known: WeakKeyDictionary[Model, _Knowledge] = WeakKeyDictionary()


def _knowledge(model: Model) -> _Knowledge:
    if model not in _known:
        _known[model] = _Knowledge(model)
    return _known[model]
