"""The libraries of the extras `graphs` and `tables`, which are imported only when an input needs them."""

from importlib import import_module
from typing import Any

from hdag_core.errors import ResourceError, install_advice


def library(name: str, extra: str = "graphs") -> Any:
    try:
        return import_module(name)
    except ImportError as error:
        package = name.partition(".")[0].replace("_", "-")
        remedy = install_advice(f"pip install {package}")
        raise ResourceError(
            f"{name} cannot be imported ({error}); {remedy}. hdag's extra `{extra}` has all such libraries"
        ) from None
