"""Model files: round trips, the kept files of each format version, and damage."""

import io
import json
import random
import zipfile

import numpy as np
import pytest

from hdag_core import HDAGError, HDAGKernel, LimitError, Model, ModelFileError, train
from hdag_core.learning.model import read_model
from hdag_core.learning.model_file import FORMAT_VERSION, write_model
from hdag_core.runtime import running
from tests.support.examples import sentences, task_examples
from tests.support.outside import ROOT

KEPT = ROOT / "tests/data/models"
KERNEL = HDAGKernel(max_size=2)
NEW = sentences(5, seed=1)[0]


def as_bytes(model):
    file = io.BytesIO()
    write_model(model, file)
    return file.getvalue()


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


@pytest.fixture(scope="module")
def members():
    """Those of a model that has every part."""
    model = train(*sentences(12), KERNEL**2 + KERNEL, method="mixed", landmarks=4, probabilities=True)
    with zipfile.ZipFile(io.BytesIO(as_bytes(model))) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.mark.parametrize("task", ["classification", "regression", "ranking"])
@pytest.mark.parametrize("method", ["matrix", "linear", "nystrom", "mixed"])
def test_a_saved_model_is_the_same_model(tmp_path, task, method):
    texts, labels, options = task_examples(task, 30)
    kernel = KERNEL**2 + KERNEL if method == "mixed" else KERNEL
    model = train(texts, labels, kernel, method=method, probabilities=not options, **options)
    model.save(tmp_path / "model")
    loaded = Model.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.scores(NEW), model.scores(NEW))
    for name in ("kernel", "task", "classes", "support_labels", "calibration", "listed_terms", "training"):
        assert getattr(loaded, name) == getattr(model, name)
    assert as_bytes(loaded) == (tmp_path / "model").read_bytes()


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_the_kept_files_give_their_scores(version):
    """These pin the format, and the keys of features. If this fails, users' stored models are broken."""
    cases = json.loads((KEPT / f"format-{version}.json").read_text())
    methods = set()
    for name, case in cases.items():
        model = Model.load(KEPT / name)
        methods.add(model.training["method"])
        np.testing.assert_allclose(model.scores(case["inputs"]), case["scores"], atol=1e-9, err_msg=name)
        if "probabilities" in case:
            assert model.classify(case["inputs"])[0].probabilities == pytest.approx(case["probabilities"])
    assert methods >= {"matrix", "linear", "nystrom", "mixed", "screened"}


def header_with(**changes):
    return "model.json", lambda old: json.dumps({**json.loads(old), **changes})


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        (*header_with(version=FORMAT_VERSION + 1), "upgrade hdag"),
        (*header_with(version="one"), "not a usable"),
        (*header_with(format="other"), "format"),
        (*header_with(kernel="nothing"), "unknown kernel"),
        (*header_with(classes=["a", "a", "b"]), "do not agree"),
        (*header_with(bias=[0.0]), "do not agree"),
        (*header_with(task="regression"), "do not agree"),
        (*header_with(listed_terms=[0, 1]), "do not agree"),
        (*header_with(listed_terms=[7]), "do not agree"),
        (*header_with(listed_terms=[]), "do not agree"),
        (*header_with(calibration={"scale": 1, "offsets": [0]}), "do not agree"),
        ("model.json", lambda old: b"[" * 5000, "not a usable"),
        ("support.jsonl", lambda old: old.partition(b"\n")[2], "not a usable"),
        ("support.jsonl", lambda old: old.replace(b'"text"', b'"txet"'), "expected"),
        ("support.jsonl", lambda old: old.replace(b'"place"', b'"other"'), "label"),
        ("coefficients.f8", lambda old: np.float64("nan").tobytes() + old[8:], "NaN"),
        ("coefficients.f8", None, "coefficients.f8"),
        ("weights/keys.u8", lambda old: np.arange(len(old) // 8).tobytes(), "no hashes"),
        ("weights/keys.u8", lambda old: old[8:], "do not agree"),
        ("weights/offsets.i8", lambda old: old[:8] + np.int64(2**40).tobytes() + old[16:], "do not agree"),
    ],
)
def test_a_damaged_part_is_refused(members, name, change, words):
    changed = (
        {**members, name: change(members[name])}
        if change
        else {n: c for n, c in members.items() if n != name}
    )
    with pytest.raises(ModelFileError, match=words):
        read_model(io.BytesIO(zipped(changed)))


def test_a_file_cut_short_is_refused(members):
    whole = zipped(members)
    for length in range(0, len(whole), 97):
        with pytest.raises(ModelFileError, match="cut short"):
            read_model(io.BytesIO(whole[:length]))


def test_a_file_is_announced_by_its_unpacked_size():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("model.json", b" " * 10_000_000)

    def admit(cost):
        if cost.memory > 10_000_000:
            raise LimitError("too large")

    with running(admit=admit), pytest.raises(LimitError, match="too large"):
        read_model(file)


def scrambled(content, draw):
    content = bytearray(content)
    for _ in range(draw.randint(1, 3)):
        # An archive's directory is at its end.
        at = draw.choice(
            [draw.randrange(len(content)), len(content) - 1 - draw.randrange(min(400, len(content)))]
        )
        content[at : at + draw.choice([1, 1, 1, 0, 8])] = draw.randbytes(1)
    return bytes(content)


def with_an_odd_value(text, draw):
    document = holder = json.loads(text)
    while True:
        key = draw.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        if not (isinstance(holder[key], dict | list) and holder[key] and draw.random() < 0.8):
            holder[key] = draw.choice(
                [None, True, -1, 0, 3, 1e308, 2**70, "", "hdag", [], [[]], {}, {"a": 1}]
            )
            return json.dumps(document).encode()
        holder = holder[key]


def fuzzed(members, draw):
    kind, name = draw.random(), draw.choice(list(members))
    if kind < 0.3:
        return scrambled((KEPT / "mixed-1.hdag").read_bytes(), draw)
    if kind < 0.6:  # inside a sound archive, or the checksums would catch it all
        return zipped({**members, name: scrambled(members[name], draw)})
    if kind < 0.85:
        return zipped({**members, "model.json": with_an_odd_value(members["model.json"], draw)})
    first, _, rest = members["support.jsonl"].partition(b"\n")
    return zipped({**members, "support.jsonl": with_an_odd_value(first, draw) + b"\n" + rest})


def test_a_fuzzed_file_is_refused_or_works(members):
    draw, worked = random.Random(0), 0
    for _ in range(1000):
        try:
            model = read_model(io.BytesIO(fuzzed(members, draw)))
        except ModelFileError:
            continue
        try:
            predictions = model.classify(NEW[:1])
        except HDAGError:
            continue
        assert sum(predictions[0].probabilities.values() if model.calibration else [1]) == pytest.approx(1)
        read_model(io.BytesIO(as_bytes(model)))
        worked += 1
    assert 30 < worked < 500
