"""From a resource's name to where it is.

Kernels and models hold names alone, and anyone may send those to a server. So a name is never used as a path
or imported, and nothing is downloaded: only the environment, which the operator sets, says where things are.
"""

import os
import threading
from collections.abc import Callable, Hashable
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, Generic, TypeVar

from pydantic import Field, TypeAdapter, ValidationError
from xxhash import xxh3_64

from hdag_core.errors import ResourceError, install_advice

# Plain enough to go into a message's install command as it is.
ResourceName = Annotated[str, Field(strict=True, max_length=100, pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$")]

EXTRAS = {"text": "spacy", "embeddings": "onnxruntime 'tokenizers<1' huggingface-hub"}

_NAMED = TypeAdapter(dict[ResourceName, str])


def configured(variable: str) -> dict[str, str]:
    """The names in an environment variable, each with its package, file or folder."""
    try:
        return _NAMED.validate_json(os.environ.get(variable) or "{}")
    except ValidationError:
        raise ResourceError(
            f"{variable} must be a JSON object from a name (letters, digits and _.-) to its place, as in "
            f"""{variable}='{{"mine": "/models/mine"}}'"""
        ) from None


def optional_module(name: str, extra: str) -> Any:
    try:
        return import_module(name)
    except ImportError as error:
        remedy = install_advice(f"pip install {EXTRAS[extra]}")
        raise ResourceError(f"{name} cannot be imported ({error}); {remedy}") from None


def fingerprint(*files: Path) -> str:
    """The version of a resource that states none."""
    digest = xxh3_64()
    for path in files:
        with path.open("rb") as file:
            while block := file.read(1 << 22):
                digest.update(block)
    return digest.hexdigest()


Resource = TypeVar("Resource")


class Loaded(Generic[Resource]):
    """Keeps what has been loaded. Threads wait for one load, and a failure is not kept."""

    def __init__(self) -> None:
        self._resources: dict[Hashable, Resource] = {}
        self._lock = threading.Lock()

    def get(self, key: Hashable, load: Callable[[], Resource]) -> Resource:
        resource = self._resources.get(key)
        if resource is None:
            with self._lock:
                resource = self._resources.get(key)
                if resource is None:
                    resource = self._resources[key] = load()
        return resource

    def forget(self, key: Hashable) -> None:
        self._resources.pop(key, None)
