"""Small examples through every kernel, so that no request has to wait for the compiler.

`python -m service.warm_up` fills Numba's cache ahead of time, as the Docker image does.
"""

from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from hdag_core import Collection, InputError, Kernel, explain, kernel_from_spec
from hdag_core.engine.batch import matrix
from hdag_core.kernels.base import KERNELS
from hdag_core.structures.base import Structure
from hdag_core.structures.inputs import parse_inputs

ENOUGH_TO_SHARE_WORK = 48  # with fewer inputs, an engine takes its pair-by-pair route

_SHAPES: list[list[Any]] = [
    [
        {"tree": f"(S (N w{i}) (VP (V v{i % 3}) (NP (D a) (N w{i % 5}))))"}
        for i in range(ENOUGH_TO_SHARE_WORK)
    ],
    [{"tokens": ["a", f"w{i}", "b", f"v{i % 3}"]} for i in range(ENOUGH_TO_SHARE_WORK)],
    [{"vector": {"a": 1, f"w{i}": 2}} for i in range(ENOUGH_TO_SHARE_WORK)],
]
_WORTH_MERGING = [{"tokens": [[f"w{i}", f"v{i}"] for i in range(20)]}] * ENOUGH_TO_SHARE_WORK


def warm_up() -> None:
    built_in = [name for name, kind in KERNELS.classes.items() if kind.__module__.startswith("hdag_core.")]
    for name in built_in:
        for inputs in _SHAPES:
            with suppress(InputError):  # the kernel needs options, or reads another shape
                _exercise(name, inputs)
                break
    _exercise("hdag", _WORTH_MERGING)
    for weight in (1, 0.5):  # whole weights are listed, and others are not
        _exercise({"type": "wl", "assignment": True}, [{"tokens": [{"a": weight}, "b"]}, {"tokens": ["a"]}])
    _exercise("shortest-path", [{"tokens": ["a", "b"] * 200}] * 2)  # large enough to be estimated
    _spread(kernel_from_spec("hdag"), parse_inputs(_SHAPES[1])[0])
    with (
        suppress(OSError),
        TemporaryDirectory() as folder,
        Collection.create(Path(folder, "c")) as collection,
    ):
        collection.add(_SHAPES[1])
        collection.search(_SHAPES[1][:1])
        collection.duplicates(0.9)


def _spread(kernel: Kernel, structure: Structure) -> None:
    """As for the shares of a model that is a table of weights. Training one here would start a process."""
    named = kernel.named_features(structure, kernel.encode([structure]))
    assert named and named.spread
    named.spread(named.features.weights)


def _exercise(spec: Any, inputs: list[Any]) -> None:
    kernel, structures = kernel_from_spec(spec), parse_inputs(inputs)
    kernel(*structures[:2])
    explain(structures[0], structures[1], kernel, shares=True)
    many, one = kernel.read(structures), kernel.read(structures[:1])
    matrix(many, many)
    matrix(one, many)
    many.scorer(np.ones((many.size, 2)))(one)


if __name__ == "__main__":
    warm_up()
