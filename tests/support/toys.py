"""A shape, a task and an explainable kernel that the library has never heard of, each in one place.

Run as a program, this is the `hdag` command with the three added.
"""

from collections import defaultdict
from itertools import pairwise
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from hdag_core import Graph, InputError, Kernel, Structure
from hdag_core.engine.arrays import offsets_of
from hdag_core.engine.features.vectors import keys_of, tallied
from hdag_core.engine.listed import FeatureBatch
from hdag_core.kernels.hdag import as_graph
from hdag_core.kernels.naming.names import Named
from hdag_core.learning.metrics import Measures
from hdag_core.learning.solvers import linear, matrix
from hdag_core.learning.tasks.base import TASKS, Task
from hdag_core.structures.base import Size
from hdag_core.structures.inputs import add_shapes


class FilePath(Structure):
    """Such as usr/local/bin."""

    shape: ClassVar[str] = "path"
    key: ClassVar[str] = "path"

    path: str

    @classmethod
    def sizes(cls, document, most_nodes):
        yield Size("folders", str(document["path"]).count("/") + 1, "nodes")

    def as_graph(self):
        nodes = [{"id": at, "attributes": [name]} for at, name in enumerate(self.path.split("/"))]
        return Graph(nodes=nodes, edges=list(pairwise(range(len(nodes)))))


class Counting(Task):
    """Whole numbers, learned by their logarithms."""

    name = "counting"

    def targets(self, labels, known=()):
        for index, label in enumerate(labels):
            if isinstance(label, str) or label < 1 or label % 1:
                raise InputError("a count is a whole number from 1 up", ("labels", index))
        return (), np.log(labels)

    def solve(self, goal, gram):
        return matrix.regression(gram, goal.targets, goal.costs, 0.001)

    def machines(self, goal, vectors):
        yield linear.regression(vectors, goal.targets, goal.costs, 0.001)

    def values(self, scores):
        return np.exp(scores[:, 0]).round()

    def columns(self, answer):
        return {"count": int(answer["value"])}

    def measure(self, truth, scores, seed, positive):
        exact = self.values(scores) == self.labels((), truth.targets)
        return Measures({}, {"exact": exact.astype(float)})


class Initials(Kernel):
    """Counts the nodes whose attributes start alike."""

    type: Literal["initials"] = "initials"
    letters: int = Field(1, ge=1, le=9, description="How much of an attribute counts.")

    def starts(self, structure):
        nodes = as_graph(structure).nodes
        return [(label[: self.letters], node.id) for node in nodes for label in node.attributes]

    def encode(self, inputs):
        rows = [self.starts(structure) for structure in inputs]
        keys = keys_of([start for row in rows for start, _ in row])
        return FeatureBatch(tallied(offsets_of(list(map(len, rows))), keys, np.ones(len(keys))))

    def named_features(self, structure, batch):
        holders = defaultdict(list)
        for start, node in self.starts(structure):
            holders[start].append(node)
        return Named.by_label(batch.features(), holders)


if __name__ == "__main__":
    from service.cli import main

    add_shapes(FilePath)
    TASKS[Counting.name] = Counting()
    main()
