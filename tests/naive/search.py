"""What a search and a list of duplicates must be, given the whole matrix."""

from itertools import combinations, pairwise

import pytest

CLOSE = 1e-9


def assert_best(hits, values, top_k, least=None):
    """`values` is by id, in the order of adding. One within rounding of 0 or of `least` may go either way."""
    noise, least = 1e-13 * max(map(abs, values.values()), default=0), least or 0
    ranked = sorted(values.values(), reverse=True)[:top_k]
    sure = [
        value for value in ranked if value > least * (1 + CLOSE) + (noise if min(values.values()) < 0 else 0)
    ]
    assert len(sure) <= len(hits) == len({hit.id for hit in hits}) <= top_k
    for hit, value in zip(hits, ranked, strict=False):
        assert hit.value > 0 and hit.value >= least * (1 - CLOSE)
        assert [value, values[hit.id]] == pytest.approx([hit.value] * 2, rel=CLOSE, abs=noise)
    place = {id: at for at, id in enumerate(values)}
    assert all((-a.value, place[a.id]) < (-b.value, place[b.id]) for a, b in pairwise(hits))


def assert_pairs(pairs, ids, gram, least):
    found = {(pair.a, pair.b): pair.value for pair in pairs}
    cells = gram.tolist()
    expected = {
        (ids[a], ids[b]): cells[a][b]
        for a, b in combinations(range(len(ids)), 2)
        if cells[a][b] >= least * (1 - 1e-12)
    }
    assert found == pytest.approx(expected, rel=CLOSE, abs=0) and len(found) == len(pairs)
    assert all(a.value >= b.value for a, b in pairwise(pairs))
    groups = [{id} for id in ids]
    for a, b in found:
        met = [group for group in groups if a in group or b in group]
        groups = [group for group in groups if group not in met] + [set().union(*met)]
    assert sorted(map(sorted, pairs.groups)) == sorted(sorted(group) for group in groups if len(group) > 1)
