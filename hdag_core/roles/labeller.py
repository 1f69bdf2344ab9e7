"""From a tree and a predicate to labelled arguments."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, Self

from hdag_core.errors import InputError, ModelFileError, located
from hdag_core.kernels.base import KernelLike, kernel_from_spec
from hdag_core.learning.methods.trainer import MEMORY
from hdag_core.learning.model import Model
from hdag_core.learning.training import train
from hdag_core.roles.candidates import ARGUMENT, OTHER, boundary_examples, candidate_spans, role_examples
from hdag_core.roles.readings import Reading, best_readings
from hdag_core.runtime import spans, with_workers
from hdag_core.structures.base import Structure, convert_each
from hdag_core.structures.inputs import InputLike, parse_inputs, required
from hdag_core.structures.proposition import Predication, Proposition
from hdag_core.structures.views import Views

PREDICATES_AT_ONCE = 2000  # bounds the memory that their candidates take
COST, RERANKER_COST = 10.0, 1.0


@dataclass(frozen=True)
class RoleLabeller:
    """Three ordinary models. The first finds arguments, the second names their roles, and the third, if there
    is one, chooses among the likeliest whole propositions.
    """

    boundaries: Model
    roles: Model
    reranker: Model | None = None

    @classmethod
    def train(
        cls,
        propositions: Iterable[InputLike],
        *,
        boundary_kernel: KernelLike = "role-boundaries",
        role_kernel: KernelLike = "roles",
        rerank_kernel: KernelLike = "role-reranking",
        rerank: bool = True,
        C: float = COST,
        workers: int | None = None,
    ) -> Self:
        """Learn from propositions whose arguments all have roles. Too few of them give no re-ranker."""
        kernels = {"boundary": boundary_kernel, "role": role_kernel, "rerank": rerank_kernel}
        for name, spec in kernels.items():
            with located(f"{name}_kernel"):
                kernels[name] = kernel_from_spec(spec)
        with located("propositions"):
            known = convert_each(_with_roles, parse_inputs(propositions))
        if lack := _lack(known):
            raise InputError(f"{lack}; give more propositions", ("propositions",))

        def local(part: Sequence[Predication]) -> tuple[Model, Model]:
            return (
                _fit("boundary_kernel", *boundary_examples(part), kernels["boundary"], C=C),
                _fit("role_kernel", *role_examples(part), kernels["role"], C=C),
            )

        with with_workers(workers):
            boundaries, roles = local(known)
            # The re-ranker learns from mistakes, and a model makes none on what it was trained on.
            held_out: list[tuple[Predication, list[Reading]]] = []
            for seen, unseen in _halves(known) if rerank else ():
                if not _lack(seen):
                    held_out += zip(unseen, best_readings(*local(seen), unseen), strict=True)
            return cls(boundaries, roles, train_reranker(held_out, kernels["rerank"]))

    def label(self, propositions: Iterable[InputLike], workers: int | None = None) -> list[Proposition]:
        """Each tree and predicate with the arguments found for it, in place of any that it had."""
        with located("propositions"):
            given = convert_each(_predication, parse_inputs(propositions))
        labelled = []
        with with_workers(workers):
            for start, stop in spans(len(given), PREDICATES_AT_ONCE):
                part = given[start:stop]
                chosen = choose(self.reranker, part, best_readings(self.boundaries, self.roles, part))
                labelled += [reading.of(p) for p, reading in zip(part, chosen, strict=True)]
        return labelled

    def save(self, folder: str | PathLike[str]) -> None:
        """Write boundaries.hdag, roles.hdag and reranker.hdag."""
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        self.boundaries.save(folder / "boundaries.hdag")
        self.roles.save(folder / "roles.hdag")
        if self.reranker is None:
            (folder / "reranker.hdag").unlink(missing_ok=True)  # an earlier labeller's
        else:
            self.reranker.save(folder / "reranker.hdag")

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> Self:
        files = [Path(folder, f"{name}.hdag") for name in ("boundaries", "roles", "reranker")]
        for file in files[:2]:
            if not file.is_file():
                raise ModelFileError(f"there is no {file}; give a folder that `hdag roles train` wrote")
        boundaries, roles = Model.load(files[0]), Model.load(files[1])
        reranker = Model.load(files[2]) if files[2].exists() else None
        if boundaries.classes != (OTHER, ARGUMENT):
            raise ModelFileError(f"{files[0]} is no boundary model, whose classes are 0 and 1; train it anew")
        if not roles.classes:
            raise ModelFileError(f"{files[1]} is a {roles.task} model, and roles need classes; train it anew")
        if reranker and reranker.classes:
            raise ModelFileError(
                f"{files[2]} is a classifier, not a ranking model; train it anew or remove it"
            )
        return cls(boundaries, roles, reranker)


def train_reranker(
    held_out: Iterable[tuple[Predication, list[Reading]]],
    kernel: KernelLike,
    C: float = RERANKER_COST,
) -> Model | None:
    """Prefers, among a predicate's readings, those with the fewest wrong and missing arguments."""
    inputs: list[Views] = []
    labels: list[int] = []
    groups: list[int] = []
    for group, (truth, readings) in enumerate(held_out):
        errors = [len(set(reading.arguments) ^ set(truth.arguments)) for reading in readings]
        if len(set(errors)) > 1:
            inputs += [reading.as_views(truth) for reading in readings]
            labels += [int(count == min(errors)) for count in errors]
            groups += [group] * len(readings)
    if not inputs:
        return None
    return _fit("rerank_kernel", inputs, labels, kernel, C=C, task="ranking", groups=groups)


