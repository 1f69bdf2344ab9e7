"""Inputs that differ only in how they were typed or tagged, and stored models that knew no better."""

import io
import json
import zipfile

import numpy as np
import pytest

from hdag_core import HDAGKernel, evidence, explain, kernel_from_spec, train
from hdag_core.errors import quoted
from hdag_core.learning.model import read_model
from hdag_core.learning.model_file import write_model
from hdag_core.structures.inputs import parse_input
from tests.support.language import conllu, needs_english  # noqa: F401

TYPED, CURLY = 'I don\'t "know"', "I don’t “know”"


@pytest.mark.parametrize("kernel", ["hdag", "sequence", "bag", "wl", {"type": "linear", "map": "characters"}])
def test_typed_and_typographic_quotes_are_alike(kernel):
    assert kernel_from_spec(kernel)(TYPED, CURLY) == pytest.approx(1)


def test_they_are_parsed_alike_and_keep_their_places(english):
    why = explain(TYPED, CURLY, "english")
    assert why.value == pytest.approx(explain(TYPED, TYPED, "english").value)
    assert why.terms[0].texts == {"a": TYPED, "b": CURLY}


def as_format_1(model, old="", new=""):
    saved, changed = io.BytesIO(), io.BytesIO()
    write_model(model, saved)
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(changed, "w") as target:
        for name in source.namelist():
            content = source.read(name)
            if name == "model.json":
                content = json.dumps(json.loads(content) | {"version": 1})
            target.writestr(
                name, content.replace(old.encode(), new.encode()) if name == "support.jsonl" else content
            )
    return read_model(changed)


def test_a_model_of_format_1_keeps_its_reading():
    model = train([CURLY, "I do"], ["no", "yes"])
    np.testing.assert_allclose(*model.scores([TYPED, CURLY]))
    old = as_format_1(model)
    typed, curly = old.scores([TYPED, CURLY])
    assert typed[0] < curly[0] - 0.1
    assert evidence(old, [TYPED])[0].score == pytest.approx(typed.max())
    saved = io.BytesIO()
    write_model(old, saved)
    np.testing.assert_array_equal(read_model(saved).scores([TYPED])[0], typed)


def test_a_stored_tree_with_an_empty_label_still_opens():
    model = train([{"tree": "(S (Q (N a)) (V b))"}, {"tree": "(S (V c))"}], ["x", "y"], "sst")
    old = as_format_1(model, "(Q (N", "( (N")
    assert "" in old.support[0].labels and old.classify([{"tree": "(S (V c))"}])[0].label == "y"


def test_conllu_is_its_words_to_the_default_kernel():
    parsed = {"conllu": conllu("Dogs/NOUN/2/nsubj bark/VERB/0/root")}
    assert HDAGKernel()(parsed, "dogs bark") == pytest.approx(1)


def test_only_the_whole_key_takes_the_space_away():
    def text(misc):
        return parse_input({"conllu": conllu(f"a/X/0/root/{misc} b/X/1/dep")}).given_parse().text.strip()

    assert (text("CorrectSpaceAfter=No"), text("X=1|SpaceAfter=No")) == ("a b", "ab")


def test_stanzas_entities_are_read():
    def parse(key):
        return parse_input({"conllu": conllu(f"Rome/PROPN/0/root/{key}=S-GPE")}).given_parse()

    assert parse("ner").entities == parse("NER").entities != parse("other").entities


def test_a_shortened_label_keeps_its_closing_quote():
    assert quoted("x" * 500).endswith("'") and len(quoted("x" * 500)) < 100
