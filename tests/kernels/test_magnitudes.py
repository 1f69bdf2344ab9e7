"""Inputs from 1e-300 to 1e300 give the value of the definition or a LimitError, by every way to a value."""

from contextlib import suppress
from decimal import Decimal, localcontext
from fractions import Fraction

import numpy as np
import pytest

from hdag_core import Collection, LimitError, Model, explain, kernel_from_spec, train
from hdag_core.engine.batch import matrix
from hdag_core.engine.tiles import checked
from hdag_core.learning.tasks.base import Goal
from hdag_core.structures.inputs import parse_inputs

SIZES = [1e-300, 1e-200, 1e-162, 1e-155, 1e-100, 1e-45, 1e-9, 1, 1e3, 1.7e9, 1e45, 1e100, 9e153, 1e162, 1e300]
RAW = {"type": "linear", "normalize": False}
# These have no excuse: their values are in range for all finite vectors.
NEVER_REFUSED = {
    "cosine": {"type": "linear"},
    "rbf": {"type": "rbf"},
    "raw rbf": {"type": "rbf", "normalize": False, "gamma": 0.5},
    "wide rbf": {"type": "rbf", "gamma": 1e-308},
    "narrow rbf": {"type": "rbf", "gamma": 1e308},
    "sum": {"type": "sum", "terms": ["linear", "rbf"], "normalize": True},
}
KERNELS = NEVER_REFUSED | {
    "linear": RAW,
    "sigmoid": {"type": "sigmoid"},
    "flat sigmoid": {"type": "sigmoid", "scale": 1e-308, "offset": 0},
    "normalised sigmoid": {"type": "sigmoid", "offset": 0, "normalize": True},
    "light sum": {"type": "sum", "terms": [RAW], "weights": [1e-120], "normalize": True},
    "heavy sum": {"type": "sum", "terms": [RAW], "weights": [1e300], "normalize": True},
    "product": {"type": "product", "terms": [RAW, RAW], "normalize": True},
    "power": {"type": "polynomial", "of": RAW, "degree": 4, "offset": 0, "normalize": True},
}


def exact(kernel, u, v):
    """In 80 digits, with exponents that have no limit to speak of."""
    with localcontext(prec=80, Emin=-(10**9), Emax=10**9):
        value = raw_value(kernel, u, v)
        if kernel.normalize:
            squares = raw_value(kernel, u, u) * raw_value(kernel, v, v)
            return value / squares.sqrt() if squares else Decimal(0)
        return value


def raw_value(kernel, u, v):
    def total(terms):
        fraction = sum(terms, Fraction(0))
        return Decimal(fraction.numerator) / fraction.denominator

    pairs = [(Fraction(a), Fraction(b)) for a, b in zip(u, v, strict=True)]
    match kernel.type:
        case "linear":
            return total(a * b for a, b in pairs)
        case "rbf":
            return (-min(Decimal(kernel.gamma) * total((a - b) ** 2 for a, b in pairs), Decimal(9999))).exp()
        case "sigmoid":
            x = Decimal(kernel.scale) * total(a * b for a, b in pairs) + Decimal(kernel.offset)
            return x if abs(x) < 1e-20 else Decimal(np.tanh(float(x)))
        case "sum":
            return sum(Decimal(w) * exact(k, u, v) for w, k in zip(kernel.weights, kernel.terms, strict=True))
        case "product":
            return exact(kernel.terms[0], u, v) * exact(kernel.terms[1], u, v)
        case "polynomial":
            return exact(kernel.of, u, v) ** kernel.degree


def points(size):
    """Some that are all of this size, near neighbours, an ordinary one, and zero."""
    scaled = [[size * x for x in row] for row in ([1, 2, 0], [0.9, 1, 0.5], [-1, 0, 0.1], [1, 0, 0])]
    return [*scaled, [size, 1, 0], [size + 1, 1, 0], [size, 0, 0.5], [1, 2, 0], [0, 0, 0]]


@pytest.fixture(params=["dense", "named"])
def inputs_of(request):
    def one(row):
        return row if request.param == "dense" else {n: x for n, x in zip("abc", row, strict=True) if x != 0}

    return lambda rows: [{"vector": one(row)} for row in rows]


def cases(name):
    """The kernel, some points, their exact matrix, and the errors that may come instead of it."""
    kernel = kernel_from_spec(KERNELS[name])
    for size in SIZES:
        rows = points(size)
        expected = np.array([[float(exact(kernel, u, v)) for v in rows] for u in rows])
        may_refuse = name not in NEVER_REFUSED and not 1e-9 <= size <= 1e3
        yield kernel, rows, expected, (LimitError,) if may_refuse else ()


def assert_close(found, expected, kernel):
    assert np.isfinite(found).all()
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-15 if kernel.normalize else 1e-300)


