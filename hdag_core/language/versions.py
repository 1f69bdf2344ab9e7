"""Telling when a model or a collection meets other language resources than it was made with."""

import warnings
from collections import abc

from hdag_core.errors import quoted
from hdag_core.specs import Spec


class ResourceVersionWarning(UserWarning):
    """New text is analysed by another version than the training text was, which can cost accuracy."""


def changed_resources(kernel: Spec, recorded: object, made: str = "the model was trained") -> list[str]:
    """A sentence for each resource whose installed version is not the recorded one."""
    if not isinstance(recorded, abc.Mapping):
        return []
    installed = kernel.all_resources()
    return [
        f"{made} with {name} {quoted(recorded[name])}, and {quoted(version)} is installed; "
        "scores may shift, so install that version or make it again"
        for name, version in installed.items()
        if recorded.get(name, version) != version
    ]


def warn_of_changes(kernel: Spec, recorded: object, made: str = "the model was trained") -> None:
    for change in changed_resources(kernel, recorded, made):
        warnings.warn(change, ResourceVersionWarning, stacklevel=3)
