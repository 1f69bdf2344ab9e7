"""Options that are declared once, and read by Python's functions, the HTTP bodies and the commands.

A group of options is a TypedDict or a dataclass, each of whose fields is `Annotated[type, Option(...)]`.
"""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, wraps
from typing import Annotated, Any, Literal, ParamSpec, TypeVar, get_args, get_type_hints

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Option:
    help: str
    default: Any = None  # a dataclass has its own
    metavar: str | None = None
    flags: tuple[str, ...] = ()  # by default its name with dashes
    least: int | None = None
    choices: Callable[[], Iterable[str]] | None = None
    served: bool = True  # whether an HTTP body may set it; the operator sets the others


@dataclass(frozen=True)
class Declared:
    option: Option
    checked: Any  # its type, with Pydantic's constraints
    plain: Any  # and without

    def with_choices(self) -> "Declared":
        """With the choices that there are by now as its type."""
        if self.option.choices is None:
            return self
        choices = Literal[tuple(self.option.choices())]  # type: ignore[valid-type]
        return replace(self, checked=choices, plain=choices)


@cache
def declared(group: type) -> dict[str, Declared]:
    plain, found = get_type_hints(group), {}
    for name, hint in get_type_hints(group, include_extras=True).items():
        kind, *constraints, option = get_args(hint)
        checked = Annotated[kind, *constraints] if constraints else kind
        found[name] = Declared(
            replace(option, default=getattr(group, name, option.default)), checked, plain[name]
        )
    return found


def defaults(group: type) -> dict[str, Any]:
    return {name: field.option.default for name, field in declared(group).items()}


def takes(group: type) -> Callable[[Callable[Parameters, Result]], Callable[Parameters, Result]]:
    """For a function with `**options`: they are the group's, in its signature and with their defaults."""

    def decorate(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
        written, filled = inspect.signature(function), defaults(group)
        keyword = inspect.Parameter.KEYWORD_ONLY
        options = [
            inspect.Parameter(name, keyword, default=filled[name], annotation=field.plain)
            for name, field in declared(group).items()
        ]
        signature = written.replace(parameters=[*list(written.parameters.values())[:-1], *options])

        @wraps(function)
        def with_defaults(*arguments: Any, **keywords: Any) -> Result:
            for name in keywords.keys() - signature.parameters.keys():
                raise TypeError(f"{function.__name__}() got an unexpected keyword argument {name!r}")
            return function(*arguments, **(filled | keywords))

        with_defaults.__signature__ = signature  # type: ignore[attr-defined]
        return with_defaults

    return decorate
