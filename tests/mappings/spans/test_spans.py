"""Marks, spans, and the mappings that read them."""

import unicodedata
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hdag_core import (
    Collection,
    HDAGWarning,
    InputError,
    Model,
    Text,
    evaluate,
    evaluate_gram,
    evidence,
    explain,
    gram,
    kernel_from_spec,
    read_examples,
    train,
)
from hdag_core.language import embeddings, pipelines
from hdag_core.mappings.base import MAPPINGS
from hdag_core.structures.inputs import parse_input
from tests.support.language import conllu, needs_english, needs_mini_lm  # noqa: F401
from tests.support.outside import ROOT

SPARK = "A/DET/3/det small/ADJ/3/amod spark/NOUN/4/nsubj caused/VERB/0/root the/DET/6/det fire/NOUN/4/obj"
LATER = "It/PRON/2/nsubj spread/VERB/0/root"


def parsed(*spans):
    listed = [
        {"role": f"e{number}", "start": start, "end": end, **({"type": kind[0]} if kind else {})}
        for number, (start, end, *kind) in enumerate(spans, 1)
    ]
    return parse_input({"conllu": conllu(SPARK, LATER), "spans": listed})


def mapped(name, structure, **options):
    options = options if name == "span-tree" else {"attributes": {"lemma": 1}, **options}
    return MAPPINGS.build({"type": name, **options}).apply([structure])[0]


def examples():
    found = read_examples(ROOT / "examples/relations.csv")
    return [example.input for example in found], [example.label for example in found]


class TestMarks:
    def test_they_become_spans(self):
        text = Text(text="<e2>The <e1>é</e1></e2> 😀 <e10>x</e10>").without_marks()
        assert text.text == "The é 😀 x"
        assert [(s.role, s.start, s.end) for s in text.spans] == [("e1", 4, 5), ("e2", 0, 5), ("e10", 8, 9)]

    @pytest.mark.parametrize("text", ["a < b > c", "<b>bold</b> <em>x</em> <e>", "<E1>x</E1> <e0> <e1 id=2>"])
    def test_other_text_stays_text(self, text):
        assert Text(text=text).without_marks().text == text

    @pytest.mark.parametrize(
        ("text", "cause"),
        [
            ("a <e1>b <e2>c</e2>", "<e1> at character 3 is never closed"),
            ("<e1>a <e2>b</e1> c</e2>", "</e1> at character 12 crosses <e2>"),
            ("a</e1>", "</e1> at character 2 closes nothing"),
            ("<e1> </e1><e2>a</e2>", "holds no word"),
            ("<e1>a</e1> b", "no span has the role 'e2'; mark its words"),
            ("<e1>a</e1> <e1>b</e1> <e2>c</e2>", "2 spans have the role 'e1'"),
        ],
    )
    def test_a_fault_names_its_place_and_cause(self, text, cause):
        with pytest.raises(InputError, match=cause) as caught:
            gram(
                {"type": "sequence", "map": ["marks", "span-path"]},
                [parsed(((1, 1), (1, 1)), ((1, 2), (1, 2))), text],
            )
        assert caught.value.location == ("rows", 1)

    @pytest.mark.parametrize(
        ("start", "end", "cause"), [(0, 9, "has 3 characters"), (2, 2, "starts at 2"), (1, 2, "white")]
    )
    def test_offsets_must_be_in_the_text(self, start, end, cause):
        with pytest.raises(InputError, match=cause) as caught:
            parse_input({"text": "a b", "spans": [{"start": start, "end": end}]})
        assert caught.value.location == ("spans", 0)

    def test_a_kernel_that_reads_none_says_so(self):
        for marked in "<e1>a</e1> b", {"text": "a b", "spans": [{"start": 0, "end": 1}]}:
            with pytest.warns(HDAGWarning, match="`relations`"):
                kernel_from_spec("bag")(marked, "a")
        with warnings.catch_warnings(action="error"):
            assert kernel_from_spec({"type": "bag", "map": "marks"})("<e1>a</e1> b", "a b") == pytest.approx(
                1
            )


