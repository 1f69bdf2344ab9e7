"""The model file: a ZIP archive of JSON and raw little-endian numbers. docs/models.md describes it."""

import zipfile
import zlib
from typing import IO, Any, Literal

import numpy as np
import orjson
from pydantic import BaseModel, ConfigDict, StrictInt, ValidationError

from hdag_core.engine.features import Features
from hdag_core.errors import InputError, ModelFileError, faults, quoted
from hdag_core.kernels.base import AnyKernel
from hdag_core.learning.calibration import Calibration
from hdag_core.learning.model import Model, term_count
from hdag_core.learning.problem import Task
from hdag_core.runtime import announce
from hdag_core.structures.base import Number, String, Structure
from hdag_core.structures.inputs import inside, parse_input
from hdag_core.structures.tokens import Text

FORMAT_VERSION = 1
MEMORY_PER_BYTE = 12  # of JSON, once it is validated


class Header(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    format: Literal["hdag-model"] = "hdag-model"
    version: int = FORMAT_VERSION
    kernel: AnyKernel
    task: Task
    classes: tuple[String, ...] | tuple[StrictInt, ...]
    bias: tuple[Number, ...]
    listed_terms: tuple[StrictInt, ...] = ()
    calibration: Calibration | None = None
    training: dict[str, Any]


def write_model(model: Model, file: IO[bytes]) -> None:
    header = Header.model_validate(
        {
            name: getattr(model, name)
            for name in ("kernel", "task", "classes", "listed_terms", "calibration", "training")
        }
        | {"bias": model.bias.tolist()}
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
    if any(analyses := [text.analyses for text in _texts(structure)]):
        line["analyses"] = analyses
    return orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY)


def _texts(structure: Structure) -> list[Text]:
    return [part for part in inside(structure) if isinstance(part, Text)]


def read_model(file: IO[bytes]) -> Model:
    try:
        with zipfile.ZipFile(file) as archive:
            size = sum(
                m.file_size * (MEMORY_PER_BYTE if "json" in m.filename else 3) for m in archive.infolist()
            )
            announce("opening the model", 3e-9 * size, size)
            return _read(archive)
    except ModelFileError:
        raise
    except ValidationError as error:
        raise _damaged(faults(error)[0]) from None
    except InputError as error:
        raise error if error.__class__ is not InputError else _damaged(error) from None
    except zipfile.BadZipFile as error:
        raise _damaged(
            "it is no ZIP archive, or is cut short" if "not a zip" in str(error) else error
        ) from None
    except (
        KeyError,
        TypeError,
        ValueError,
        EOFError,
        OSError,
        RuntimeError,
        OverflowError,
        zlib.error,
    ) as error:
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


def _read(archive: zipfile.ZipFile) -> Model:
    document = orjson.loads(_member(archive, "model.json"))
    if document["version"] != FORMAT_VERSION:
        raise ModelFileError(
            f"the model file has format version {quoted(document['version'])}, and this hdag reads up to "
            f"{FORMAT_VERSION}; upgrade hdag"
        )
    header = Header.model_validate(document)
    classes = len(set(header.classes))
    if not (
        classes == len(header.classes) == len(header.bias) > 1
        if header.task == "classification"
        else (classes, len(header.bias)) == (0, 1)
    ):
        raise ValueError("its task, classes and bias do not agree")
    if header.calibration and (len(header.calibration.offsets) != classes or not classes):
        raise ValueError("its calibration and classes do not agree")
    has_weights, terms = "weights/keys.u8" in archive.namelist(), header.listed_terms
    some = list(terms) == sorted(set(terms)) and set(terms) < set(range(term_count(header.kernel)))
    if terms and not (has_weights and some):
        raise ValueError("its listed terms, kernel and weights do not agree")
    support, labels = [], []
    for line in map(orjson.loads, _member(archive, "support.jsonl").splitlines()):
        support.append(parse_input(line["input"]))
        labels.append(line["label"])
        for text, analyses in zip(_texts(support[-1]), line.get("analyses", ()), strict=False):
            text.analyses.update(analyses)
    if not (set(labels) <= {None} or all(isinstance(label, str | int | float) for label in labels)):
        raise ValueError("only some support inputs have a label")
    return Model(
        kernel=header.kernel,
        task=header.task,
        classes=header.classes,
        bias=np.array(header.bias),
        support=tuple(support),
        coefficients=_numbers(archive, "coefficients.f8").reshape(len(support), len(header.bias)),
        weights=_weights(archive, len(header.bias)) if has_weights else None,
        listed_terms=terms,
        calibration=header.calibration,
        support_labels=() if None in labels else tuple(labels),
        training=header.training,
    )


def _weights(archive: zipfile.ZipFile, outputs: int) -> Features:
    offsets, keys, values = (
        _numbers(archive, f"weights/{name}") for name in ("offsets.i8", "keys.u8", "values.f8")
    )
    # Compiled code trusts these.
    in_order = len(offsets) == outputs + 1 and offsets[0] == 0 and (offsets[1:] >= offsets[:-1]).all()
    if not (in_order and offsets[-1] == len(keys) == len(values)):
        raise ValueError("the parts of its weight table do not agree")
    return Features(offsets, keys, values)
