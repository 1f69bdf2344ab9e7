"""What all inputs share."""

import unicodedata
from collections.abc import Callable, Sequence
from typing import Annotated, Any, ClassVar, TypeVar

import orjson
from pydantic import AfterValidator, BaseModel, ConfigDict, Discriminator, Field, Tag
from xxhash import xxh3_64_intdigest, xxh3_128_hexdigest

from hdag_core.errors import InputError, quoted
from hdag_core.lazy import lazy
from hdag_core.runtime import report

STRICT = ConfigDict(extra="forbid", allow_inf_nan=False)

# A length constraint makes Pydantic read the string, which refuses lone surrogates.
String = Annotated[str, Field(strict=True, min_length=0)]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Weight = Annotated[Number, Field(ge=0)]
Fraction = Annotated[Number, Field(ge=0, le=1)]


def nfc(label: str) -> str:
    return unicodedata.normalize("NFC", label)


def label_key(label: str) -> int:
    """The 64 bits by which the engine knows a label. Stored models depend on them."""
    return xxh3_64_intdigest(label.encode())


def with_nfc_keys(weights: dict[str, float]) -> dict[str, float]:
    if "".join(weights).isascii():
        return weights
    merged: dict[str, float] = {}
    for label, weight in weights.items():
        if merged.setdefault(nfc(label), weight) != weight:
            raise InputError(f"{quoted(label)} is written in two Unicode forms with two weights; keep one")
    return merged


def _as_weights(attributes: list[str] | dict[str, float]) -> dict[str, float]:
    return with_nfc_keys(attributes if isinstance(attributes, dict) else dict.fromkeys(attributes, 1.0))


def list_or_object(value: object) -> str | None:
    return "<object>" if isinstance(value, dict) else "<list>" if isinstance(value, (list, tuple)) else None


def expecting(shapes: str) -> dict[str, Any]:
    """The arguments that give a Discriminator our own message."""
    return {"custom_error_type": "shape", "custom_error_message": f"expected {shapes}"}


NFCString = Annotated[String, AfterValidator(nfc)]
AttributesAsWritten = Annotated[
    Annotated[list[String], Tag("<list>")] | Annotated[dict[String, Weight], Tag("<object>")],
    Discriminator(list_or_object, **expecting("a list of labels, or an object from label to weight")),
    AfterValidator(_as_weights),
]


class Structure(BaseModel):
    """One input."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True, ignored_types=(lazy,))

    shape: ClassVar[str]  # its name in messages

    def to_json(self) -> dict[str, Any]:
        """The JSON form, without the fields that have their default."""
        return self.model_dump(mode="json", exclude_defaults=True)

    @lazy
    def digest(self) -> str:
        """Equal for inputs of equal content."""
        return xxh3_128_hexdigest(orjson.dumps(self.to_json(), option=orjson.OPT_SORT_KEYS))

    def __hash__(self) -> int:
        return hash(self.digest)


Converted = TypeVar("Converted")
REPORT_EVERY = 500


def convert_each(convert: Callable[[Structure], Converted], inputs: Sequence[Structure]) -> list[Converted]:
    """Like `map`, but an InputError says which input it is about, and the work can be stopped."""
    converted: list[Converted] = []
    try:
        for structure in inputs:
            converted.append(convert(structure))
            if len(converted) % REPORT_EVERY == 0:
                report("reading", len(converted), len(inputs))
    except InputError as error:
        error.location = (len(converted), *error.location)
        raise
    return converted