class TestMappings:
    def test_the_path(self):
        made = mapped("span-path", parsed(((1, 2), (1, 3)), ((1, 6), (1, 6), "EVENT")))
        assert made.attributes() == [
            {"e1": 1, "e1:lemma:spark": 1, "e1:with:small": 0.5, "e1:up:nsubj": 0.5},
            {"lemma:caused": 1},
            {"e2": 1, "e2:lemma:fire": 1, "e2:type:EVENT": 1, "e2:down:obj": 0.5},
        ]

    def test_a_path_between_sentences_passes_both_roots(self):
        made = mapped("span-path", parsed(((1, 6), (1, 6)), ((2, 1), (2, 1))))
        assert made.attributes()[1:3] == [{"lemma:caused": 1}, {"lemma:spread": 1, "down:root": 0.5}]

    def test_the_words_between_follow_the_text(self):
        structure = parsed(((2, 1), (2, 1)), ((1, 1), (1, 2)))
        firsts = [next(iter(labels)) for labels in mapped("span-between", structure).attributes()]
        assert firsts == ["e2", "lemma:spark", "lemma:caused", "lemma:the", "lemma:fire", "e1"]
        assert len(mapped("span-between", structure, window=1).tokens) == 4

    @pytest.mark.parametrize("name", ["span-path", "span-between"])
    def test_nested_spans_with_one_head_are_two_nodes(self, name):
        made = mapped(name, parsed(((1, 1), (1, 3)), ((1, 3), (1, 3))))
        assert [next(iter(labels)) for labels in made.attributes()] == ["e1", "e2"]

    def test_the_context(self):
        graph = mapped("span-context", parsed(((1, 2), (1, 3))), window=1)
        names = {node.id: next(iter(node.attributes)) for node in graph.nodes}
        assert {(names[source], names[target]) for source, target in graph.to_networkx().edges} == {
            ("left:lemma:a", "e1"),
            ("e1", "right:lemma:caused"),
            ("parent:lemma:caused", "e1"),
            ("e1", "child:lemma:a"),
        }

    def test_the_tree(self):
        made = mapped("span-tree", parsed(((1, 2), (1, 3)), ((1, 6), (1, 6), "EVENT")), label="lemma")
        expected = (
            "(root (nsubj (amod (ADJ small)) (e1 (NOUN spark))) (VERB caused) (obj (e2 (EVENT (NOUN fire)))))"
        )
        assert made.tree == expected

    @given(st.data())
    def test_a_path_is_the_shortest_one(self, data):
        import networkx

        heads = [0, *(data.draw(st.integers(1, word)) for word in range(1, data.draw(st.integers(1, 12))))]
        words = " ".join(f"w/X/{head}/{'dep' if head else 'root'}" for head in heads)
        parse = parse_input({"conllu": conllu(words)}).given_parse()
        ends = [data.draw(st.integers(0, len(heads) - 1)) for _ in range(2)]
        tree = networkx.Graph([(word, head - 1) for word, head in enumerate(heads)])
        up, down = parse.path(*ends)
        assert up + down == networkx.shortest_path(tree, *ends)

    def test_a_span_that_cuts_a_word_takes_it(self, english):
        def cut(start, end):
            text = {"text": "Cafe\u0301s sell cakes.", "spans": [{"role": "e1", "start": start, "end": end}]}
            return mapped("span-context", parse_input(text))

        assert cut(1, 4).to_json() == cut(0, 6).to_json() != cut(0, 8).to_json()


