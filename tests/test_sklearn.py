import pickle

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.utils.estimator_checks import parametrize_with_checks

from hdag_core import HDAGKernel, InputError, LinearKernel, train
from hdag_core.formats.reading import read_examples
from hdag_core.sklearn import FeatureVectorizer, KernelClassifier, KernelRegressor, KernelTransformer
from tests.support.outside import ROOT

EXAMPLES = read_examples(ROOT / "examples/questions.csv")
TEXTS, LABELS = [example.input.text for example in EXAMPLES], [example.label for example in EXAMPLES]
POINTS = np.random.default_rng(0).normal(size=(40, 3))
RBF = {"type": "rbf", "gamma": 0.5}


@pytest.mark.parametrize(
    "X",
    [
        TEXTS,
        np.array(TEXTS),
        np.array(TEXTS, object)[:, None],
        [e.input for e in EXAMPLES],
        [{"text": t} for t in TEXTS],
    ],
    ids=["list", "array", "column", "structures", "json"],
)
def test_the_classifier_is_the_librarys_model(X):
    fitted = KernelClassifier(C=2).fit(X, LABELS)
    np.testing.assert_allclose(fitted.decision_function(X), train(TEXTS, LABELS, C=2).scores(TEXTS))
    assert fitted.predict(X).tolist() == LABELS
    assert cross_val_score(KernelClassifier(), X, LABELS, cv=2, error_score="raise").mean() > 0.6


@pytest.mark.parametrize("kind", [bool, float, int])
def test_two_classes_agree_with_scikit_learns_machine(kind):
    y = (POINTS[:, 0] * POINTS[:, 1] > 0).astype(kind)
    weights = {kind(1): 3}
    ours = KernelClassifier(RBF, C=1, class_weight=weights).fit(POINTS, y)
    theirs = SVC(gamma=0.5, class_weight=weights).fit(POINTS, y)
    np.testing.assert_allclose(ours.decision_function(POINTS), theirs.decision_function(POINTS), atol=5e-3)
    assert ours.predict(POINTS).dtype == y.dtype


@pytest.mark.parametrize("form", [np.asarray, csr_array, np.ndarray.tolist])
def test_the_regressor_agrees_with_scikit_learns_machine(form):
    y = POINTS[:, 0] ** 2
    ours = KernelRegressor(RBF, C=1).fit(form(POINTS), y).predict(form(POINTS))
    np.testing.assert_allclose(ours, SVR(gamma=0.5).fit(POINTS, y).predict(POINTS), atol=5e-3)


def test_the_regressor_in_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), KernelRegressor(LinearKernel(normalize=False), epsilon=0.01))
    assert cross_val_score(pipeline, POINTS, POINTS @ [1, 2, 3], cv=2).min() > 0.99


def test_the_transformer_feeds_a_precomputed_machine():
    y = np.array(LABELS) == "date"
    pipeline = make_pipeline(KernelTransformer(), SVC(kernel="precomputed", C=10)).fit(TEXTS[::2], y[::2])
    direct = KernelClassifier().fit(TEXTS[::2], y[::2])
    np.testing.assert_allclose(pipeline.decision_function(TEXTS), direct.decision_function(TEXTS), atol=5e-3)
    assert len(pipeline[0].get_feature_names_out()) == 16


def test_a_search_over_kernel_options_finds_the_one_that_sees_word_order():
    texts = [f"{first} {second} {n}" for n in range(8) for first, second in ("ab", "ba")]
    pipeline = make_pipeline(FunctionTransformer(np.char.upper), KernelClassifier())
    grid = {"kernelclassifier__kernel__max_size": np.arange(1, 3), "kernelclassifier__C": [1, 10]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(texts, [0, 1] * 8)
    assert search.best_score_ == 1
    assert search.best_estimator_[-1].model_.kernel == HDAGKernel(max_size=2)


def test_options_inside_a_combination():
    original = KernelClassifier(HDAGKernel() + LinearKernel())
    changed = clone(original).set_params(kernel__terms__0__skip=0.1, kernel__weights__1=2)
    assert changed.kernel == HDAGKernel(skip=0.1) + 2 * LinearKernel()
    assert original.get_params()["kernel__weights"] == [1, 1]
    assert KernelClassifier().set_params(kernel__gamma=3, kernel="rbf").kernel.gamma == 3
    for name in ("kernel__terms__2__skip", "kernel__size", "kernel__normalize__x"):
        with pytest.raises(InputError, match="the kernel has no"):
            original.set_params(**{name: 1})


def test_probabilities_are_there_only_when_asked_for():
    assert not hasattr(KernelClassifier(), "predict_proba")
    fitted = KernelClassifier(probabilities=True).fit(TEXTS, LABELS)
    probabilities = fitted.predict_proba(TEXTS)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert fitted.classes_[probabilities.argmax(axis=1)].tolist() == LABELS


def test_a_used_estimator_can_go_to_another_process():
    fitted = KernelClassifier().fit(TEXTS, LABELS)
    scores = fitted.decision_function(TEXTS)
    np.testing.assert_allclose(pickle.loads(pickle.dumps(fitted)).decision_function(TEXTS), scores)


def test_use_before_fit():
    for use in (KernelClassifier().predict, KernelRegressor().predict, KernelTransformer().transform):
        with pytest.raises(NotFittedError):
            use(TEXTS)


@parametrize_with_checks(
    [
        # The checks train on numbers, so they need kernels that read vectors.
        KernelClassifier("rbf"),
        KernelClassifier("rbf", probabilities=True),
        KernelRegressor("rbf"),
        KernelTransformer("rbf"),
        FeatureVectorizer("linear"),
    ]
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_only_a_dense_matrix_must_keep_its_width():
    y = POINTS[:, 0]
    with pytest.raises(InputError, match="expecting 3 features"):
        KernelRegressor(RBF).fit(POINTS, y).predict(POINTS[:, :2])
    fitted = KernelRegressor(RBF).fit(csr_array(POINTS), y)
    narrow, padded = csr_array(POINTS[:, :2]), csr_array(POINTS * [1, 1, 0])
    np.testing.assert_allclose(fitted.predict(narrow), fitted.predict(padded))
    assert fitted.n_features_in_ == 3
    assert not hasattr(fitted.set_params(kernel="bag").fit(TEXTS, range(len(TEXTS))), "n_features_in_")


def test_a_fit_that_failed_leaves_it_unfitted():
    estimator = KernelClassifier()
    with pytest.raises(InputError, match="vector"):
        estimator.fit(POINTS, [0, 1] * 20)
    with pytest.raises(NotFittedError):
        estimator.predict(POINTS)
