"""The commands' flags, made from the options that the library declares."""

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, is_typeddict

import orjson
from typer import Context, Option

from hdag_core.errors import InputError, quoted
from hdag_core.formats.examples import DataFileError, described
from hdag_core.formats.source import decoded
from hdag_core.kernels.base import KERNELS, Kernel, kernel_from_spec, presets
from hdag_core.learning.labels import ClassWeight, Label
from hdag_core.learning.options import ClusterOptions, Costs
from hdag_core.options import Declared, declared
from service.cli.terminal import note


def _class_weight(given: str) -> ClassWeight:
    if given == "balanced":
        return "balanced"
    try:
        if given.lstrip().startswith("{"):
            return dict(orjson.loads(given))
        pairs = (pair.rsplit("=", 1) for pair in given.split(","))
        return {label.strip(): float(weight) for label, weight in pairs}
    except ValueError:
        raise InputError(
            f"--class-weight is {quoted(given)}; give balanced, or weights as in spam=5,other=1"
        ) from None


def _costs(given: Sequence[str]) -> list[float]:
    try:
        return [float(value) for values in given for value in values.split(",")]
    except ValueError:
        raise InputError(f"-C is {quoted(','.join(given))}; give numbers, as in 10 or 0.1,1,10") from None


def _pair(given: str) -> tuple[str, ...]:
    names = tuple(name.strip() for name in given.split(","))
    if len(names) != 2 or not all(names):
        raise InputError(f"--pair-columns is {quoted(given)}; give two names, as in question,answer")
    return names


def _names(given: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in given.split(",") if name.strip())


# The types that a command line cannot spell: what is typed instead, and how that is read.
_TYPED: dict[Any, tuple[Any, Callable[[Any], Any]]] = {
    ClassWeight: (str | None, _class_weight),
    Costs: (list[str] | None, _costs),
    tuple[str, str] | None: (str | None, _pair),
    tuple[str, ...] | None: (str | None, _names),
    str | tuple[str, ...] | None: (list[str] | None, tuple),
    float | str | None: (str | None, str),
    Label | None: (str | None, str),
}


def flag(group: type, name: str) -> Any:
    """The annotation that makes a parameter the flag for one of a group's options."""
    field = declared(group)[name].with_choices()
    option, (kind, _) = field.option, _TYPED.get(field.plain, (field.plain, None))
    shown = f"  [default: {option.default:g}]" if field.plain in _TYPED and option.default else ""
    names = option.flags or [f"--{name.replace('_', '-')}"]
    return Annotated[kind, Option(*names, help=option.help + shown, metavar=option.metavar, min=option.least)]


def _value(field: Declared, typed: Any) -> Any:
    if typed is None:
        return field.option.default
    return _TYPED[field.plain][1](typed) if field.plain in _TYPED else typed


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Replace each parameter whose type is a group of options by the flags that fill it."""
    written = inspect.signature(command).parameters.values()
    groups = {
        p.name: p.annotation for p in written if is_typeddict(p.annotation) or is_dataclass(p.annotation)
    }

    fields = {name for group in groups.values() for name in declared(group)}

    @functools.wraps(command)
    def filled(context: Context, **arguments: Any) -> None:
        for name in arguments:  # so that `_value` can tell a default from the same value, typed
            if name in fields and getattr(context.get_parameter_source(name), "name", "") == "DEFAULT":
                arguments[name] = None
        for parameter, group in groups.items():
            values = {name: _value(field, arguments.pop(name)) for name, field in declared(group).items()}
            arguments[parameter] = group(**values)
        command(**arguments)

    parameters = [p for p in written if p.name not in groups] + [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None if field.plain in _TYPED else field.option.default,
            annotation=flag(group, name),
        )
        for group in groups.values()
        for name, field in declared(group).items()
    ]
    parameters.insert(
        0, inspect.Parameter("context", inspect.Parameter.POSITIONAL_OR_KEYWORD, annotation=Context)
    )
    filled.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    filled.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return filled


KernelOption = Annotated[
    str,
    Option("--kernel", "-k", metavar="KERNEL", help="A type's or a preset's name, JSON, or a file of JSON."),
]
MinSizeOption = Annotated[int, Option(min=1, metavar="N", help="List no features of fewer than N nodes.")]
if TYPE_CHECKING:
    WorkersOption = int | None
else:
    WorkersOption = flag(ClusterOptions, "workers")


def parse_kernel(given: str) -> Kernel:
    """The kernel of a --kernel option. A known name is never taken for a file."""
    kernel = _kernel(given)
    for remark in kernel.all_notes():
        note(remark)
    return kernel


def _kernel(given: str) -> Kernel:
    source, spec = "--kernel", given.strip()
    try:
        if spec.startswith(("{", '"')):
            return kernel_from_spec(orjson.loads(spec))
        if spec not in KERNELS.classes and spec not in presets() and _names_a_file(given):
            source = given
            return kernel_from_spec(orjson.loads(decoded(Path(given).read_bytes())))
        return kernel_from_spec(spec)
    except orjson.JSONDecodeError as error:
        fault = f"""not JSON ({error.msg}); a kernel looks like '{{"type": "hdag", "max_size": 2}}'"""
        raise DataFileError(fault, error.lineno, error.colno, source) from None
    except InputError as error:
        raise DataFileError(described(error), file=source) from None


def _names_a_file(given: str) -> bool:
    return "/" in given or given.endswith(".json") or Path(given[:200]).is_file()
