"""Exact kernels and support vector machines for hierarchical graphs, trees and sentences.

The names below are the public surface. Everything else may change.
"""

from hdag_core.errors import HDAGError, InputError, LimitError, ModelFileError, ResourceError
from hdag_core.kernels.base import Kernel, kernel_from_spec
from hdag_core.kernels.combinations import PolynomialKernel, PreferenceKernel, ProductKernel, SumKernel
from hdag_core.kernels.hdag import HDAGKernel
from hdag_core.kernels.vectors import LinearKernel, RBFKernel, SigmoidKernel
from hdag_core.learning.model import Model, Prediction
from hdag_core.learning.training import train
from hdag_core.mappings.base import Mapping
from hdag_core.structures.graph import Graph
from hdag_core.structures.inputs import Views
from hdag_core.structures.tokens import Text, Tokens
from hdag_core.structures.tree import Tree
from hdag_core.structures.vector import Vector

__all__ = [
    "Graph",
    "HDAGError",
    "HDAGKernel",
    "InputError",
    "Kernel",
    "LimitError",
    "LinearKernel",
    "Mapping",
    "Model",
    "ModelFileError",
    "PolynomialKernel",
    "Prediction",
    "PreferenceKernel",
    "ProductKernel",
    "RBFKernel",
    "ResourceError",
    "SigmoidKernel",
    "SumKernel",
    "Text",
    "Tokens",
    "Tree",
    "Vector",
    "Views",
    "kernel_from_spec",
    "train",
]
