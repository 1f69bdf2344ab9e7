"""The library's messages name the commands' flags. A reply names the request's fields instead."""

import re
from functools import cache
from typing import get_args

from hdag_core.formats.examples import Format
from hdag_core.formats.items import ItemOptions
from hdag_core.learning.tasks.base import TASKS
from hdag_core.options import declared


@cache
def _flag() -> re.Pattern[str]:
    fields = [*declared(ItemOptions), "task", "all_pairs", "skip_invalid"]
    values = [*get_args(Format), *TASKS, "root", "label", r"utf-\d+", "cp1252", r"\d+"]
    flags = "|".join(field.replace("_", "-") for field in fields)
    # What a message quotes of a user's own text is passed over.
    return re.compile(
        rf"""(?<!\w)(?:'[^'\n]*'|"[^"\n]*")|(?<!\S)--({flags})\b(?: ({"|".join(values)})(?![\w-]))?"""
    )


def with_fields(message: str) -> str:
    def field(found: re.Match[str]) -> str:
        if not found[1]:
            return found[0]
        name = found[1].replace("-", "_")
        return f'`"{name}": "{found[2]}"`' if found[2] else f"`{name}`"

    return _flag().sub(field, message) if "--" in message else message
