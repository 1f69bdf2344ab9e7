"""What all inputs share."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, NamedTuple, Self, TypeVar

import numpy as np
import orjson
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Discriminator,
    Field,
    GetPydanticSchema,
    Tag,
    ValidationError,
)
from pydantic_core import core_schema
from xxhash import xxh3_64_intdigest, xxh3_128_hexdigest

from hdag_core.errors import InputError, Location, faults, quoted
from hdag_core.lazy import lazy
from hdag_core.runtime import report
from hdag_core.structures.drawing import Drawing
from hdag_core.structures.network import Network
from hdag_core.structures.origin import Anchors, Origin

if TYPE_CHECKING:
    from hdag_core.structures.graph import Graph
    from hdag_core.structures.parse import Parse
    from hdag_core.structures.spans import Span
    from hdag_core.structures.text import Text
    from hdag_core.structures.tokens import Tokens
    from hdag_core.structures.tree import Tree

NUMBER = re.compile(r"[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?", re.ASCII)
STRICT = ConfigDict(extra="forbid", allow_inf_nan=False)

# A length constraint makes Pydantic read the string, which refuses lone surrogates.
String = Annotated[str, Field(strict=True, min_length=0)]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Weight = Annotated[Number, Field(ge=0)]
Count = Annotated[int, Field(strict=True, ge=1, le=2**31)]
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


def _plain_integer(value: object) -> object:
    return int(value) if isinstance(value, np.integer) else value


def string_or_integer(noun: str) -> GetPydanticSchema:
    """For a string that may be given as an integer, NumPy's included, which stands for its decimal form."""
    integer = core_schema.int_schema(strict=True)
    from_numpy = core_schema.no_info_before_validator_function(_plain_integer, integer)
    schema = core_schema.union_schema(
        [
            core_schema.str_schema(strict=True, min_length=0),
            *(core_schema.no_info_after_validator_function(str, kind) for kind in (integer, from_numpy)),
        ],
        mode="left_to_right",
        serialization=core_schema.simple_ser_schema("str"),
        **expecting(noun),
    )
    return GetPydanticSchema(lambda _type, _handler: schema)


NFCString = Annotated[String, AfterValidator(nfc)]
LabelAsWritten = Annotated[str, string_or_integer("a label: a valid string, or an integer")]
NFCLabel = Annotated[LabelAsWritten, AfterValidator(nfc)]
AttributesAsWritten = Annotated[
    Annotated[list[LabelAsWritten], Tag("<list>")] | Annotated[dict[LabelAsWritten, Weight], Tag("<object>")],
    Discriminator(list_or_object, **expecting("a list of labels, or an object from label to weight")),
    AfterValidator(_as_weights),
]


class Size(NamedTuple):
    noun: str  # what is counted
    amount: int
    limit: Literal["nodes", "links", "text_length", "vector_length", "views"]


def length_of(value: object) -> int:
    """Of raw JSON. Whatever is of the wrong type counts as nothing, and is left to validation."""
    return len(value) if isinstance(value, list | dict) else 0


