"""Rasa's training data, in YAML and in its older JSON. Each example's label is its intent."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from hdag_core.errors import HDAGError, quoted
from hdag_core.formats.examples import DataFileError, Example, Found, ReadOptions, input_at, tried
from hdag_core.runtime import announce, keep_going, note

# [two](size), [two]{"entity": "size"} and [two][{...}, {...}] are each the word two.
_ENTITY = re.compile(r"\[([^\[\]]+)\](?:\([^()]+\)|\{[^{}]*\}|\[\s*\{[^\[\]]*\])")


def read_rasa(text: str, _options: ReadOptions) -> Iterator[Found]:
    sections, unread = _members(_composed(text)), Counter[str]()
    if "nlu" not in sections:
        raise DataFileError("this is YAML without Rasa's section `nlu`; convert it to CSV or JSON Lines")
    unread.update(name for name in sections if name not in ("nlu", "version"))
    seen: set[int] = set()
    for entry in _items(sections["nlu"]):
        keep_going("reading")
        members = _members(entry)
        if "intent" not in members:
            unread.update(list(members)[:1])
        elif "examples" not in members or id(members["examples"]) in seen:
            yield DataFileError("this intent has no `examples` of its own; add them", _line(entry))
        else:
            seen.add(id(members["examples"]))
            yield from _examples(members["examples"], _scalar(members["intent"]))
    if unread:
        note(f"only intents are read, and not: {', '.join(quoted(name, 30) for name in list(unread)[:10])}")


def rasa_records(record: Any) -> list[Any] | None:
    """The examples of a file in Rasa's JSON, as records of ours. None if it is other JSON."""
    data = record.get("rasa_nlu_data") if isinstance(record, dict) else None
    if not (isinstance(data, dict) and isinstance(examples := data.get("common_examples"), list)):
        return None
    return [
        {"text": one.get("text"), "label": one.get("intent")} if isinstance(one, dict) else one
        for one in examples
    ]


def _composed(text: str) -> Any:
    """Nodes, which know their lines, and in which the intent `yes` is still a string."""
    import yaml

    announce("reading the file", 3e-6 * len(text), 100.0 * len(text))

    class Loader(yaml.BaseLoader):
        def compose_node(self, parent: Any, index: Any) -> Any:
            keep_going("reading")
            return super().compose_node(parent, index)

    try:
        return yaml.compose(text, Loader)
    except RecursionError:
        raise DataFileError("the YAML is nested too deeply; use a flatter layout") from None
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        if isinstance(error, HDAGError):
            raise
        mark = getattr(error, "problem_mark", None)
        cause = quoted(getattr(error, "problem", None) or str(error), 200)
        raise DataFileError(
            f"not YAML ({cause})", *((mark.line + 1, mark.column + 1) if mark else ())
        ) from None


def _examples(listed: Any, intent: str) -> Iterator[Found]:
    if listed.id == "sequence":  # the form in which each may have metadata
        for item in listed.value:
            yield tried(_example, _scalar(_members(item).get("text", item)), intent, _line(item))
        return
    if listed.id != "scalar" or listed.style != "|":
        raise DataFileError(
            "expected `examples: |`, and under it lines that start with a dash", _line(listed)
        )
    for number, line in enumerate(listed.value.split("\n"), _line(listed) + 1):
        if line.lstrip().startswith("-"):
            yield tried(_example, line.lstrip()[1:], intent, number)
        elif line.strip() and not line.lstrip().startswith("#"):
            yield DataFileError(
                "an example starts with a dash; add one, or join it to the line above", number
            )


def _example(written: str, intent: str, line: int) -> Example:
    if not (text := _ENTITY.sub(r"\1", written).strip()):
        raise DataFileError("this example is empty; remove it", line)
    return Example(input_at(text, line), intent, line=line)


def _line(node: Any) -> int:
    return int(node.start_mark.line + 1)


def _members(node: Any) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for key, value in node.value if node and node.id == "mapping" else ():
        if members.setdefault(_scalar(key), value) is not value:
            raise DataFileError(f"the key {quoted(key.value)} comes twice; keep one", _line(key))
    return members


def _items(node: Any) -> list[Any]:
    if node.id != "sequence" or any(item.id != "mapping" for item in node.value):
        raise DataFileError("expected a list of entries such as `- intent: greet`", _line(node))
    return list(node.value)


def _scalar(node: Any) -> str:
    if node.id != "scalar":
        raise DataFileError("expected a text here", _line(node))
    return str(node.value)
