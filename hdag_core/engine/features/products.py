"""The exact inner products of one row of features with some others."""

import numpy as np

from hdag_core.engine.arrays import Floats, Ints, Keys, compiled

CANCELLED = 1e-13  # a sum this much smaller than its terms is rounding, and stands for 0


@compiled
def products_with(
    keys: Keys, weights: Floats, offsets: Ints, their_keys: Keys, their_weights: Floats, others: Ints
) -> Floats:
    """Of the row (keys, weights) with the rows `others` of the rest."""
    cells = 16
    while cells < 8 * len(keys):
        cells *= 2
    last, table = np.uint64(cells - 1), np.zeros(cells, np.uint32)  # places in the row, from 1
    own_keys, own_weights = np.zeros(len(keys) + 1, np.uint64), np.zeros(len(keys) + 1)
    for entry in range(len(keys)):
        cell = keys[entry] & last
        while table[cell]:
            cell = (cell + np.uint64(1)) & last
        table[cell], own_keys[entry + 1], own_weights[entry + 1] = entry + 1, keys[entry], weights[entry]
    products = np.empty(len(others))
    for index in range(len(others)):
        total = size = 0.0
        for entry in range(np.uint64(offsets[others[index]]), np.uint64(offsets[others[index] + 1])):
            key = their_keys[entry]
            cell = key & last
            while (table[cell] != 0) & (own_keys[table[cell]] != key):
                cell = (cell + np.uint64(1)) & last
            term = own_weights[table[cell]] * their_weights[entry]
            total, size = total + term, size + abs(term)
        products[index] = 0.0 if abs(total) < CANCELLED * size else total
    return products
