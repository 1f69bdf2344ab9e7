"""Self-kernels by way of the Runtime's cache."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import orjson
from xxhash import xxh3_128_hexdigest

from hdag_core.engine.arrays import Floats
from hdag_core.engine.batch import Batch
from hdag_core.runtime import current
from hdag_core.specs import Spec
from hdag_core.structures.base import Structure

# Raise it when a kernel's values are corrected, so that no old value is found again.
VALUES_VERSION = 3


def cached_self_kernels(
    kernel: Spec, encode: Callable[[Sequence[Structure]], Batch], inputs: Sequence[Structure], batch: Batch
) -> Floats:
    """`batch.diag`, with at most one read of the cache and one write. `inputs` are already mapped."""
    cache = current().cache
    if cache is None or not inputs:
        return batch.diag
    if batch.self_kernel_seconds() <= cache.lookup_seconds(len(inputs)):
        cache.set_many(zip(_keys(kernel, inputs), batch.diag.tolist(), strict=True))
        return batch.diag
    keys = list(_keys(kernel, inputs))
    values = np.array(cache.get_many(keys), np.float64)  # None becomes NaN
    missing = np.flatnonzero(~np.isfinite(values)).tolist()
    if missing:
        unknown = batch if len(missing) == len(inputs) else encode([inputs[index] for index in missing])
        values[missing] = unknown.diag
        cache.set_many([(keys[index], float(values[index])) for index in missing])
    return values


def _keys(kernel: Spec, inputs: Sequence[Structure]) -> Iterator[str]:
    """A generator, so that a cache that writes later also pays for the keys later."""
    fields = kernel.model_dump(mode="json", exclude={"normalize", "view", "lists", "map"})
    versions = [part.resources() for part in kernel.walk()]
    settings = xxh3_128_hexdigest(
        orjson.dumps([VALUES_VERSION, fields, versions], option=orjson.OPT_SORT_KEYS)
    )
    for structure in inputs:
        yield f"{settings}:{structure.digest}"
