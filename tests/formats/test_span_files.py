"""The files in which spans and relations come."""

import json
import shutil

import pytest

from hdag_core import DataFileError, read_examples
from hdag_core.runtime import noting

SEMEVAL = '1\t"A <e1>"spark"</e1> lit a <e2>fire</e2>."\r\nCause(e1,e2)\r\nComment: 2 "x"\r\n\r\n'
STORY = "Ann joined Acme in Rome.\nBob left\nInitech.\n"
ANNOTATIONS = """T1\tPER 0 3\tAnn
T2\tORG 11 15\tAcme
T3\tLOC 19 23\tRome
T4\tPER 25 28\tBob
T5\tORG 34 41\tInitech
R1\tWorks Arg1:T1 Arg2:T2\t
R2\tLeft Arg2:T5 Arg1:T4
#1\tAnnotatorNotes T1\ta remark
"""


def read(*records, task="classification", **options):
    with noting():
        return read_examples("\n".join(map(json.dumps, records)).encode(), task, name="a.jsonl", **options)


def shown(examples):
    return [
        (
            e.label,
            *(
                (span.role, words, span.type)
                for span, words in zip(e.input.spans, e.input.span_words(), strict=True)
            ),
        )
        for e in examples
    ]


def test_semevals_own_with_and_without_labels():
    first, second = read_examples((SEMEVAL + '2\t"<e1>a</e1> <e2>b</e2>"\r\n').encode(), name="TEST.TXT")
    assert (first.input.text, first.label) == ('A <e1>"spark"</e1> lit a <e2>fire</e2>.', "Cause(e1,e2)")
    assert (second.label, second.line) == (None, 5)
    with pytest.raises(DataFileError, match=r"line 5: 'stray' follows the label"):
        read_examples((SEMEVAL + "stray\n").encode())


def test_tacred():
    ends = {
        "subj_start": 4,
        "subj_end": 5,
        "obj_start": 0,
        "obj_end": 0,
        "subj_type": "PER",
        "obj_type": "ORG",
    }
    record = {"token": ["Acme", "-LRB-", "x", "-RRB-", "Ann", "Lee"], "relation": "works", **ends}
    (example,) = read(record)
    assert example.input.text == "Acme ( x ) Ann Lee"
    assert shown([example]) == [("works", ("e1", "Ann Lee", "PER"), ("e2", "Acme", "ORG"))]
    with pytest.raises(DataFileError, match="subj_end is 6, in 6 tokens"):
        read(record | {"subj_end": 6})


class TestRecords:
    ANN, ACME = (
        {"start": 0, "end": 3, "label": "PER", "token_start": 0},
        {"start": 11, "end": 15, "label": "ORG"},
    )

    @pytest.mark.parametrize(
        "spans",
        [
            {"spans": [ANN, ACME]},
            {"ents": [ANN, ACME]},
            {"spans": {"sc": [ANN, ACME]}},
            {"entities": [[0, 3, "PER"], [11, 15, "ORG"]]},
        ],
    )
    def test_a_spans_label_is_the_answer_and_no_part_of_the_input(self, spans):
        examples = read({"text": STORY, "tokens": [{"text": "Ann"}], **spans})
        assert shown(examples) == [("PER", ("e1", "Ann", None)), ("ORG", ("e1", "Acme", None))]
        assert examples[0].group == examples[1].group is not None

    def test_prodigys_relations(self):
        relation = {"head_span": self.ACME, "child_span": self.ANN, "label": "hired", "head": 2, "child": 0}
        record = {"text": STORY, "spans": [self.ANN, self.ACME], "relations": [relation]}
        assert shown(read(record)) == [("hired", ("e1", "Acme", "ORG"), ("e2", "Ann", "PER"))]
        assert [example.label for example in read(record, kernel="target")] == ["PER", "ORG"]

    def test_two_spans_beside_a_label_take_the_kernels_roles(self):
        examples = read({"text": STORY, "spans": [self.ANN, self.ACME], "label": "x"}, kernel="relations")
        assert shown(examples) == [("x", ("e1", "Ann", "PER"), ("e2", "Acme", "ORG"))]

    def test_offsets_that_miss_their_words_are_refused(self):
        with pytest.raises(
            DataFileError, match="/spans/0: the text has 'Ann' at these offsets, and not 'Bob'"
        ):
            read({"text": STORY, "spans": [self.ANN | {"text": "Bob"}]})

    @pytest.mark.parametrize("other", [3, "wide", ["a"], [{"name": "x"}], {"a": 1}, None])
    def test_spans_of_another_form_are_no_part_of_the_input(self, other):
        assert read({"text": "a", "spans": other, "label": "x"})[0].input.to_json() == {"text": "a"}


class TestBrat:
    @pytest.fixture
    def folder(self, tmp_path):
        (folder := tmp_path / "corpus").mkdir()
        (folder / "a.txt").write_text(STORY)
        (folder / "a.ann").write_text(ANNOTATIONS)
        return folder

    def read(self, source, **options):
        with noting() as self.notes:
            return read_examples(source, "classification", **options)

    def test_a_folder_a_zip_and_one_file_agree(self, folder):
        packed = shutil.make_archive(str(folder), "zip", folder)
        for examples in (
            self.read(folder, format="brat"),
            self.read(packed, format="brat"),
            self.read(folder / "a.ann"),
        ):
            assert shown(examples) == [
                ("Works", ("e1", "Ann", "PER"), ("e2", "Acme", "ORG")),
                ("Left", ("e1", "Bob", "PER"), ("e2", "Initech", "ORG")),
            ]
            assert [e.input.text for e in examples] == ["Ann joined Acme in Rome.\n", "Bob left\nInitech.\n"]
            assert [(e.file, e.line) for e in examples] == [("a.ann", 6), ("a.ann", 7)]

    def test_unrelated_pairs_are_those_of_one_passage(self, folder):
        labels = [example.label for example in self.read(folder / "a.ann", unrelated="none")]
        assert labels == ["Works", "Left"] + ["none"] * (5 + 1)

    def test_a_text_that_was_saved_again_on_windows(self, folder):
        expected = shown(self.read(folder / "a.ann"))
        (folder / "a.txt").write_bytes(STORY.replace("\n", "\r\n").encode("utf-8-sig"))
        assert shown(self.read(folder / "a.ann")) == expected

    def test_what_is_not_read_is_told(self, folder):
        (folder / "a.ann").write_text(ANNOTATIONS + "A1\tNegated T1\nT6\tX 0 3;11 15\tAnn Acme\n")
        assert self.read(folder / "a.ann", label_from="spans")[-1].input.span_words() == ["Ann joined Acme"]
        assert {"brat's attributes are not read (1)"} < set(self.notes)
        assert any("spans in pieces" in note for note in self.notes)

    @pytest.mark.parametrize(
        ("line", "cause"),
        [
            ("T9\tX 1 4\tAnn", "line 9: the text has 'nn '"),
            ("R9\tX Arg1:T1 Arg2:T8", "no span has the id 'T8'"),
            ("T1\tX 0 3\tAnn", "id of its own"),
        ],
    )
    def test_faults(self, folder, line, cause):
        (folder / "a.ann").write_text(ANNOTATIONS + line)
        with pytest.raises(DataFileError, match=cause):
            self.read(folder, format="brat")

    def test_the_name_of_an_upload_opens_no_file(self, folder):
        with pytest.raises(DataFileError, match="several files"):
            read_examples(ANNOTATIONS.encode(), name=str(folder / "a.ann"))