@pytest.mark.usefixtures("english", "mini_lm")
class TestVectors:
    @pytest.mark.parametrize("window", [None, 8])
    def test_they_are_the_means_of_the_encoders_own(self, window):
        text = "<e1>Thunderstorms</e1> in the hills often cause <e2>flash floods</e2> there."
        plain = Text(text=text).without_marks()
        vector = MAPPINGS.build({"type": "span-vectors", "window": window}).apply([plain])[0].vector
        encoder = embeddings.embedder(embeddings.MINI_LM)
        tokens = encoder.tokenizer.encode(plain.text, add_special_tokens=False)
        room = (window or 100) - 2
        windows = [[101, *tokens.ids[at : at + room], 102] for at in range(0, len(tokens.ids), room)]
        rows = np.concatenate([encoder._output([ids])[0, 1:-1] for ids in windows])
        groups = "Thunderstorms", "flash floods", "in the hills often cause", "cause"
        for found, words in zip(np.reshape(vector, (4, -1)), groups, strict=True):
            start = plain.text.index(words)
            inside = [start <= first < start + len(words) for first, _ in tokens.offsets]
            expected = rows[inside].mean(axis=0) - 0.7 * rows.mean(axis=0)
            assert found == pytest.approx(expected / np.linalg.norm(expected), abs=2e-3)

    def test_a_sentence_is_analysed_once_for_all_its_pairs(self, monkeypatch, tmp_path):
        train(*examples(), "relations-embeddings").save(tmp_path / "model")
        seen = []
        for owner, name in (pipelines.Pipeline, "parse"), (embeddings.Embedder, "token_vectors"):
            real = getattr(owner, name)
            monkeypatch.setattr(
                owner,
                name,
                lambda own, texts, *rest, real=real: seen.extend(texts) or real(own, texts, *rest),
            )
        model = Model.load(tmp_path / "model")
        text = "The <e1>frost</e1> caused a <e2>crack</e2> in the <e3>pipe</e3>."
        with pytest.warns(HDAGWarning, match="always comes first"):
            (pairs,) = model.classify_pairs([text])
        assert seen == ["The frost caused a crack in the pipe."] * 2
        assert list(pairs) == [(0, 1), (0, 2), (1, 0), (1, 2), (2, 0), (2, 1)]
        assert pairs[0, 1].label == "cause(e1,e2)"
        (alone,) = model.classify(["The frost caused a <e2>crack</e2> in the <e1>pipe</e1>."])
        assert pairs[2, 1].scores == pytest.approx(alone.scores)

    def test_one_span(self):
        texts = [
            "The <e1>soup</e1> was cold, but the staff were kind.",
            "The soup was cold, but the <e1>staff</e1> were kind.",
        ]
        for preset in "target", "target-embeddings":
            values = gram(preset, texts)
            assert 0 < values[0, 1] < 0.6 * values[0, 0]


@pytest.mark.usefixtures("english")
class TestInUse:
    @pytest.mark.parametrize("form", ["NFC", "NFD"])
    def test_evidence_lands_on_the_text_as_it_was_sent(self, form):
        text = unicodedata.normalize(form, "Zoé's  😀 <e1>café fire</e1> caused a <e2>panic</e2>.")
        (found,) = evidence(train(*examples(), "relations"), [text], top=500)
        assert {term.texts["input"] for term in found.terms} == {text}
        words = {
            f.feature: [text[slice(*span)] for span in f.spans["input"]]
            for f in found.supporting + found.opposing
        }
        assert words["lemma:cause"] == ["caused"]
        assert words["e1:up:nsubj"] == [unicodedata.normalize(form, "café fire")]

    def test_a_collection_finds_the_same_relation(self, tmp_path):
        texts, labels = examples()
        query = "The <e1>stain</e1> was caused by <e2>wine</e2>."
        with Collection.create(tmp_path / "c", "relations") as collection:
            collection.add(texts, data=[{"label": label} for label in labels])
        with Collection.open(tmp_path / "c") as collection:
            [[hit]] = collection.search([query], top_k=1, explain=True, with_input=True)
        assert hit.data == {"label": "cause(e2,e1)"}
        assert hit.value == pytest.approx(explain(query, hit.input, "relations").value)
        assert hit.explanation.terms[0].texts == {"a": query, "b": hit.input.text}


class TestMeasures:
    CLASSES = ("A(e1,e2)", "A(e2,e1)", "B(e1,e2)", "Other")

    def measured(self, **options):
        """Of the true classes 0, 0, 1, 2, 2, 3, 3, the model answers 0, 1, 1, 2, 3, 3, 2."""
        test = np.eye(4)[[0, 1, 1, 2, 3, 3, 2]], [self.CLASSES[true] for true in (0, 0, 1, 2, 2, 3, 3)]
        return evaluate_gram(np.eye(4), self.CLASSES, test=test, **options).metrics

    def test_both_directions_count_towards_one_relation(self):
        assert self.measured()["directed_f1"] == pytest.approx((2 / 3 + 1 / 2) / 2)

    def test_a_class_is_left_out(self):
        metrics = self.measured(ignore="Other")
        assert metrics["macro_f1"] == pytest.approx((2 / 3 + 2 / 3 + 1 / 2) / 3)
        assert (metrics["micro_f1"], metrics["accuracy"]) == pytest.approx((3 / 5, 4 / 7))

    def test_it_must_be_a_class(self):
        with pytest.raises(InputError, match="no example has the label 'other'"):
            self.measured(ignore="other")
        with pytest.raises(InputError, match="leave `ignore` out"):
            evaluate(["a", "b"], [1, 2], task="regression", ignore="a", folds=2)
