"""Random orders that come again."""

import numpy as np

from hdag_core.errors import InputError, quoted


def shuffler(seed: int) -> np.random.Generator:
    if not (isinstance(seed, int | np.integer) and seed >= 0):
        raise InputError(f"the seed is {quoted(seed)}; give a whole number from 0 up", ("seed",))
    return np.random.default_rng(seed)
