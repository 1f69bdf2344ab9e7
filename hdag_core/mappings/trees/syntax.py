"""Source code as its syntax tree, with or without what is easily changed in a copy."""

from typing import Literal

from pydantic import Field, StrictBool

from hdag_core.mappings.base import Mapping
from hdag_core.structures.base import Structure
from hdag_core.structures.code import Code
from hdag_core.structures.inputs import wrong_shape
from hdag_core.structures.syntax import syntax_tree

_REMEDY = 'give {"code": "...", "language": "python"}, or files with --format code'


class SyntaxMapping(Mapping):
    """Source code's syntax tree. Without names, `total = 0` and `count = 0` are the same tree."""

    type: Literal["syntax"] = "syntax"
    names: StrictBool = Field(default=True, description="Keep the names of identifiers.")
    literals: StrictBool = Field(default=True, description="Keep the text of strings and numbers.")

    def rewrite(self, structure: Structure) -> Structure:
        if not isinstance(structure, Code):
            raise wrong_shape("the syntax mapping", "source code", structure, _REMEDY)
        return syntax_tree(structure.code, structure.language, self.names, self.literals)
