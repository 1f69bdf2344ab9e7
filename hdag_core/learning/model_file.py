"""The model file: a ZIP archive of JSON and raw little-endian numbers. docs/models.md describes it."""

import zipfile
import zlib
from collections.abc import Sequence
from typing import IO, Any, Literal

import numpy as np
import orjson
from pydantic import BaseModel, ConfigDict, StrictInt, ValidationError

from hdag_core.engine.features.vectors import Features
from hdag_core.errors import InputError, LimitError, ModelFileError, faults, quoted
from hdag_core.kernels.base import AnyKernel
from hdag_core.kernels.combinations import term_count
from hdag_core.learning.calibration import Calibration
from hdag_core.learning.labels import is_number
from hdag_core.learning.model_data import FORMAT_VERSION, ModelData
from hdag_core.learning.tasks.base import task_named
from hdag_core.runtime import announce
from hdag_core.signatures import OPENED, seems_to_be
from hdag_core.structures.base import Number, String, Structure
from hdag_core.structures.inputs import parse_input
from hdag_core.structures.text import Text
from hdag_core.structures.tree import empty_labels_allowed

MEMORY_PER_BYTE = 12  # of JSON, once it is validated
MEMORY_PER_NUMBER_BYTE = 3
SIZE_SAMPLE = 64  # inputs
# What the ZIP, JSON and array readers raise on bytes that are not what they should be.
SIGNS_OF_DAMAGE = (
    KeyError,
    TypeError,
    ValueError,
    EOFError,
    OSError,
    RuntimeError,
    OverflowError,
    zlib.error,
)
MOST_ALIKE_KEYS = 32  # for each output; hashes never crowd this much


class Header(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    format: Literal["hdag-model"] = "hdag-model"
    version: Literal[1, 2]
    kernel: AnyKernel
    task: str
    classes: tuple[String, ...] | tuple[StrictInt, ...]
    bias: tuple[Number, ...]
    listed_terms: tuple[StrictInt, ...] = ()
    calibration: Calibration | None = None
    training: dict[str, Any]


def write_model(model: ModelData, file: IO[bytes]) -> None:
    header = Header.model_validate(
        {
            name: getattr(model, name)
            for name in ("kernel", "task", "classes", "listed_terms", "calibration", "training")
        }
        | {"version": model.format_version, "bias": model.bias.tolist()}
    )
    labels = model.support_labels or [None] * len(model.support)
    members = {
        "model.json": orjson.dumps(header.model_dump(mode="json"), option=orjson.OPT_INDENT_2),
        "support.jsonl": b"".join(map(_support_line, model.support, labels)),
        "coefficients.f8": model.coefficients.astype("<f8").tobytes(),
    }
    if model.weights is not None:
        members["weights/offsets.i8"] = model.weights.offsets.astype("<i8").tobytes()
        members["weights/keys.u8"] = model.weights.keys.astype("<u8").tobytes()
        members["weights/values.f8"] = model.weights.weights.astype("<f8").tobytes()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            # Hashes and weights do not shrink. A bare ZipInfo has a fixed date: equal models, equal files.
            method = zipfile.ZIP_STORED if name.startswith("weights/") else zipfile.ZIP_DEFLATED
            archive.writestr(zipfile.ZipInfo(name), content, method, compresslevel=1)


def _support_line(structure: Structure, label: object) -> bytes:
    line: dict[str, Any] = {"input": structure.to_json(), "label": label}
    # With these, the support texts are read as they were in training, and without the wait.
    if any(analyses := [text.analyses for text in structure.parts(Text)]):
        line["analyses"] = analyses
    return orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY)


