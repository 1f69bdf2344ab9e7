"""Training with the kernel `auto`: choose a sum and C on the training examples, and go on as usual."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import median_low
from typing import Any

import numpy as np

from hdag_core.engine.arrays import Floats, Ints, Singles
from hdag_core.errors import InputError, ResourceError, located, renumbered
from hdag_core.kernels.auto import AutoKernel
from hdag_core.kernels.base import Kernel, kernel_from_spec
from hdag_core.kernels.combinations import SumKernel
from hdag_core.learning.auto.candidates import candidates
from hdag_core.learning.auto.weighing import weigh
from hdag_core.learning.folds import Split
from hdag_core.learning.labels import members_of
from hdag_core.learning.measuring import main_metric, measure, with_thresholds
from hdag_core.learning.methods.listing import ENTRY_BYTES, features_an_input
from hdag_core.learning.methods.trainer import Trainer
from hdag_core.learning.options import Default, MethodOptions
from hdag_core.learning.seeds import shuffler
from hdag_core.learning.tasks.base import Goal
from hdag_core.runtime import announce, note, report
from hdag_core.structures.base import Structure
from hdag_core.workers.arrays import shareable

SAMPLE = 3000  # the time of the choice grows with the cube of this
MOST_CANDIDATES = 24


def trainer_for(kernel: Kernel, inputs: Sequence[Structure], options: MethodOptions, C: object) -> Trainer:
    trainer = Trainer.of(kernel, inputs, options)
    if not isinstance(kernel, AutoKernel):
        return trainer
    return AutoTrainer(**vars(trainer), chooses_cost=isinstance(C, Default))


def goal_for(kernel: Kernel, goal: Goal, epsilon: object) -> Goal:
    """Under `auto`, the default epsilon shrinks to a tenth of the labels' spread."""
    if isinstance(kernel, AutoKernel) and isinstance(epsilon, Default) and goal.task.reads_epsilon:
        return replace(goal, epsilon=min(goal.epsilon, _rounded(float(goal.targets.std()) / 10)))
    return goal


@dataclass(frozen=True)
class Term:
    name: str
    kernel: Kernel  # fitted on the sample
    unfitted: Kernel
    gram: Floats  # of the sample
    scale: float  # its mean diagonal


