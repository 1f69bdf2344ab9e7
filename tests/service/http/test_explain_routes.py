"""Explanations over HTTP and from the command line."""

import json

import pytest

from hdag_core import train
from service.http.explanation_schemas import EvidenceReply
from service.http.routes.explain import ExplainReply, InspectReply
from tests.support.command import hdag
from tests.support.servers import Server

pytestmark = pytest.mark.xdist_group("explain")


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("explain")) as server:
        yield server.client


def test_contributions_and_rest_add_up_to_the_kernels_value(client):
    body = {"a": "Who wrote the play?", "b": "Who saw the play?"}
    reply = ExplainReply.model_validate(client.post("/explain", json=body | {"top": 3, "draw": True}).json())
    assert len(reply.features) == 3
    total = sum(item.contribution for item in reply.features) + reply.rest
    assert total == pytest.approx(client.post("/kernel", json=body).json()["value"])
    assert [node.title for node in reply.terms[0].drawings["b"].nodes] == ["Who", "saw", "the", "play", "?"]


def test_evidence_and_bias_add_up_to_the_score(client):
    body = {"model": "demo", "inputs": ["Who wrote the play?"]}
    (plain,) = client.post("/classify", json=body).json()["predictions"]
    (prediction,) = client.post("/classify", json=body | {"explain": True}).json()["predictions"]
    why = EvidenceReply.model_validate(prediction.pop("explanation"))
    assert prediction == plain
    total = sum(item.contribution for item in why.supporting + why.against) + why.rest + why.bias
    assert total == pytest.approx(plain["scores"][plain["label"]])
    assert (why.supporting[0].feature, why.neighbors[0].label) == ("who", "person")


def test_a_models_strongest_features(client):
    reply = InspectReply.model_validate(client.post("/inspect", json={"model": "demo", "top": 1}).json())
    assert {found.label: found.features[0].feature for found in reply.classes}["place"] == "where"


def test_inspect_shows_the_kernel_and_the_features(tmp_path):
    train(["so good", "good day", "so dull", "dull day"], ["glad", "glad", "\x1b[2J", "\x1b[2J"]).save(
        tmp_path / "m"
    )
    lines = hdag("inspect", tmp_path / "m", "--top", 1).out.splitlines()
    assert lines[0].split() == ["kernel:", "HDAGKernel()"]
    assert [line.split()[-1] for line in lines[-5:] if line] == ['"\\u001b[2J"', "dull", "glad", "good"]
    assert (
        json.loads(hdag("inspect", tmp_path / "m", "--json").out)["classes"][1]["features"][0]["feature"]
        == "good"
    )
