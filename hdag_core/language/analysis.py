"""Analysing each text once, in batches, however many mappings read it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

from xxhash import xxh3_128_hexdigest

from hdag_core.errors import InputError, ModelFileError
from hdag_core.language.disk_cache import DiskCache, cache_folder
from hdag_core.language.pipelines import ENGLISH, parse_texts, pipeline_stamp
from hdag_core.runtime import keep_going
from hdag_core.structures.base import Structure, convert_each, nfc
from hdag_core.structures.inputs import wrong_shape
from hdag_core.structures.parse import Parse
from hdag_core.structures.text import Text

Analysis = TypeVar("Analysis")


def analyse(inputs: Sequence[Structure], pipeline: str = ENGLISH, reader: str = "the mapping") -> list[Parse]:
    """The parse of each text or CoNLL-U input. An InputError's location starts with the input's index."""
    texts, given = texts_of(inputs, reader), [structure.given_parse() for structure in inputs]
    parses = analysed_once(
        {index: text for index, text in enumerate(texts) if given[index] is None},
        f"pipeline:{pipeline}",
        lambda: pipeline_stamp(pipeline),
        lambda texts: parse_texts(texts, pipeline),
        Parse.to_json,
        Parse.from_json,
    )
    return [
        _as_given(parses[index], texts[index]) if parse is None else parse
        for index, parse in enumerate(given)
    ]


def texts_of(inputs: Sequence[Structure], reader: str) -> list[Text]:
    def text_of(structure: Structure) -> Text:
        if (text := structure.as_text()) is None:
            raise wrong_shape(
                reader,
                "text and CoNLL-U",
                structure,
                "give those, or take a kernel without it, such as hdag or wl",
            )
        return text

    return convert_each(text_of, inputs)


def analysed_once(
    texts: dict[int, Text],
    resource: str,
    version: Callable[[], str],
    compute: Callable[[list[str]], Sequence[Analysis]],
    to_json: Callable[[Analysis], Any],
    from_json: Callable[[str, Any], Analysis],
    questions: dict[int, str] | None = None,
) -> dict[int, Analysis]:
    """What the resource makes of each text, by the input's index. Only new, distinct texts are computed.

    `version` is for the cache on disk, and must differ whenever the resource could answer differently. If the
    analysis depends on more than the text, `questions` says on what, in one line. `compute` and `from_json`
    then get that line in front of each text.
    """
    keys = {
        index: f"{resource}:{xxh3_128_hexdigest(questions[index].encode())}" if questions else resource
        for index in texts
    }
    waiting: dict[str, list[int]] = {}
    for index, text in texts.items():
        if (key := keys[index]) in text.decoded:
            continue
        content = (f"{questions[index]}\n" if questions else "") + nfc(text.as_read)
        if key not in text.analyses:
            waiting.setdefault(content, []).append(index)
            continue
        try:
            text.decoded[key] = from_json(content, text.analyses[key])
        except ValueError as error:
            cause = error if type(error) is ValueError else "it holds values of the wrong kind"
            message = f"the stored analysis of a text is damaged ({cause}); copy the model again, or retrain"
            raise ModelFileError(message, (index,)) from None

    def keep(content: str, result: Analysis, stored: Any) -> None:
        for index in waiting.pop(content):
            texts[index].decoded[keys[index]], texts[index].analyses[keys[index]] = result, stored

    folder = cache_folder() if waiting else None
    cache = DiskCache(folder, resource, version()) if folder else None
    for content, stored in cache.get_many(waiting).items() if cache else ():
        keep_going()
        with suppress(ValueError):  # it is then analysed again
            keep(content, from_json(content, stored), stored)
    try:
        results = compute(list(waiting)) if waiting else []
    except InputError as error:
        if error.location:
            error.location = (list(waiting.values())[int(error.location[0])][0],)
        raise
    new = dict(zip(waiting, map(to_json, results), strict=True))
    for (content, stored), result in zip(new.items(), results, strict=True):
        keep(content, result, stored)
    if cache and new:
        cache.set_many(new)
    return {index: text.decoded[keys[index]] for index, text in texts.items()}


def _as_given(parse: Parse, text: Text) -> Parse:
    """With the text's own quotes and its links."""
    if text.as_read != text.text:
        parse = replace(parse, text=nfc(text.text))
    if not text.links or not parse.words:
        return parse

    def word(offset: int) -> int:
        return parse.word_at(text.composed_offset(offset))

    return replace(
        parse, links=[(word(link.source), word(link.target), link.relation) for link in text.links]
    )
