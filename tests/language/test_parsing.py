"""Raw text through the real pipeline."""

import sys
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import orjson
import pytest

from hdag_core import (
    InputError,
    LimitError,
    Model,
    ModelFileError,
    ResourceError,
    Text,
    kernel_from_spec,
    train,
)
from hdag_core.language import pipelines
from hdag_core.language.analysis import analyse
from hdag_core.language.resources import available
from hdag_core.language.versions import ResourceVersionWarning, changed_resources
from hdag_core.mappings.base import MAPPINGS
from hdag_core.runtime import running
from hdag_core.structures.inputs import parse_input, parse_inputs
from tests.support.language import LABELS, TEXTS, anchors_of, conllu, needs_english  # noqa: F401

pytestmark = pytest.mark.usefixtures("english")


@pytest.fixture
def parsed_texts(monkeypatch):
    """The batches that reach the real pipeline."""
    batches, parse = [], pipelines.Pipeline.parse

    def watched(self, texts, first):
        batches.append(list(texts))
        return parse(self, texts, first)

    monkeypatch.setattr(pipelines.Pipeline, "parse", watched)
    return batches


def test_a_parse_has_every_layer():
    (parse,) = analyse([Text(text="The old dogs lived in New York. They barked.")])
    assert parse.lemmas[:4] == ["the", "old", "dog", "live"]
    assert (parse.tags[2], parse.pos[2], parse.relations[2], parse.heads[2]) == ("NNS", "NOUN", "nsubj", 3)
    assert parse.entities == [(5, 7, "GPE")]
    assert parse.chunks == [(0, 3, 2), (5, 7, 6), (8, 9, 8)]
    assert parse.sentences == [0, 8]


def test_white_space_and_unicode_form_change_nothing():
    clean = "Zoë opened a café. She sold tea."
    typed = unicodedata.normalize("NFD", "  Zoë\topened  a\u00a0café.\r\nShe sold tea. \n")
    inputs = [
        parse_input({"text": text, "links": [{"source": text.index("She"), "target": text.index("Zo")}]})
        for text in (clean, typed)
    ]
    graphs = MAPPINGS.build("dependency-dag").apply(inputs)
    assert graphs[0] == graphs[1]
    assert ("0", "5", 1.0) in graphs[1].weighted_edges()
    text, spans = anchors_of(graphs[1])
    assert " ".join(text[start:end] for start, end in spans.values()) == "Zoë opened a café . She sold tea ."


@pytest.mark.parametrize("offset", [1, 3, 99])
def test_a_link_must_lead_to_a_word(offset):
    with pytest.raises(InputError, match=f"/links/0/target: no word is at character {offset}"):
        parse_input({"text": "a b", "links": [{"source": 0, "target": offset}]})


@pytest.mark.parametrize("mapping", ["hdag", "dependency-dag", "tokens", "grct", "lct", "loct"])
def test_odd_texts_are_mapped(mapping):
    texts = ["", " \n", "(", ") :: (", "\x00", "👩‍👩‍👧 <b>", "\u0301", "x" * 500]
    assert kernel_from_spec({"type": "hdag", "map": mapping}).diag(texts) == pytest.approx([0, 0] + [1] * 6)


def test_english_generalises_through_wordnet():
    model = train(TEXTS, LABELS, "english")
    found = model.classify(["Which cat sleeps most?", "Which poet sleeps most?"])
    assert [prediction.label for prediction in found] == ["animal", "person"]
    assert set(model.training["resources"]) == {"spacy", "pipeline:en_core_web_sm", "wordnet"}


def test_text_is_parsed_once_however_many_terms_read_it(parsed_texts, tmp_path):
    terms = ["english", {"type": "hdag", "map": "grct"}, {"type": "hdag", "map": ["tokens", "tfidf"]}]
    model = train(TEXTS * 2, LABELS * 2, {"type": "sum", "terms": terms})
    assert parsed_texts == [TEXTS]
    model.save(tmp_path / "model")
    scores = Model.load(tmp_path / "model").scores(["A new text"])
    assert parsed_texts == [TEXTS, ["A new text"]]
    np.testing.assert_allclose(scores, model.scores(["A new text"]))


def test_threads_share_a_pipeline():
    texts = [f"Thread {number} sent {number * 7} letters to Oslo." for number in range(24)]
    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(lambda text: analyse([Text(text=text)])[0], texts))
    assert together == analyse(parse_inputs(texts))


def test_parsing_can_be_refused_and_stopped(parsed_texts, monkeypatch):
    def refuse(cost):
        raise LimitError(cost.step)

    def stop(step, done, total):
        if done:
            raise TimeoutError

    with running(admit=refuse), pytest.raises(LimitError, match="parsing"):
        analyse(parse_inputs(TEXTS))
    assert not parsed_texts
    monkeypatch.setattr(pipelines, "BATCH_CHARACTERS", 50)
    with running(watch=stop), pytest.raises(TimeoutError):
        analyse(parse_inputs(TEXTS))
    assert parsed_texts == [TEXTS[:2]]


