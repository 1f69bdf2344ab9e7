"""The tree kernels: subtrees, subset trees, partial trees and dependency pieces."""

from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field, StrictBool

from hdag_core.engine.features.index import FeatureBatch
from hdag_core.engine.features.vectors import tallied
from hdag_core.engine.trees.batch import TreeBatch
from hdag_core.engine.trees.forest import Forest
from hdag_core.engine.trees.matching import (
    PARTIAL,
    UNLIMITED,
    Rule,
    dependency_matching,
    partial_matching,
    subset_matching,
)
from hdag_core.kernels.base import Kernel
from hdag_core.kernels.hdag import MaxSize
from hdag_core.kernels.similarities.base import AnySimilarity
from hdag_core.structures.base import NFCString, Number, Structure, Weight, convert_each, nfc
from hdag_core.structures.inputs import wrong_shape
from hdag_core.structures.tree import Tree

Decay = Annotated[Number, Field(gt=0, le=1)]


class TreeKernel(Kernel):
    decay: Decay = 0.4

    def forest(self, inputs: Sequence[Structure]) -> Forest:
        def text(structure: Structure) -> str:
            if isinstance(structure, Tree):
                return nfc(structure.tree)
            raise wrong_shape(f"the {self.type} kernel", "trees", structure)

        return Forest(convert_each(text, inputs))


class SubtreeKernel(TreeKernel):
    """Counts the whole subtrees that two trees share, each at decay^(its inner nodes)."""

    type: Literal["st"] = "st"

    cacheable: ClassVar[bool] = False

    def encode(self, inputs: Sequence[Structure]) -> FeatureBatch:
        forest = self.forest(inputs)
        weights = np.where(forest.inner > 0, self.decay ** (forest.inner / 2), 0.0)
        return FeatureBatch(tallied(forest.starts, forest.subtrees, weights))


class SubsetTreeKernel(TreeKernel):
    """Counts the shared fragments in which a node has all its children or none (Collins and Duffy, 2002).

    >>> SubsetTreeKernel(decay=1, normalize=False)({"tree": "(S (A a) (B b))"}, {"tree": "(S (A a) (B c))"})
    3.0
    """

    type: Literal["sst"] = "sst"
    leaves: StrictBool = False
    null_label: NFCString | None = None
    similarity: AnySimilarity | None = None

    def encode(self, inputs: Sequence[Structure]) -> TreeBatch:
        forest = self.forest(inputs)
        words = self.similarity.words(forest.names) if self.similarity else None
        return TreeBatch(subset_matching(forest, self.decay, self.leaves, self.null_label, words))


class PartialTreeKernel(TreeKernel):
    """Counts the shared fragments in which a node has any subsequence of its children (Moschitti, 2006)."""

    type: Literal["ptk"] = "ptk"
    mu: Decay = 0.4
    leaf_weight: Weight = 1.0
    max_children: MaxSize | None = None
    similarity: AnySimilarity | None = None

    def encode(self, inputs: Sequence[Structure]) -> TreeBatch:
        forest = self.forest(inputs)
        words = self.similarity.words(forest.names) if self.similarity else None
        rule = Rule(PARTIAL, self.decay, self.mu, self.leaf_weight, self.max_children or UNLIMITED)
        return TreeBatch(partial_matching(forest, rule, words))


class DependencyKernel(TreeKernel):
    """Counts the connected pieces of two or more words that two trees share, in any order of children."""

    type: Literal["dependency"] = "dependency"
    max_size: Annotated[int, Field(strict=True, ge=2, le=1000)] | None = None

    def encode(self, inputs: Sequence[Structure]) -> TreeBatch:
        return TreeBatch(dependency_matching(self.forest(inputs), self.decay, self.max_size))