def entries_as_large_as(support: Sequence[Structure], outputs: int) -> float:
    """The entries of a weight table that takes as much memory to open as these support inputs do."""
    sample = support[:: max(1, len(support) // SIZE_SAMPLE)]
    line = sum(len(_support_line(structure, None)) for structure in sample) / max(len(sample), 1)
    each = MEMORY_PER_BYTE * line + MEMORY_PER_NUMBER_BYTE * 8 * outputs
    return len(support) * each / (MEMORY_PER_NUMBER_BYTE * 16)


def read_model_data(file: IO[bytes]) -> ModelData:
    file.seek(0)
    if (kind := seems_to_be(file.read(200))) is not None:
        raise ModelFileError(f"this is {kind}; {OPENED}")
    try:
        with zipfile.ZipFile(file) as archive:
            if "model.json" not in (names := archive.namelist()):
                found = f"this is a ZIP archive of other files, such as {quoted(names[0] if names else '')}"
                raise ModelFileError(f"{found}; {OPENED}")
            size = sum(
                member.file_size * (MEMORY_PER_BYTE if "json" in member.filename else MEMORY_PER_NUMBER_BYTE)
                for member in archive.infolist()
            )
            announce("opening the model", 3e-9 * size, size)
            return _read(archive)
    except (ModelFileError, LimitError):
        raise
    except ValidationError as error:
        raise _damaged(faults(error)[0]) from None
    except InputError as error:
        raise _damaged(error) from None
    except zipfile.BadZipFile as error:
        raise _damaged(
            "it is no ZIP archive, or is cut short" if "not a zip" in str(error) else error
        ) from None
    except SIGNS_OF_DAMAGE as error:
        raise _damaged(str(error)[:200] or type(error).__name__) from None


def _damaged(cause: object) -> ModelFileError:
    return ModelFileError(f"not a usable hdag model file ({cause}); copy it again, or train it anew")


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    info = archive.getinfo(name)
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} is compressed by an unknown method")
    with archive.open(info) as member:
        return member.read(info.file_size + 1)  # bounded, even if the archive lies about the size


def _numbers(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    kind = name.rpartition(".")[2]
    values = np.frombuffer(_member(archive, name), "<" + kind).astype(kind)
    if not np.isfinite(values).all():
        raise ValueError(f"{name} holds NaN or infinity")
    return values


def _read(archive: zipfile.ZipFile) -> ModelData:
    header = _header(orjson.loads(_member(archive, "model.json")))
    support, labels = _support(_member(archive, "support.jsonl"), header)
    outputs, has_weights = len(header.bias), "weights/keys.u8" in archive.namelist()
    coefficients = _numbers(archive, "coefficients.f8")
    if len(coefficients) != len(support) * outputs:
        raise ValueError("its coefficients and support inputs do not agree")
    terms = header.listed_terms
    if terms:
        in_order = list(terms) == sorted(set(terms))
        agree = has_weights and in_order and set(terms) < set(range(term_count(header.kernel)))
    else:
        agree = not (has_weights and coefficients.any())
    if not agree:
        raise ValueError("its listed terms, kernel and weights do not agree")
    return ModelData(
        kernel=header.kernel,
        task=header.task,
        classes=header.classes,
        bias=np.array(header.bias),
        support=support,
        coefficients=coefficients.reshape(len(support), outputs),
        weights=_weights(archive, outputs) if has_weights else None,
        listed_terms=terms,
        calibration=header.calibration,
        support_labels=labels,
        training=header.training,
        format_version=header.version,
    )


def _header(document: Any) -> Header:
    if type(version := document["version"]) is int and version > FORMAT_VERSION:
        found = f"the model file has format version {version}"
        raise ModelFileError(f"{found}, and this hdag reads up to {FORMAT_VERSION}; upgrade hdag")
    header = Header.model_validate(document)
    if not task_named(header.task).fits(header.classes, len(header.bias), header.calibration):
        raise ValueError("its task, classes, bias and calibration do not agree")
    return header


def _support(lines: bytes, header: Header) -> tuple[tuple[Structure, ...], tuple[Any, ...]]:
    inputs, labels = [], []
    for line in map(orjson.loads, lines.splitlines()):
        with empty_labels_allowed():
            structure = parse_input(line["input"])
        inputs.append(structure.as_in_format_1() if header.version == 1 else structure)
        labels.append(line["label"])
        for text, analyses in zip(inputs[-1].parts(Text), line.get("analyses", ()), strict=False):
            text.analyses.update(analyses)
    if all(label is None for label in labels):
        return tuple(inputs), ()
    each = [one for own in labels for one in own] if task_named(header.task).has_label_lists else labels
    if not (set(each) <= set(header.classes) if header.classes else all(map(is_number, labels))):
        raise ValueError("a support input's label is none that the model can have")
    return tuple(inputs), tuple(labels)


def _weights(archive: zipfile.ZipFile, outputs: int) -> Features:
    names = ("offsets.i8", "keys.u8", "values.f8")
    offsets, keys, values = (_numbers(archive, f"weights/{name}") for name in names)
    # Compiled code trusts the offsets, and takes quadratic time over keys that are not spread as hashes are.
    in_order = len(offsets) == outputs + 1 and offsets[0] == 0 and (offsets[1:] >= offsets[:-1]).all()
    if not (in_order and offsets[-1] == len(keys) == len(values)):
        raise ValueError("the parts of its weight table do not agree")
    bits = max(1, (len(keys) // outputs).bit_length()) + 1
    for end in (keys >> np.uint64(64 - bits), keys & np.uint64((1 << bits) - 1)):
        if np.bincount(end.view(np.int64)).max(initial=0) > MOST_ALIKE_KEYS * outputs:
            raise ValueError("the keys of its weight table are no hashes")
    return Features(offsets, keys, values)
