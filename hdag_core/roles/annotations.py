"""Whole propositions from a file in the PropBank layout."""

from collections.abc import Callable
from pathlib import Path

from hdag_core.errors import InputError
from hdag_core.formats.examples import DataFileError, described
from hdag_core.formats.json_lines import json_records
from hdag_core.formats.propbank import Annotation, annotations, is_propbank
from hdag_core.formats.reading import usable
from hdag_core.formats.source import decoded

OnInvalid = Callable[[list[DataFileError]], None] | None


def read_annotations(
    source: Path | bytes,
    name: str = "",
    *,
    encoding: str = "utf-8",
    with_roles: bool = True,
    on_invalid: OnInvalid = None,
) -> list[Annotation]:
    """Each predicate. What cannot be used raises an error or, with `on_invalid`, is given to it.

    Without `with_roles` only the trees and predicates matter.
    """
    name = name or str(source if isinstance(source, Path) else "")
    try:
        records = list(
            json_records(decoded(source.read_bytes() if isinstance(source, Path) else source, encoding))
        )
    except DataFileError as error:
        raise error.in_file(name) from None
    read: list[Annotation] = []
    counted: list[object] = []  # the arguments, or else the predicates, with the faults among them
    for line, record in records:
        try:
            found = _annotations(record, line, with_roles)
        except InputError as error:
            counted.append(
                error if isinstance(error, DataFileError) else DataFileError(described(error), line)
            )
            continue
        read += found
        for annotation in found:
            faults = [DataFileError(described(fault), line) for fault in annotation.unusable]
            counted += (
                [*annotation.proposition.proposition.arguments, *faults] if with_roles else [annotation]
            )
    usable(counted, name, on_invalid)
    return read


def _annotations(record: object, line: int, with_roles: bool) -> list[Annotation]:
    if isinstance(record, DataFileError):
        raise record
    if not is_propbank(record):
        example = '{"tree": "(S (N Paul) (V talks))", "props": [{"predicate": 1, "args": [[0, 1, "A0"]]}]}'
        raise InputError(f"expected a sentence with its propositions, as in {example}")
    found = annotations(record, line)
    if with_roles:
        for index, annotation in enumerate(found):
            if not all(argument.role for argument in annotation.proposition.proposition.arguments):
                raise InputError(
                    "an argument has no role; write [start, end, role]", ("props", index, "args")
                )
    return found
