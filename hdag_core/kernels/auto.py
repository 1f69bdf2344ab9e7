"""The kernel that training replaces by one that suits the examples."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import model_validator

from hdag_core.engine.batch import Batch
from hdag_core.errors import InputError
from hdag_core.kernels.base import Kernel
from hdag_core.structures.base import Structure


class AutoKernel(Kernel):
    """For training and evaluating: tries kernels that suit the examples, and chooses their weights and C."""

    type: Literal["auto"] = "auto"

    @model_validator(mode="after")
    def _has_no_options(self) -> Self:
        if self.map or self.view is not None or not self.normalize or self.lists != "aligned":
            raise InputError("the kernel `auto` chooses its own options; leave them out")
        return self

    def remark_on(self, inputs: Sequence[Structure]) -> None:
        """It reads whatever they have."""

    def encode(self, inputs: Sequence[Structure]) -> Batch:
        raise InputError(
            "the kernel `auto` is chosen from labelled examples, so it is only for training and evaluating, "
            "and not as a part of another; name a kernel, such as hdag, english or wl"
        )
