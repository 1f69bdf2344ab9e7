import math

import pytest

from hdag_core import InputError, evidence, explain, read_examples, strongest_features, train
from tests.support.outside import ROOT

MOLECULES = read_examples(ROOT / "examples/molecules.jsonl")
ACETIC, PROPANOIC = MOLECULES[0].input, MOLECULES[1].input
KERNELS = {
    "wl": {"type": "wl", "decay": 0.5},
    "assignment": {"type": "wl", "assignment": True},
    "shortest-path": "shortest-path",
}


@pytest.mark.parametrize("kernel", KERNELS.values(), ids=KERNELS)
def test_the_named_features_make_up_the_value_and_the_score(kernel):
    why = explain(ACETIC, MOLECULES[3].input, kernel, top=1000)
    assert why.value > 0 and why.rest == pytest.approx(0, abs=1e-12)
    assert len({feature.feature for feature in why.features}) == len(why.features) > 3
    model = train([e.input for e in MOLECULES], [e.label for e in MOLECULES], kernel)
    [found] = evidence(model, [PROPANOIC], top=1000)
    parts = [feature.contribution for feature in found.supporting + found.opposing]
    assert math.fsum(parts) + found.bias == pytest.approx(found.score) and len(parts) > 3


def test_a_wl_feature_is_named_as_its_neighbourhood_with_its_nodes():
    [feature] = explain(ACETIC, PROPANOIC, {"type": "wl", "depth": 1}, min_size=4).features
    assert feature.feature == "C(-double- O, -single- C, -single- O) @1"
    assert feature.nodes == {"a": ["0", "1", "2", "3"], "b": ["1", "2", "3", "4"]}


def test_a_shortest_path_is_named_by_its_ends_and_length():
    [feature] = explain("a b c", "a d c", "shortest-path").features
    assert (feature.feature, feature.nodes["a"]) == ("a -2-> c", ["0", "2"])


@pytest.mark.parametrize("kernel", ["hdag", "sequence", "wl", "sst", "ptk"])
def test_min_size_leaves_out_the_small_features_and_changes_no_figure(kernel):
    a = {"tree": "(S (N a) (V b) (N c))"} if kernel in ("sst", "ptk") else "a b c d"
    every, large = explain(a, a, kernel, top=1000), explain(a, a, kernel, top=1000, min_size=3)
    kept = {(feature.feature, feature.contribution) for feature in large.features}
    assert set() < kept < {(feature.feature, feature.contribution) for feature in every.features}
    assert all(len(feature.nodes["a"]) >= 3 for feature in large.features)
    assert large.value == every.value == pytest.approx(large.rest + sum(part for _, part in kept))


def test_min_size_holds_for_a_models_features():
    model = train([e.input for e in MOLECULES], [e.label for e in MOLECULES], "wl")
    assert strongest_features(model, 1, min_size=3)["ester"][0].feature == "O(-single- C, -single- C) @1"
    assert all(len(f.nodes["input"]) >= 4 for f in evidence(model, [PROPANOIC], min_size=4)[0].supporting)
    with pytest.raises(InputError, match="min_size"):
        evidence(model, [PROPANOIC], min_size=0)


def test_a_nodes_data_is_handed_back():
    graph = {"nodes": [{"id": 1, "attributes": ["x"], "data": {"line": 7}}, {"id": 2, "data": "unused"}]}
    assert explain(graph, "x").features[0].data == {"a": {"1": {"line": 7}}}