@dataclass(frozen=True, kw_only=True)
class AutoTrainer(Trainer):
    chooses_cost: bool
    costs: list[float] = field(default_factory=list)  # those that it has chosen

    def settled(self, goal: Goal) -> tuple[Trainer, Goal]:
        with located("inputs"):
            proposed = list(candidates(self.inputs, self.holds_matrix))
        sample = self._sample(goal, min(len(proposed), MOST_CANDIDATES))
        terms, left_out = self._terms(proposed, sample)
        sampled = goal.subset(sample)
        found = weigh([_scaled(term) for term in terms], sampled)
        weights = [_rounded(weight / term.scale) for weight, term in zip(found.weights, terms, strict=True)]
        kept = [(weight, term) for weight, term in zip(weights, terms, strict=True) if weight]
        is_whole = len(sample) == len(goal)
        kernel = SumKernel(
            terms=tuple(term.kernel if is_whole else term.unfitted for _, term in kept),
            weights=tuple(weight for weight, _ in kept),
        )
        if self.chooses_cost:
            goal = replace(goal, C=_rounded(goal.task.cost(goal, found.ridge)))
            self.costs.append(goal.C)
        metric, scores = _scored(sampled, [*found.alone, found.together])
        tried = [
            {"name": term.name, "score": score, "weight": weight}
            for term, score, weight in zip(terms, scores, weights, strict=False)
        ]
        record = {
            "examples": len(sample),
            "metric": metric,
            "score": scores[-1],
            "tried": tried,
            "left_out": left_out,
        }
        with located("inputs"):
            kernel = kernel.fit(self.inputs)
        gram = _sum(kept) if is_whole and self.holds_matrix else None
        settings = self.inputs, self.method, self.memory, self.landmarks, self.scheduler
        return Trainer(kernel, *settings, gram=gram, record={"auto": record}), goal

    def fold_scores(self, goals: Sequence[Goal], splits: Sequence[Split]) -> tuple[Floats, str]:
        """The choice is made anew in each fold, without the examples that it is measured on."""
        scores = np.zeros((len(goals), len(self.inputs), goals[0].outputs))
        for training, held in splits:
            part, rest = ([self.inputs[index] for index in side] for side in (training, held))
            method = "matrix" if self.holds_matrix else self.method
            with located("inputs"), renumbered(training, "inputs"):
                trainer, first = replace(self, inputs=part, method=method).settled(goals[0].subset(training))
                models = [trainer.model(first), *(trainer.model(goal.subset(training)) for goal in goals[1:])]
            with located("inputs"), renumbered(held, "inputs"):
                scores[:, held] = [model.scores(rest) for model in models]
        return scores, models[0].training["method"]

    def cost_used(self, C: float) -> float:
        return median_low(self.costs or [C])

    def _sample(self, goal: Goal, terms: int) -> Ints:
        """Whole groups, as many as the memory has room for."""
        size = max(2, min(SAMPLE, math.isqrt(int(self.memory / 2 / (12 * terms + 20)))))
        groups = members_of(goal.groups)
        shuffled = np.concatenate([groups[index] for index in shuffler(0).permutation(len(groups))])
        return np.sort(shuffled[:size])

    def _terms(
        self, proposed: list[tuple[str, Any]], sample: Ints
    ) -> tuple[list[Term], list[dict[str, str]]]:
        """The candidates with their matrices, and why the others are left out."""
        part = replace(self, inputs=[self.inputs[index] for index in sample])
        terms: list[Term] = []
        reasons: dict[str, str] = {}
        room = math.inf if self.holds_matrix else self.memory / (ENTRY_BYTES * len(self.inputs))
        for done, (name, spec) in enumerate(proposed):
            report("trying kernels", done, len(proposed))
            if isinstance(spec, str) or len(terms) == MOST_CANDIDATES:
                reasons[name] = spec if isinstance(spec, str) else f"only {MOST_CANDIDATES} are tried"
                continue
            unfitted = kernel_from_spec(spec)
            try:
                with located("inputs"), renumbered(sample, "inputs"):
                    with located("inputs"):
                        kernel = unfitted.fit(part.inputs)
                        size = 0.0 if self.holds_matrix else features_an_input(kernel, part.inputs)
                    if terms and (size is None or size > room):
                        reasons[name] = "with this many examples, its features do not fit the memory"
                        continue
                    room -= size or 0.0
                    announce("holding the candidates", 0.0, 12.0 * (len(terms) + 1) * len(sample) ** 2)
                    gram = np.array(part.gram_of(kernel))
            except ResourceError as error:
                if type(error) is not ResourceError:  # a worker or the cluster has failed
                    raise
                reasons[name] = str(error)
                continue
            if (scale := float(gram.diagonal().mean())) > 0:
                terms.append(Term(name, kernel, unfitted, gram, scale))
            else:
                reasons[name] = "all its values are 0"
        if not terms:
            raise InputError(
                f"no kernel suits these inputs: {'; '.join(dict.fromkeys(reasons.values()))}", ("inputs",)
            )
        for reason in dict.fromkeys(reasons.values()):
            names = ", ".join(name for name in reasons if reasons[name] == reason)
            note(f"the kernel `auto` left out {names}: {reason}")
        return terms, [{"name": name, "reason": reason} for name, reason in reasons.items()]


def _scaled(term: Term) -> Singles:
    return (term.gram / term.scale).astype(np.float32)


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")


def _sum(kept: list[tuple[float, Term]]) -> Floats:
    total = shareable(kept[0][1].gram.shape)
    total[:] = 0.0
    for weight, term in kept:
        total += weight * term.gram
    return total


def _scored(goal: Goal, held_out: list[Floats]) -> tuple[str, list[float]]:
    results = [measure(goal, with_thresholds(goal, scores)).metrics for scores in held_out]
    metric = main_metric(results[0])
    return metric, [round(result[metric], 4) for result in results]