@pytest.mark.parametrize(
    "run", ["=" * 20_000, "!" * 300, "\N{GRINNING FACE}" * 5000, "(a" * 900, "a'" * 9000, "x" * 3000], ids=len
)
def test_a_long_run_of_marks_is_one_word(run):
    [parse] = analyse([Text(text=f"It isn't {run} here!!!")])
    assert parse.words == ["It", "is", "n't", run, "here", "!", "!", "!"]


def test_workers_parse_as_this_process_does(monkeypatch):
    monkeypatch.setattr(pipelines, "BATCH_CHARACTERS", 100)
    here = analyse(parse_inputs(TEXTS))
    monkeypatch.setattr(pipelines, "PARSED_HERE", 0)
    monkeypatch.delattr(pipelines.Pipeline, "parse")
    assert analyse(parse_inputs(TEXTS)) == here


def test_a_text_past_the_pipelines_limit_is_named():
    with pytest.raises(LimitError, match=r"/2: the text has 1,000,001 characters"):
        analyse(parse_inputs(["a", "a", "b" * 1_000_001]))


def test_a_pipeline_that_has_met_many_strings_starts_afresh(monkeypatch):
    monkeypatch.setattr(pipelines, "MOST_STRINGS", 0)
    analyse([Text(text="Zzqv wrote to Xxkj.")])
    monkeypatch.undo()
    steps = []
    with running(admit=lambda cost: steps.append(cost.step)):
        assert analyse([Text(text="Dogs bark")])[0].words == ["Dogs", "bark"]
    assert steps == ["parsing", "loading the pipeline"]


@pytest.mark.parametrize(
    "damage",
    [
        {"heads": [1, 0, 1]},
        {"heads": [1, 9, -1]},
        {"heads": [1, -2, -1]},
        {"lemmas": ["a"]},
        {"tags": [1, 2, 3]},
        {"ends": [3, 8, 99]},
        {"starts": [0, 8, 9]},
        {"sentences": []},
        {"sentences": [0, 3]},
        {"entities": [[0, 2, "A"], [1, 3, "B"]]},
        {"chunks": [[0, 2, 2]]},
        {"links": [[0, 99, "x"]]},
    ],
)
def test_a_damaged_analysis_is_refused(damage):
    source, whole, damaged = (Text(text="Old dogs bark") for _ in range(3))
    (parse,) = analyse([source])
    ((resource, stored),) = orjson.loads(orjson.dumps(source.analyses)).items()
    whole.analyses[resource], damaged.analyses[resource] = stored, stored | damage
    assert analyse([whole]) == [parse]
    with pytest.raises(ModelFileError, match="stored analysis of a text is damaged"):
        analyse([damaged])


def test_other_versions_than_in_training_are_told(tmp_path):
    model = train(TEXTS, LABELS, "english")
    assert changed_resources(model.kernel, model.training["resources"]) == []
    older = model.training["resources"] | {"pipeline:en_core_web_sm": "2.0.0"}
    replace(model, training={**model.training, "resources": older}).save(tmp_path / "model")
    with pytest.warns(ResourceVersionWarning, match=r"trained with pipeline:en_core_web_sm '2\.0\.0'"):
        Model.load(tmp_path / "model")


def through(pipeline):
    return kernel_from_spec({"type": "hdag", "map": {"type": "hdag", "pipeline": pipeline}})


@pytest.mark.parametrize("name", ["xx_no_such_model", "this"])
def test_a_missing_pipeline_gives_its_install_command_and_imports_nothing(name):
    with pytest.raises(ResourceError, match=f"run: python -m spacy download {name}$"):
        through(name)("a", "b")
    assert name not in sys.modules
    assert through(name)({"conllu": conllu("a/X/0/root")}, {"conllu": conllu("a/X/0/root")}) == pytest.approx(
        1
    )


def test_only_the_environment_can_name_a_folder(tmp_path, monkeypatch):
    import spacy

    spacy.blank("de", meta={"version": "1.2.3"}).to_disk(tmp_path / "mine")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="/map/pipeline"):
        through(str(tmp_path / "mine"))
    with pytest.raises(ResourceError, match="'mine' is not installed"):
        through("mine")("a", "b")
    monkeypatch.setenv("HDAG_PIPELINES", orjson.dumps({"mine": str(tmp_path / "mine")}).decode())
    assert through("mine")("Guten Tag", "guten tag") == pytest.approx(1)
    assert through("mine").map[0].resources()["pipeline:mine"] == "1.2.3"
    assert "mine" in available()["pipelines"]
    with pytest.raises(InputError, match="choose a pipeline with a parser"):
        MAPPINGS.build({"type": "grct", "pipeline": "mine"}).apply([Text(text="Guten Tag")])
    monkeypatch.setenv("HDAG_PIPELINES", "mine=/somewhere")
    with pytest.raises(ResourceError, match="HDAG_PIPELINES must be a JSON object"):
        through("mine")("a", "b")
