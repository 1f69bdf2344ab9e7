"""Dense and sparse feature vectors."""

from typing import Annotated, ClassVar

from pydantic import AfterValidator, Discriminator, Tag

from hdag_core.structures.base import Number, String, Structure, expecting, list_or_object, with_nfc_keys


class Vector(Structure):
    """A list of numbers, or an object from feature name to number."""

    shape: ClassVar[str] = "vector"

    vector: Annotated[
        Annotated[tuple[Number, ...], Tag("<list>")]
        | Annotated[dict[String, Number], AfterValidator(with_nfc_keys), Tag("<object>")],
        Discriminator(list_or_object, **expecting("a list of numbers, or an object from name to number")),
    ]