def choose(
    reranker: Model | None, propositions: Sequence[Predication], readings: Sequence[list[Reading]]
) -> list[Reading]:
    chosen = [own[0] for own in readings]
    if reranker is not None:
        unsure = [index for index, own in enumerate(readings) if len(own) > 1]
        inputs = [reading.as_views(propositions[index]) for index in unsure for reading in readings[index]]
        values = iter(reranker.predict(inputs).tolist())
        for index in unsure:
            own = list(islice(values, len(readings[index])))
            chosen[index] = readings[index][own.index(max(own))]
    return chosen


def _fit(
    name: str, inputs: Sequence[Structure], labels: Sequence[Any], kernel: KernelLike, **how: Any
) -> Model:
    if "groups" not in how and 8 * len(inputs) ** 2 > MEMORY:
        how["method"] = "screened"  # it keeps the exact kernel, where landmarks would blur the words
    try:
        return train(inputs, labels, kernel, **how)
    except InputError as error:
        if error.location[:1] == ("inputs",):  # we made these inputs, so the fault is the kernel's
            error.location = (name,)
        raise


def _predication(structure: Structure) -> Predication:
    return required(Proposition, structure, "a role labeller").proposition


def _with_roles(structure: Structure) -> Predication:
    proposition = _predication(structure)
    proposition.roles("training")
    return proposition


def _lack(propositions: Sequence[Predication]) -> str | None:
    """Why these are too few to train on, if they are."""
    if len({argument.role for proposition in propositions for argument in proposition.arguments}) < 2:
        return "the arguments have fewer than two roles"
    if len({span in p.spans() for p in propositions for span in candidate_spans(p)}) < 2:
        return "boundary detection needs both candidates that are arguments and candidates that are not"
    return None


def _halves(propositions: Sequence[Predication]) -> list[tuple[list[Predication], list[Predication]]]:
    """Each half with the other. A sentence stays whole."""
    side: dict[str, int] = {}
    halves: tuple[list[Predication], list[Predication]] = [], []
    for proposition in propositions:
        halves[side.setdefault(proposition.tree, len(side) % 2)].append(proposition)
    return [halves, halves[::-1]]
