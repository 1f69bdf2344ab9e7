"""Features for other tools: X @ X.T is the Gram matrix, and each column has its name."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from hdag_core import InputError, explain, kernel_from_spec
from hdag_core.explaining import columns
from hdag_core.sklearn import FeatureVectorizer
from tests.support.examples import sentences
from tests.support.kernels import KERNELS, examples_for

LISTABLE = ["hdag", "hdag unlimited", "hdag on trees", "st", "sequence", "bag", "linear", "linear on names"]
LISTABLE += ["sum over a list", "pair similarity", "hdag with edge labels", "shortest-path"]
LISTABLE += ["wl", "wl on trees", "wl with assignment", "st with leaves"]


@pytest.mark.parametrize("name", KERNELS)
def test_the_products_are_the_matrix_or_the_kernel_is_refused(name, monkeypatch):
    monkeypatch.setattr(columns, "INPUTS_AT_ONCE", 4)
    inputs, vectorizer = examples_for(name, 12), FeatureVectorizer(KERNELS[name])
    if name not in LISTABLE:
        with pytest.raises(InputError, match="cannot be listed"):
            vectorizer.fit(inputs)
        return
    X, gram = vectorizer.fit_transform(inputs[:9]), kernel_from_spec(KERNELS[name]).gram(inputs)
    copy = pickle.loads(pickle.dumps(vectorizer))
    assert_allclose((copy.transform(inputs) @ X.T).toarray(), gram[:, :9], atol=1e-12)
    assert len(set(vectorizer.get_feature_names_out())) == X.shape[1]
    hashed = FeatureVectorizer(KERNELS[name], n_features=2**31 - 1).fit(inputs[:1]).transform(inputs)
    dense = np.zeros((12, len(places := np.unique(hashed.indices))))
    dense[hashed.tocoo().row, np.searchsorted(places, hashed.indices)] = hashed.data
    assert_allclose(dense @ dense.T, gram, atol=1e-12)


def test_the_names_are_those_of_explanations():
    vectorizer, texts = FeatureVectorizer(), ["who won the cup", "who lost the cup"]
    first, second = vectorizer.fit_transform(texts).toarray()
    shared = {
        name: part
        for name, part in zip(vectorizer.get_feature_names_out(), first * second, strict=True)
        if part
    }
    assert shared == pytest.approx({f.feature: f.contribution for f in explain(*texts, top=99).features})


def test_a_dense_vector_keeps_its_order_and_its_length():
    vectorizer = FeatureVectorizer({"type": "linear", "normalize": False})
    assert vectorizer.fit_transform([[0, 2, 3]]).toarray().tolist() == [[0, 2, 3]]
    assert vectorizer.get_feature_names_out().tolist() == ["linear[0]", "linear[1]", "linear[2]"]
    with pytest.raises(InputError, match=r"has 2 features.* expecting 3"):
        vectorizer.transform([[1, 2]])


def test_it_feeds_a_linear_model():
    model = make_pipeline(FeatureVectorizer({"type": "hdag", "map": "tfidf"}), LinearSVC()).fit(
        *sentences(200)
    )
    assert model.score(*sentences(100, seed=1)) > 0.8
