"""Whatever a file holds, each reader returns or raises InputError."""

import io
import random
import re
import zipfile
from contextlib import suppress

import pytest

from hdag_core import InputError, read_examples
from hdag_core.roles.annotations import read_annotations
from hdag_core.runtime import noting
from tests.formats.test_other_tools import CONLLU_PLUS, RASA, SENTIMENT, lines
from tests.formats.test_reading import SAMPLES
from tests.support.outside import ROOT

SPANS = [{"start": 0, "end": 3, "label": "A"}, {"start": 8, "end": 11, "label": "B"}]
TACRED = {"token": ["Ann", "met", "Bob"], "subj_start": 0, "subj_end": 0, "obj_start": 2, "obj_end": 2}
FILES = [
    *SAMPLES.items(),
    ("conllu", CONLLU_PLUS),
    ("conllu-documents", "# newdoc\n" + SAMPLES["conllu"]),
    ("rasa", RASA),
    ("treebank", SENTIMENT),
    ("labelled", "it is __label__a late __label__b\n__label__a paid\n"),
    ("svmlight", "# made\n1,2 0:0.5 2:1 # one\n3 qid:1 1:1\n"),
    ("klp", "r:0.5 s:1 |BV:x| 1:0.2 |EV|\n"),
    ("semeval", '1\t"The <e1>cat</e1> ate <e2>fish</e2>."\nEats(e1,e2)\nComment:\n\n'),
    ("penman", "# ::label a\n(w / want-01 :ARG0 (b / boy) :ARG1 (g / go-02 :ARG0 b :polarity -))\n"),
    (
        "gml",
        'graph [ directed 1 node [ id 0 label "C" ] node [ id 1 label "O" ] edge [ source 0 target 1 ] ]',
    ),
    (
        "jsonl",
        lines(
            {"text": "Ann met Bob", "spans": SPANS, "cats": {"a": 1}, "links": [{"source": 8, "target": 0}]}
        ),
    ),
    ("jsonl", lines(TACRED | {"relation": "met"}, ["Ann met", {"entities": [[0, 3, "P"]]}])),
    ("jsonl", lines({"rasa_nlu_data": {"common_examples": [{"text": "hi", "intent": "greet"}]}})),
    (
        "jsonl",
        lines(
            {
                "directed": False,
                "nodes": [{"id": 0, "k": "C"}, {"id": 1}],
                "links": [{"source": 0, "target": 1}],
            }
        ),
    ),
    (
        "brat",
        {"a.txt": "Ann met Bob.\n", "a.ann": "T1\tP 0 3\tAnn\nT2\tP 8 11\tBob\nR1\tMet Arg1:T1 Arg2:T2\n"},
    ),
    (
        "tu",
        {"M_A.txt": "1, 2\n2, 1\n", "M_graph_indicator.txt": "1\n1\n2\n", "M_graph_labels.txt": "1\n-1\n"}
        | {"M_node_labels.txt": "0\n1\n0\n", "M_edge_labels.txt": "0\n0\n"},
    ),
    ("roles", (ROOT / "examples/roles.jsonl").read_text().splitlines()[0]),
]
ODD = [
    *"()[]{}<>|:,;#\"'\\-.\t\n 0²٣é\u2028",
    "null",
    "true",
    "[]",
    "{}",
    '""',
    "-1",
    "1e999",
    "nan",
    "9" * 5000,
    "\\ud800",
    "&a",
    "*a",
]


def damaged(text, draw):
    pieces = re.findall(r'"[^"\n]*"|\w+|.', text, re.DOTALL) if draw.random() < 0.7 else list(text)
    for _ in range(draw.randint(1, 3)):
        at = draw.randrange(len(pieces) + 1)
        pieces[at : at + draw.choice([0, 1, 1, 1, 4])] = [
            draw.choice(draw.choice([ODD, ODD, pieces or ODD, [""]]))
        ]
    return "".join(pieces)


def as_file(sample, draw):
    if isinstance(sample, str):
        return damaged(sample, draw).encode()
    file, chosen = io.BytesIO(), draw.choice(list(sample))
    with zipfile.ZipFile(file, "w") as archive:
        for name, text in sample.items():
            archive.writestr(name, damaged(text, draw) if name == chosen else text)
    return file.getvalue()


@pytest.mark.parametrize(("format", "sample"), FILES, ids=[format for format, _ in FILES])
def test_a_damaged_file_is_read_or_refused(format, sample):
    draw, read = random.Random(0), 0
    for _ in range(300):
        content, task = (
            as_file(sample, draw),
            draw.choice([None, None, "classification", "regression", "multilabel"]),
        )
        with noting(), suppress(InputError):
            if format == "roles":
                read_annotations(content, "data")
            else:
                for example in read_examples(content, task, format=draw.choice([format, format, None])):
                    example.input.to_json()
            read += 1
    assert 0 < read < 300
