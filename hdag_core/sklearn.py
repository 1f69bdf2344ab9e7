"""Estimators for scikit-learn's Pipeline, GridSearchCV and cross_val_score.

X is a list, a one-dimensional array or a single column of inputs, or a matrix whose rows are vectors.
A kernel's options are parameters too: `kernel__max_size`, or `kernel__terms__0__decay` inside a sum.
"""

from collections import abc
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from hdag_core.engine.arrays import Floats
from hdag_core.errors import InputError, located, quoted
from hdag_core.explaining.columns import Columns
from hdag_core.kernels.base import KernelLike, kernel_from_spec
from hdag_core.learning.labels import ClassWeight
from hdag_core.learning.options import Method, TrainingOptions
from hdag_core.learning.training import train
from hdag_core.options import defaults
from hdag_core.runtime import with_workers
from hdag_core.structures.base import Structure, nfc
from hdag_core.structures.inputs import parse_inputs

__all__ = ["FeatureVectorizer", "KernelClassifier", "KernelRegressor", "KernelTransformer"]

_DEFAULTS = defaults(TrainingOptions)


class _WithKernel(BaseEstimator):  # type: ignore[misc]
    kernel: KernelLike

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params: dict[str, Any] = super().get_params(deep)
        if deep:
            with suppress(InputError):  # scikit-learn reports a wrong parameter in `fit`
                options = kernel_from_spec(self.kernel).model_dump(mode="json", exclude={"type"})
                params |= {f"kernel__{name}": value for name, value in options.items()}
        return params

    def set_params(self, **params: Any) -> Self:
        options = {name: params.pop(name) for name in list(params) if name.startswith("kernel__")}
        super().set_params(**params)
        if options:
            spec = kernel_from_spec(self.kernel).model_dump(mode="json")
            for name, value in options.items():
                _set_option(
                    spec, name, value.tolist() if isinstance(value, np.generic | np.ndarray) else value
                )
            with located("kernel"):
                self.kernel = kernel_from_spec(spec)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # Not `one_d_array`, by which scikit-learn means one of numbers.
        tags.input_tags.string = tags.input_tags.dict = tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        """A `fit` that failed may have set `n_features_in_` or `classes_`."""
        return any(hasattr(self, name) for name in ("model_", "kernel_", "columns_"))

    def _training_inputs(self, X: Any) -> list[Structure]:
        """Sets `n_features_in_` if X is a matrix."""
        X = _as_array(X)
        if hasattr(self, "n_features_in_"):
            delattr(self, "n_features_in_")
        if (width := _width(X)) is not None:
            if hasattr(X, "shape") and 0 in X.shape:
                lacking = "feature" if X.shape[0] else "sample"
                raise InputError(f"X has 0 {lacking}(s) (shape={X.shape}) while a minimum of 1 is required.")
            self.n_features_in_ = width
        return _inputs(X)

    def _new_inputs(self, X: Any) -> list[Structure]:
        check_is_fitted(self)
        X = _as_array(X)
        # A sparse row is named features, of which any may be new or missing.
        width, expected = None if issparse(X) else _width(X), getattr(self, "n_features_in_", None)
        if width and expected and width != expected:
            name = type(self).__name__
            raise InputError(f"X has {width} features, but {name} is expecting {expected} features as input")
        return _inputs(X)


@dataclass(eq=False, repr=False, kw_only=True)
class _Trained(_WithKernel):
    kernel: KernelLike = field(default=None, kw_only=False)
    C: float = float(_DEFAULTS["C"])  # scikit-learn asks for a plain number, so `auto` keeps it
    method: Method = _DEFAULTS["method"]
    memory: float | str | None = _DEFAULTS["memory"]
    workers: int | None = _DEFAULTS["workers"]


