"""Seeded folds for cross-validation."""

import numpy as np

from hdag_core.engine.arrays import Ints
from hdag_core.errors import InputError, quoted
from hdag_core.learning.labels import members_of
from hdag_core.learning.seeds import shuffler
from hdag_core.learning.tasks.base import Goal

Split = tuple[Ints, Ints]  # the examples to train on, and those held out


def splits(goal: Goal, folds: int, seed: int) -> list[Split]:
    """Each example is held out once. A group stays together, and each class is spread evenly."""
    groups = members_of(goal.groups)
    if not (isinstance(folds, int | np.integer) and 2 <= folds <= len(groups)):
        units = "examples" if len(groups) == len(goal) else "groups"
        found = f"{quoted(folds)} folds for {len(groups)} {units}"
        raise InputError(f"{found}; give at least 2 folds, and at least as many {units}", ("folds",))
    strata = goal.task.strata(goal)
    shuffled = [groups[index] for index in shuffler(seed).permutation(len(groups))]
    totals = np.maximum(np.bincount(strata), 1)
    counts, sizes = np.zeros((folds, len(totals))), np.zeros(folds)
    fold_of = np.empty(len(goal), np.int64)
    # The largest groups go first, each to the fold that has least of its classes, and then the smallest.
    for members in sorted(shuffled, key=len, reverse=True):
        held = strata[members]
        fold = np.lexsort((sizes, (counts[:, held] / totals[held]).sum(axis=1)))[0]
        fold_of[members] = fold
        sizes[fold] += len(members)
        np.add.at(counts[fold], held, 1)
    return [(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)) for fold in range(folds)]
