"""What the mappings that read spans share, and the mapping `marks`."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from hdag_core.errors import InputError, quoted
from hdag_core.language.analysis import texts_of
from hdag_core.mappings.base import Mapping
from hdag_core.mappings.text.parsed import ParseMapping
from hdag_core.runtime import note
from hdag_core.specs import Spec
from hdag_core.structures.base import NFCString, Structure, convert_each
from hdag_core.structures.parse import Parse
from hdag_core.structures.spans import PAIR, Mention, Span

UNREAD = (
    "an input has spans, or marks such as <e1>, which this kernel does not read; the presets `relations` and "
    "`relations-embeddings` read e1 and e2, and `target` and `target-embeddings` read e1"
)


def _distinct(roles: tuple[str, ...]) -> tuple[str, ...]:
    if len(set(roles)) < len(roles):
        raise InputError("a role is named twice; name each once")
    return roles


Roles = Annotated[tuple[NFCString, ...], AfterValidator(_distinct)]


class MarksMapping(Mapping):
    """Turns marks, as in `The <e1>spark</e1> caused a <e2>fire</e2>.`, into spans. Other inputs pass."""

    type: Literal["marks"] = "marks"

    def rewrite(self, structure: Structure) -> Structure:
        return structure.without_marks()


class SpanMapping(ParseMapping):
    """A subclass defines `around`."""

    roles: Annotated[Roles, Field(min_length=2, max_length=2)] = Field(
        default=PAIR, description="The roles of the two spans to read."
    )

    def around(self, parse: Parse, mentions: list[Mention]) -> Structure:
        raise NotImplementedError(f"{type(self).__name__} must define around")

    def apply(self, inputs: Sequence[Structure]) -> list[Structure]:
        self.check(inputs)
        return super().apply(inputs)

    def check(self, inputs: Sequence[Structure]) -> None:
        """Before the wait for the parser."""
        texts_of(inputs, f"the {self.type} mapping")
        convert_each(lambda structure: spans_in(structure, self.roles), inputs)

    def mentions(self, structure: Structure, parse: Parse) -> list[Mention]:
        spans = spans_in(structure, self.roles)
        return [Mention.of(span, structure.words_of(span, parse), parse) for span in spans]

    def build_for(self, structure: Structure, parse: Parse) -> Structure:
        return self.around(parse, self.mentions(structure, parse))


def spans_in(structure: Structure, roles: Sequence[str]) -> list[Span]:
    """The one span of each role."""
    if structure.has_marks:
        raise InputError("this text has marks, and the mapping reads spans; put `marks` before it in `map`")
    spans = structure.given_spans()
    for role in roles:
        if (count := sum(span.role == role for span in spans)) != 1:
            found = (
                f"{count} spans have the role {quoted(role)}"
                if count
                else f"no span has the role {quoted(role)}"
            )
            raise InputError(f"{found}; {_remedy(role, count, len(spans), len(roles))}")
    return [span for role in roles for span in spans if span.role == role]


def _remedy(role: str, count: int, spans: int, roles: int) -> str:
    remedy = "keep one" if count else "give one in `spans`"
    if not count and role in PAIR:
        remedy = f"mark its words, as in <{role}>these words</{role}>, or {remedy}"
    return remedy + (", or classify each pair of spans with --all-pairs" if spans > 1 and roles > 1 else "")


def roles_read(kernel: Spec) -> list[str]:
    """Those that its mappings need of an input."""
    mappings = (part for part in kernel.walk() if isinstance(part, SpanMapping))
    return list(dict.fromkeys(role for mapping in mappings for role in mapping.roles))


def reads_marks(kernel: Spec) -> bool:
    return any(isinstance(part, MarksMapping) for part in kernel.walk())


def note_unread_spans(kernel: Spec, inputs: Sequence[Structure]) -> None:
    parts = (part for structure in inputs for part in structure.parts(Structure))
    if any(part.given_spans() or part.has_marks for part in parts) and not any(
        # A user's own class may read anything.
        isinstance(spec, MarksMapping | SpanMapping) or not type(spec).__module__.startswith("hdag_core.")
        for spec in kernel.walk()
    ):
        note(UNREAD)


def usual_roles(inputs: Sequence[Structure]) -> tuple[str, ...]:
    """Of e1 and e2, those that most of the inputs have, as spans or as marks."""
    counts: Counter[str] = Counter()
    for structure in inputs:
        with suppress(InputError):  # in a set without marks, a stray <e1> is text
            counts.update({span.role for span in structure.without_marks().given_spans() if span.role})
    return tuple(role for role in PAIR if 2 * counts[role] > len(inputs))
