"""Exact kernels and support vector machines for hierarchical graphs, trees and sentences.

The names below are the public surface. Everything else may change.
"""

from hdag_core.errors import (
    ClusterError,
    CollectionFileError,
    HDAGError,
    HDAGWarning,
    InputError,
    LimitError,
    ModelFileError,
    ResourceError,
)
from hdag_core.explaining.evidence import Evidence, Neighbor, Weighted, evidence, strongest_features
from hdag_core.explaining.results import Feature, Term
from hdag_core.explaining.similarity import Explanation, explain
from hdag_core.formats.examples import DataFileError, Example
from hdag_core.formats.reading import read_examples
from hdag_core.kernels.base import Kernel, kernel_from_spec
from hdag_core.kernels.combinations import PolynomialKernel, PreferenceKernel, ProductKernel, SumKernel
from hdag_core.kernels.graphs import ShortestPathKernel, WeisfeilerLehmanKernel
from hdag_core.kernels.hdag import HDAGKernel
from hdag_core.kernels.pairs import PairSimilarityKernel
from hdag_core.kernels.sequences import BagKernel, SequenceKernel
from hdag_core.kernels.trees import DependencyKernel, PartialTreeKernel, SubsetTreeKernel, SubtreeKernel
from hdag_core.kernels.vectors import LinearKernel, RBFKernel, SigmoidKernel
from hdag_core.language.versions import ResourceVersionWarning
from hdag_core.learning.evaluation import evaluate, evaluate_gram
from hdag_core.learning.metrics import ClassMetrics, Evaluation
from hdag_core.learning.model import Model, Ranked
from hdag_core.learning.predictions import Prediction
from hdag_core.learning.training import train
from hdag_core.mappings.base import Mapping
from hdag_core.matrices.in_memory import gram, neighbors
from hdag_core.matrices.on_disk import write_gram
from hdag_core.roles.labeller import RoleLabeller
from hdag_core.search.collection import Collection, Hit
from hdag_core.search.duplicates import Duplicates, Pair
from hdag_core.search.items import Item
from hdag_core.structures.base import Structure
from hdag_core.structures.code import Code
from hdag_core.structures.conllu import Conllu
from hdag_core.structures.graph import Graph
from hdag_core.structures.penman import Penman
from hdag_core.structures.proposition import Proposition
from hdag_core.structures.text import Text
from hdag_core.structures.tokens import Tokens
from hdag_core.structures.tree import Tree
from hdag_core.structures.vector import Vector
from hdag_core.structures.views import Views

__all__ = [
    "BagKernel",
    "ClassMetrics",
    "ClusterError",
    "Code",
    "Collection",
    "CollectionFileError",
    "Conllu",
    "DataFileError",
    "DependencyKernel",
    "Duplicates",
    "Evaluation",
    "Evidence",
    "Example",
    "Explanation",
    "Feature",
    "Graph",
    "HDAGError",
    "HDAGKernel",
    "HDAGWarning",
    "Hit",
    "InputError",
    "Item",
    "Kernel",
    "LimitError",
    "LinearKernel",
    "Mapping",
    "Model",
    "ModelFileError",
    "Neighbor",
    "Pair",
    "PairSimilarityKernel",
    "PartialTreeKernel",
    "Penman",
    "PolynomialKernel",
    "Prediction",
    "PreferenceKernel",
    "ProductKernel",
    "Proposition",
    "RBFKernel",
    "Ranked",
    "ResourceError",
    "ResourceVersionWarning",
    "RoleLabeller",
    "SequenceKernel",
    "ShortestPathKernel",
    "SigmoidKernel",
    "Structure",
    "SubsetTreeKernel",
    "SubtreeKernel",
    "SumKernel",
    "Term",
    "Text",
    "Tokens",
    "Tree",
    "Vector",
    "Views",
    "Weighted",
    "WeisfeilerLehmanKernel",
    "evaluate",
    "evaluate_gram",
    "evidence",
    "explain",
    "gram",
    "kernel_from_spec",
    "neighbors",
    "read_examples",
    "strongest_features",
    "train",
    "write_gram",
]
