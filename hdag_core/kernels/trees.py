"""The tree kernels: subtrees, subset trees, partial trees and dependency pieces."""

import builtins
from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, StrictBool, model_validator

from hdag_core.engine.batch import Batch
from hdag_core.engine.features.vectors import tallied
from hdag_core.engine.listed import FeatureBatch
from hdag_core.engine.trees.batch import TreeBatch
from hdag_core.engine.trees.forest import Forest
from hdag_core.engine.trees.matching import (
    PARTIAL,
    SUBSET,
    UNLIMITED,
    Matching,
    Rule,
    dependency_matching,
    partial_matching,
    subset_matching,
)
from hdag_core.errors import InputError
from hdag_core.kernels.base import Kernel
from hdag_core.kernels.hdag import MaxSize
from hdag_core.kernels.naming.fragments import DependencyShapes, Shapes, SubsetShapes, SubtreeShapes
from hdag_core.kernels.naming.names import Named
from hdag_core.kernels.similarities.base import AnySimilarity
from hdag_core.mappings.tfidf import TfidfMapping
from hdag_core.structures.base import NFCString, Number, Structure, Weight, convert_each, nfc
from hdag_core.structures.inputs import tree_of

Decay = Annotated[Number, Field(gt=0, le=1)]


class TreeKernel(Kernel):
    decay: Decay = Field(
        default=0.4, description="How quickly a fragment's weight falls with its size; lambda in the papers."
    )

    fragment_rules: ClassVar[builtins.type[Shapes]]  # what its features are, for explanations
    sharpened_by: ClassVar[tuple[str, ...]] = ("decay",)

    @model_validator(mode="after")
    def _refuse_weights(self) -> Self:
        if self.map and isinstance(self.map[-1], TfidfMapping):
            raise InputError(
                f"tfidf gives weights to labels, and the {self.type} kernel reads trees, which have none; "
                "take tfidf out of `map`, or use a kernel that reads weights, such as wl or hdag",
                ("map",),
            )
        return self

    def matching(self, inputs: Sequence[Structure]) -> Matching:
        raise NotImplementedError

    def encode(self, inputs: Sequence[Structure]) -> Batch:
        return TreeBatch(self.matching(inputs))

    def fragments_of(self, inputs: Sequence[Structure]) -> Shapes:
        return self.fragment_rules(self.matching(inputs))

    def forest(self, inputs: Sequence[Structure]) -> Forest:
        reader = f"the {self.type} kernel"
        return Forest(convert_each(lambda structure: nfc(tree_of(structure, reader).tree), inputs))


class SubtreeKernel(TreeKernel):
    """Counts the whole subtrees that two trees share, each at decay^(its inner nodes)."""

    type: Literal["st"] = "st"
    leaves: StrictBool = Field(default=False, description="Count the shared leaves too.")

    cacheable: ClassVar[bool] = False
    fragment_rules = SubtreeShapes

    def encode(self, inputs: Sequence[Structure]) -> FeatureBatch:
        forest = self.forest(inputs)
        weights = np.where(forest.inner > 0, self.decay ** (forest.inner / 2), self.leaves * self.decay**0.5)
        return FeatureBatch(tallied(forest.starts, forest.subtrees, weights))

    def matching(self, inputs: Sequence[Structure]) -> Matching:
        forest = self.forest(inputs)
        keys, nothing = forest.subtrees, np.zeros(len(forest.subtrees))
        bases = nothing + self.leaves * self.decay
        return Matching(
            forest, Rule(SUBSET, self.decay), keys, bases, keys, nothing > 0, np.full(len(keys), -1)
        )

    def named_features(self, structure: Structure, batch: Batch) -> Named | None:
        features = batch.features()
        if features is None:
            return None
        shapes = SubtreeShapes(self.matching([structure]))
        return Named(features, shapes.described().__getitem__, shapes.sizes().__getitem__)


class SubsetTreeKernel(TreeKernel):
    """Counts the shared fragments in which a node has all its children or none (Collins and Duffy, 2002).

    >>> SubsetTreeKernel(decay=1, normalize=False)({"tree": "(S (A a) (B b))"}, {"tree": "(S (A a) (B c))"})
    3.0
    """

    type: Literal["sst"] = "sst"
    leaves: StrictBool = Field(default=False, description="Count the shared leaves too.")
    null_label: NFCString | None = Field(
        default=None,
        description="The leaf of an empty slot, which then matches nothing: the shallow semantic kernel.",
    )
    similarity: AnySimilarity | None = Field(
        default=None,
        description="How alike different words are. Without it, words match only if they are equal.",
    )

    fragment_rules = SubsetShapes

    def matching(self, inputs: Sequence[Structure]) -> Matching:
        forest = self.forest(inputs)
        words = self.similarity.words(forest.names) if self.similarity else None
        return subset_matching(forest, self.decay, self.leaves, self.null_label, words)


class PartialTreeKernel(TreeKernel):
    """Counts the shared fragments in which a node has any subsequence of its children (Moschitti, 2006)."""

    type: Literal["ptk"] = "ptk"
    mu: Decay = Field(default=0.4, description="The factor for each node of a fragment.")
    leaf_weight: Weight = Field(default=1.0, description="A factor for a match of leaves.")
    max_children: MaxSize | None = Field(
        default=None, description="The most children that a node keeps in a fragment; null sets no limit."
    )
    similarity: AnySimilarity | None = Field(
        default=None,
        description="How alike different words are. Without it, words match only if they are equal.",
    )

    fragment_rules = Shapes
    sharpened_by = ("decay", "mu")

    def matching(self, inputs: Sequence[Structure]) -> Matching:
        forest = self.forest(inputs)
        words = self.similarity.words(forest.names) if self.similarity else None
        rule = Rule(PARTIAL, self.decay, self.mu, self.leaf_weight, self.max_children or UNLIMITED)
        return partial_matching(forest, rule, words)


class DependencyKernel(TreeKernel):
    """Counts the connected pieces of two or more words that two trees share, in any order of children."""

    type: Literal["dependency"] = "dependency"
    max_size: Annotated[int, Field(strict=True, ge=2, le=1000)] | None = Field(
        default=None, description="The most words in one piece; null sets no limit."
    )

    fragment_rules = DependencyShapes

    def matching(self, inputs: Sequence[Structure]) -> Matching:
        return dependency_matching(self.forest(inputs), self.decay, self.max_size)
