"""A user's own JSON, which is kept beside an item or a node, and handed back."""

import math

import numpy as np
import orjson

from hdag_core.errors import InputError, located

DEEPEST_DATA = 64


def data_json(data: object) -> bytes:
    try:
        content = orjson.dumps(data, option=orjson.OPT_SERIALIZE_NUMPY)
    except orjson.JSONEncodeError as error:
        raise InputError(f"this cannot be stored as JSON ({error})") from None
    if b"null" in content or len(content) > DEEPEST_DATA:
        _check_values(data, DEEPEST_DATA)
    return content


def _check_values(value: object, depth: int) -> None:
    """Refuse what JSON would turn into null, and what is too deep to go into a reply."""
    if not depth:
        raise InputError(f"data is nested more than {DEEPEST_DATA} deep; flatten it")
    if isinstance(value, float | np.floating) and not math.isfinite(value):
        raise InputError(f"{value} is no JSON number; give null, or leave it out")
    parts = enumerate(value) if isinstance(value, list | tuple | np.ndarray) else ()
    for step, part in value.items() if isinstance(value, dict) else parts:
        if not isinstance(part, str | int):
            with located(step):
                _check_values(part, depth - 1)