class Structure(BaseModel):
    """One input."""

    # Each shape is a subclass, which answers the questions below so that no other code has to tell shapes
    # apart. None means that the shape has no such form. A shape that defines `as_graph` is thereby read by
    # the kernels on graphs, weighed by tfidf, explained and drawn.

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True, ignored_types=(lazy,))

    shape: ClassVar[str]  # its name in messages
    key: ClassVar[str]  # the JSON key by which it is known
    has_lines: ClassVar[bool] = False  # whether its nodes' `data` gives their `line` and `end_line`

    @classmethod
    def checked(cls, document: dict[str, Any]) -> Self:
        """As `model_validate`, with an InputError."""
        try:
            return cls.model_validate(document)
        except ValidationError as error:
            raise faults(error)[0] from None

    def to_json(self) -> dict[str, Any]:
        """The JSON form, without the fields that have their default."""
        return self.model_dump(mode="json", exclude_defaults=True)

    @lazy
    def digest(self) -> str:
        """Equal for inputs of equal content."""
        return xxh3_128_hexdigest(orjson.dumps(self.to_json(), option=orjson.OPT_SORT_KEYS))

    def __hash__(self) -> int:
        return hash(self.digest)

    @property
    def notes(self) -> Sequence[str]:
        """Where it may be read in another way than its author meant."""
        return ()

    # Its size

    @classmethod
    def sizes(cls, document: dict[str, Any], most_nodes: int) -> Iterable[Size]:
        """Of its JSON form, before validation spends anything on it. A count may stop past `most_nodes`."""
        return ()

    @classmethod
    def nested(cls, document: dict[str, Any]) -> Iterable[tuple[Location, Any]]:
        """The inputs inside its JSON form, each with the way to it."""
        return ()

    @property
    def nodes_to_build(self) -> int:
        """About how many nodes a kernel or a mapping has yet to make of it."""
        return 0

    # Its other forms

    def as_graph(self) -> "Graph | None":
        return None

    def as_network(self) -> Network | None:
        """What the kernels read that need no order of nodes."""
        graph = self.as_graph()
        return None if graph is None else graph.as_network()

    @lazy
    def packed_network(self) -> bytes | None:
        network = self.as_network()
        return None if network is None else network.packed()

    def as_tree(self) -> "Tree | None":
        return None

    def as_tokens(self) -> "Tokens | None":
        return None

    def as_text(self) -> "Text | None":
        """What a language resource reads."""
        return None

    def given_parse(self) -> "Parse | None":
        """The parse that it brings, so that no parser is needed."""
        return None

    def as_weighted(self) -> "WeightedShape | None":
        return self.as_graph()

    def as_in_format_1(self) -> "Structure":
        """As a model of that format reads it: with its quotes as they are written."""
        return self

    @lazy
    def keeps_quotes(self) -> bool:
        return False

    def keeping_quotes(self) -> Self:
        """A copy that shares no analysis and no cached value with it."""
        copy = self.checked(self.to_json())
        copy.__dict__.update(keeps_quotes=True, digest=f"{self.digest}:1")
        return copy

    def with_named_features(self) -> "Structure":
        return self

    def text_columns(self) -> dict[str, str]:
        """The text that shows it in a table, by the name of its column."""
        return {}

    def glimpse(self, longest: int = 200) -> str:
        """The start of its text or, without one, of its JSON."""
        shown = " | ".join(self.text_columns().values()) or orjson.dumps(self.to_json()).decode()
        return shown if len(shown) <= longest else shown[: longest - 1] + "…"

    # Its nodes

    def weighted_attributes(self) -> list[tuple[str, float]] | None:
        """Each attribute of each node."""
        graph = self.as_graph()
        return None if graph is None else graph.weighted_attributes()

    def node_ids(self) -> Iterable[str]:
        """In order. Nodes without an id of their own have their number."""
        return map(str, count())

    @property
    def has_order(self) -> bool:
        """Whether its edges have a direction and form no cycle."""
        return True

    def data_of(self, ids: Iterable[str]) -> dict[str, Any]:
        """The `data` of those of these nodes that have any."""
        return {}

    def tagged_words(self) -> "TaggedWords | None":
        return None

    def marked(self, marks: Sequence[Sequence[str]]) -> "Structure":
        """A copy in which each node also has these marks."""
        raise InputError(f"an input of the shape {self.shape!r} has no nodes to mark")

    @lazy
    def origin(self) -> Origin | None:
        """The text that a mapping made it from."""
        return None

    @lazy
    def reshaped_by(self) -> str | None:
        """The mapping that gave it another shape, if that was not the mapping's purpose."""
        return None

    def made_from(self, origin: Origin | None) -> Self:
        """For the mapping that has just built it."""
        object.__setattr__(self, "origin", origin)
        return self

    def anchors(self) -> Anchors | None:
        return self.origin and self.origin.anchors(self.node_ids())

    def drawing(self, nested: bool = False) -> Drawing | None:
        """With `nested`, a tree's nodes contain their children."""
        graph = self.as_graph()
        return None if graph is None else graph.drawn(self.anchors())

    # Its spans

    def given_spans(self) -> Sequence["Span"]:
        return ()

    @property
    def has_marks(self) -> bool:
        return False

    def without_marks(self) -> Self:
        """With spans in place of marks such as `<e1>`."""
        return self

    def words_of(self, span: Any, parse: "Parse") -> range:
        """Where one of its spans is in its parse."""
        raise NotImplementedError

    def with_spans(self, spans: Sequence["Span"]) -> Self:
        """A copy with some of its spans, in other roles. The two share what is learned of their words."""
        for text in self.texts():
            _ = text.analyses, text.decoded, text.places
        copy = self.model_copy(update={"spans": tuple(spans)})
        copy.__dict__.pop("digest", None)
        return copy

    def passage_of(self, span: Any) -> tuple[int, int]:
        """Equal for spans that stand in one passage."""
        return 0, 0

    def passage_with(self, spans: Sequence[Any]) -> "Structure":
        """An input of its own with these spans, which may lack the passages before and after them."""
        return self.checked({**self.to_json(), "spans": spans})

    def span_words(self) -> list[str]:
        """What each span says."""
        return []

    def as_sent(self, origin: Origin) -> Origin:
        """The origin of what was made from its parse, in the characters that its spans were given in."""
        return origin

    # The inputs that it holds

    def parts(self, shape: type["Part"]) -> list["Part"]:
        """Itself or, for views, the inputs inside, as far as they are of this shape."""
        return [self] if isinstance(self, shape) else []

    def texts(self) -> list["Text"]:
        """All that a language resource may read of it."""
        return [text for part in self.parts(Structure) if (text := part.as_text()) is not None]

    def named_parts(self) -> dict[str, Sequence["Structure"]]:
        """The members of each of its views."""
        return {}

    def require_views(self, names: Iterable[str]) -> None:
        """Refuse views that lack one of these."""


Part = TypeVar("Part", bound=Structure)


class WeightedShape(Structure):
    """A shape whose nodes have weighted attributes."""

    def attribute_tables(self) -> list[dict[str, float]]:
        """From label to weight, for each node."""
        raise NotImplementedError

    def with_attributes(self, tables: Sequence[dict[str, float]]) -> Self:
        raise NotImplementedError

    def as_weighted(self) -> Self:
        return self

    def marked(self, marks: Sequence[Sequence[str]]) -> Self:
        tables = zip(self.attribute_tables(), marks, strict=True)
        return self.with_attributes([table | dict.fromkeys(own, 1.0) for table, own in tables])


class TaggedWords(NamedTuple):
    words: list[list[str]]  # each word and then its tags; empty for a node that is no word
    covered: Sequence[Sequence[int]]  # for each node, the words that it stands for


Converted = TypeVar("Converted")
REPORT_EVERY = 500


def convert_each(convert: Callable[[Part], Converted], inputs: Sequence[Part]) -> list[Converted]:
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
