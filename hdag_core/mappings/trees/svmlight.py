"""The mapping behind the kernels of SVM-light-TK's models."""

from typing import Literal

from pydantic import Field, StrictBool

from hdag_core.errors import InputError, quoted
from hdag_core.mappings.base import Mapping
from hdag_core.structures.base import Structure
from hdag_core.structures.tree import Tree
from hdag_core.structures.vector import Vector
from hdag_core.structures.views import Views, as_views


class SVMLightViews(Mapping):
    """A tree, a vector or views of them, as the two lists `trees` and `vectors`.

    A dense vector's features are numbered from 1. With `first_vector`, the result is that vector alone.
    """

    type: Literal["svmlight"] = "svmlight"
    first_vector: StrictBool = Field(default=False, description="Give only the first vector.")

    def rewrite(self, structure: Structure) -> Structure:
        if not isinstance(structure, Tree | Vector | Views):
            raise InputError(
                "SVM-light-TK's kernels read a tree, a vector, or the views 'trees' and 'vectors'; this "
                f"input is of the shape {structure.shape!r}"
            )
        structure = as_views(structure)
        for name in structure.views.keys() - {"trees", "vectors"}:
            raise InputError(
                f"SVM-light-TK's kernels read the views 'trees' and 'vectors', not {quoted(name)}"
            )
        trees, vectors = (structure.members(n) if n in structure.views else () for n in ("trees", "vectors"))
        vectors = tuple(vector.with_named_features() for vector in vectors)
        if self.first_vector:
            return vectors[0] if vectors else Vector(vector={})
        return Views.model_validate({"views": {"trees": trees, "vectors": vectors}})