@dataclass(eq=False, repr=False, kw_only=True)
class KernelClassifier(ClassifierMixin, _Trained):  # type: ignore[misc]
    """A one-vs-rest support vector machine. After `fit`, `model_` is its Model, ready to save and serve."""

    class_weight: ClassWeight = _DEFAULTS["class_weight"]
    probabilities: bool = _DEFAULTS["probabilities"]

    def fit(self, X: Any, y: Any) -> Self:
        inputs, y = self._training_inputs(X), column_or_1d(y, warn=True)
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        if len(self.classes_) == 1:
            raise InputError("y has only one class; give examples of at least two classes", ("labels",))
        weights = self.class_weight
        if isinstance(weights, abc.Mapping):  # a fold can lack a rare class
            present = set(self.classes_.tolist())
            weights = {_plain(label): weight for label, weight in weights.items() if label in present}
        labels = [_plain(label) for label in y.tolist()]
        options: dict[str, Any] = {**self.get_params(deep=False), "class_weight": weights}
        self.model_ = train(inputs, labels, **options)
        return self

    def predict(self, X: Any) -> np.ndarray:
        best = self._scores(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def decision_function(self, X: Any) -> Floats:
        """A column for each of `classes_` or, with two classes, the second one's values."""
        scores = self._scores(X)
        return scores[:, 1] if len(self.classes_) == 2 else scores

    @available_if(lambda self: self.probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        inputs = self._new_inputs(X)
        with with_workers(self.workers):
            rows = [list((p.probabilities or {}).values()) for p in self.model_.classify(inputs)]
        return np.array(rows).reshape(len(rows), len(self.model_.classes))[:, self._columns()]

    def _scores(self, X: Any) -> Floats:
        inputs = self._new_inputs(X)
        with with_workers(self.workers):
            return self.model_.scores(inputs)[:, self._columns()]

    def _columns(self) -> list[int]:
        """Where each of `classes_` is among the model's, which are sorted by their normal Unicode form."""
        keys = [nfc(str(label)) for label in self.model_.classes]
        return [keys.index(nfc(str(_plain(label)))) for label in self.classes_.tolist()]


@dataclass(eq=False, repr=False, kw_only=True)
class KernelRegressor(RegressorMixin, _Trained):  # type: ignore[misc]
    """Support vector regression, which ignores errors up to `epsilon`. After `fit`, `model_` is its Model."""

    epsilon: float = float(_DEFAULTS["epsilon"])

    def fit(self, X: Any, y: Any) -> Self:
        inputs, targets = self._training_inputs(X), column_or_1d(y, warn=True).tolist()
        self.model_ = train(inputs, targets, task="regression", **self.get_params(deep=False))
        return self

    def predict(self, X: Any) -> Floats:
        inputs = self._new_inputs(X)
        with with_workers(self.workers):
            return self.model_.predict(inputs)


class KernelTransformer(TransformerMixin, _WithKernel):  # type: ignore[misc]
    """Each input's kernel values with the inputs of `fit`, for an estimator with `kernel="precomputed"`."""

    def __init__(self, kernel: KernelLike = None, *, workers: int | None = None) -> None:
        self.kernel = kernel
        self.workers = workers

    def fit(self, X: Any, y: Any = None) -> Self:
        self.inputs_ = self._training_inputs(X)
        with with_workers(self.workers):
            self.kernel_ = kernel_from_spec(self.kernel).fit(self.inputs_)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        return self.fit(X).kernel_.gram(self.inputs_, workers=self.workers)  # only one triangle is computed

    def transform(self, X: Any) -> Floats:
        inputs = self._new_inputs(X)
        return self.kernel_.gram(inputs, self.inputs_, workers=self.workers)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return np.array([f"kernel{index}" for index in range(len(self.inputs_))], dtype=object)


class FeatureVectorizer(TransformerMixin, _WithKernel):  # type: ignore[misc]
    """A kernel's features as a sparse matrix X, for which X @ X.T is the Gram matrix.

    The columns are the features that `fit` saw. With `n_features`, features are hashed into that many columns
    instead, so a column means the same for any inputs, and two features may share one.
    """

    def __init__(self, kernel: KernelLike = None, *, n_features: int | None = None) -> None:
        self.kernel = kernel
        self.n_features = n_features

    def fit(self, X: Any, y: Any = None) -> Self:
        self._fit(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> csr_array:
        return self._matrix(self._fit(X))  # the same inputs, so that text is analysed once

    def transform(self, X: Any) -> csr_array:
        return self._matrix(self._new_inputs(X))

    def _fit(self, X: Any) -> list[Structure]:
        inputs = self._training_inputs(X)
        self.columns_ = Columns.of(kernel_from_spec(self.kernel), inputs, self.n_features)
        return inputs

    def _matrix(self, inputs: list[Structure]) -> csr_array:
        with located("inputs"):
            return self.columns_.matrix(inputs)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return np.array(self.columns_.names(), dtype=object)


def _set_option(spec: dict[str, Any], name: str, value: Any) -> None:
    """Follow the steps of `kernel__terms__0__decay` into a kernel's JSON form."""
    holder: Any = None
    key: Any = None
    part: Any = spec
    for step in name.split("__")[1:]:
        known = [str(index) for index in range(len(part))] if isinstance(part, list) else part
        if not isinstance(known, list | dict) or step not in known:
            choices = f"; choose from: {', '.join(known)}" if isinstance(known, list | dict) else ""
            raise InputError(f"in {quoted(name)}, the kernel has no {quoted(step)}{choices}")
        holder, key = part, int(step) if isinstance(part, list) else step
        part = holder[key]
    holder[key] = value


def _plain(label: Any) -> Any:
    """A model's classes are strings or integers; scikit-learn's may also be True or 1.0."""
    return label if isinstance(label, str) else int(label)


def _as_array(X: Any) -> Any:
    """Whatever stands for an array, such as a data frame. The messages have scikit-learn's usual words."""
    if not issparse(X) and not hasattr(X, "__array__"):
        return X
    array: Any = X if issparse(X) else np.asarray(X)
    if array.dtype.kind == "c":
        raise InputError("Complex data not supported; give real numbers")
    if array.dtype.kind in "biuf" and array.ndim == 1 and array.shape[0]:
        raise InputError(
            "X is a single row or column of numbers. Reshape your data to a row for each example"
        )
    if array.dtype.kind == "f" and array.ndim == 2:
        finite = np.isfinite(array.tocsr().data if issparse(array) else array)
        if not finite.all():
            place = () if issparse(array) else np.argwhere(~finite)[0, :1].tolist()
            raise InputError("X holds NaN or infinity; give finite numbers", ("inputs", *place))
    return array


def _width(X: Any) -> int | None:
    """How many columns of numbers X has. None if it holds other inputs."""
    if isinstance(X, list | tuple):
        return len(X[0]) if X and isinstance(X[0], list | tuple) else None
    is_matrix = getattr(X, "ndim", 0) == 2 and (X.dtype.kind in "biuf" or X.shape[1] > 1)
    return X.shape[1] if is_matrix else None


def _inputs(X: Any) -> list[Structure]:
    if issparse(X):
        rows = csr_array(X, dtype=np.float64, copy=True)
        rows.sum_duplicates()
        names, values = rows.indices.astype(str).tolist(), rows.data.tolist()
        X = [{"vector": dict(zip(names[a:b], values[a:b], strict=True))} for a, b in pairwise(rows.indptr)]
    elif isinstance(X, np.ndarray):
        if X.ndim == 2 and X.dtype.kind in "biuf":
            X = X.astype(np.float64)
        elif X.ndim == 2 and X.shape[1] == 1:
            X = X[:, 0]
        X = X.tolist()
    if isinstance(X, list | tuple):
        X = [{"vector": row} if isinstance(row, list | tuple) else row for row in X]
    with located("inputs"):
        return parse_inputs(X)