@pytest.mark.parametrize("name", KERNELS)
def test_matrices_pairs_and_scorers(name, inputs_of):
    for kernel, rows, expected, errors in cases(name):
        inputs = inputs_of(rows)
        with suppress(*errors):
            assert_close(kernel.gram(inputs), expected, kernel)
        with suppress(*errors):  # enough columns for the dense block
            assert_close(kernel.gram(inputs, inputs * 4), np.tile(expected, 4), kernel)
        with suppress(*errors):
            assert_close(kernel.diag(inputs), expected.diagonal(), kernel)
        with suppress(*errors), np.errstate(all="ignore"):
            scorer = kernel.read(parse_inputs(inputs)).scorer(np.eye(len(rows)))
            assert_close(checked(scorer(kernel.read(parse_inputs(inputs)))), expected, kernel)
        for a, b in [(0, 1), (0, 7), (7, 2), (4, 5), (4, 6), (2, 3), (0, 8)]:
            with suppress(*errors):
                assert_close(kernel(inputs[a], inputs[b]), expected[a, b], kernel)
            with suppress(*errors):
                assert_close(explain(inputs[a], inputs[b], kernel).value, expected[a, b], kernel)


@pytest.mark.parametrize(
    ("name", "method"),
    [(name, method) for name in ("cosine", "rbf", "linear") for method in ("matrix", "nystrom")]
    + [("cosine", "linear"), ("sum", "mixed")],
)
def test_stored_models(name, method, inputs_of, tmp_path):
    for kernel, rows, expected, errors in cases(name):
        inputs, labels = inputs_of(rows), [0, 1] * 4 + [0]
        if name == "linear" and 1 < rows[0][0] < 1e45:  # the solver's time is no matter here
            continue
        with suppress(*errors):
            train(inputs, labels, kernel, method=method).save(tmp_path / "model")
            scores = Model.load(tmp_path / "model").scores(inputs)
            solution = Goal.of(labels).solve(expected)
            tolerance = 0.01 if method == "matrix" else 0.5  # liblinear's bias is not quite free
            np.testing.assert_allclose(scores, solution.scores(expected), atol=tolerance)


@pytest.mark.parametrize("name", ["cosine", "linear", "rbf", "sum", "sigmoid", "light sum"])
def test_collections(name, inputs_of, tmp_path):
    for number, (kernel, rows, expected, errors) in enumerate(cases(name)):
        inputs = inputs_of(rows)
        with suppress(*errors), Collection.create(tmp_path / str(number), kernel) as collection:
            collection.add(inputs, range(len(rows)))
            found = np.zeros(expected.shape)
            for row, hits in zip(found, collection.search(inputs, top_k=len(rows)), strict=True):
                row[[hit.id for hit in hits]] = [hit.value for hit in hits]
            assert_close(found, np.maximum(expected, 0), kernel)
            least = 0.3 * float(expected[0, 0]) or 0.3
            pairs = {(pair.a, pair.b) for pair in collection.duplicates(min_value=max(least, 1e-300))}
            assert pairs == set(zip(*np.nonzero(np.triu(expected, 1) >= max(least, 1e-300)), strict=True))


def test_a_sum_that_overflows_midway_is_not_squashed():
    u, v = ({"vector": row} for row in ([1e154] * 5, [1e154, 1e154, -1e154, -1e154, -1e154]))
    with pytest.raises(LimitError, match="overflows"):
        kernel_from_spec("sigmoid")(u, v)


def test_a_raw_matrix_is_normalised_afterwards():
    """As the service does it, to give both values."""
    a, b = (kernel_from_spec("linear").read_one({"vector": row}, "a") for row in ([1e-162, 2e-162], [1, 2]))
    values = matrix(a.raw, b.raw)
    assert values[0, 0] == pytest.approx(5e-162, rel=1e-12, abs=0)
    a.scale(values, b)
    assert values[0, 0] == 1


def tokens(weight, words):
    return {"tokens": [{word: weight} for word in words]}


@pytest.mark.parametrize("size", SIZES)
def test_a_bags_cosine_does_not_depend_on_its_size(size):
    assert kernel_from_spec("bag")(tokens(size, "abb"), tokens(1, "bc")) == pytest.approx(0.4**0.5, rel=1e-12)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("kind", ["bag", "hdag", "sequence"])
def test_weighted_attributes(kind, size):
    options = {} if kind == "bag" else {"max_size": 1}
    if kind == "sequence":
        options |= {"penalty": "span", "decay": min(size, 1)}
    else:
        options["attribute_weights"] = dict.fromkeys("abc", size)
    with suppress(*() if 1e-45 <= size <= 1e45 else [LimitError]):
        value = kernel_from_spec({"type": kind, **options})(tokens(size, "abb"), tokens(size, "bc"))
        assert value == pytest.approx(0.4**0.5, rel=1e-12)


@pytest.mark.parametrize("decay", [5e-324, 1e-320, 1e-300, 1e-200, 1e-161, 1e-100, 1e-20])
@pytest.mark.parametrize(("kind", "value"), [("st", 2), ("sst", 2), ("ptk", 5), ("dependency", 4)])
def test_a_tiny_decay_leaves_only_the_smallest_fragments(kind, value, decay):
    a, b = {"tree": "(S (A a) (B b))"}, {"tree": "(S (A a) (B b) (C c))"}
    squares = {"st": 2 * 3, "sst": 3 * 4, "ptk": 5 * 7, "dependency": 4 * 6}[kind]
    kernel = kernel_from_spec({"type": kind, "decay": decay} | ({"mu": 1e-20} if kind == "ptk" else {}))
    with suppress(*() if decay >= 1e-100 else [LimitError]):
        assert kernel(a, b) == pytest.approx(value / squares**0.5, rel=1e-9)
