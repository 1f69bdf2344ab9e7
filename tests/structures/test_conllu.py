import gzip
import unicodedata

import conllu as peer
import pytest

from hdag_core import InputError
from hdag_core.language.analysis import analyse
from hdag_core.mappings.base import MAPPINGS
from hdag_core.structures.inputs import parse_input
from hdag_core.structures.quotes import with_typed_quotes
from tests.support.language import conllu
from tests.support.outside import shared

CLEAN = conllu("Café/NOUN/2/nsubj opens/VERB/0/root", "It/PRON/2/nsubj closes/VERB/0/root")


def parsed(text, **fields):
    return analyse([parse_input({"conllu": text, **fields})], "no_such_pipeline")[0]


def line(*columns):
    return "\t".join([*map(str, columns), *"_" * (10 - len(columns))]) + "\n"


def word(number, form, head, relation="dep"):
    return line(number, form, "_", "X", "_", "_", head, relation)


def test_sentences_are_numbered_through():
    parse = parsed(CLEAN)
    assert parse.words == ["Café", "opens", "It", "closes"]
    assert parse.heads == [1, -1, 3, -1]
    assert parse.sentences == [0, 2]
    assert parse.tags == ["NOUN", "VERB", "PRON", "VERB"]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\t", "   "),
        CLEAN.replace("\n", " \t\n"),
        CLEAN.rstrip(),
        "\n\n# text = Café opens\n\n" + CLEAN.replace("\n\n", "\n\n\n# sent_id = 2\n") + "\n\n",
        unicodedata.normalize("NFD", CLEAN),
    ],
)
def test_text_as_people_save_it_reads_like_the_clean_one(text):
    assert parsed(text) == parsed(CLEAN)


def test_multiword_tokens_empty_nodes_and_several_roots():
    text = line("1-2", "don't") + word(1, "do", 3) + word(2, "n't", 3) + word(3, "go", 0)
    parse = parsed(text + line("3.1", "go") + word(4, "New York", 0) + word(5, "_", 4) + word(6, "#", 4))
    assert parse.words == ["do", "n't", "go", "New York", "_", "#"]
    assert parse.heads == [2, 2, -1, -1, 3, 3]
    assert parse.text == "don't go New York _ #"
    assert (parse.starts[:3], parse.ends[:3]) == ([0, 0, 6], [5, 5, 8])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (word(1, "a", 2) + word(2, "b", 3) + word(3, "c", 2), "line 3: the heads form a cycle .* IDs 2, 3;"),
        (word(1, "a", 0) + word(2, "b", 2), "line 3: the heads form a cycle"),
        (word(1, "a", 0) + word(2, "b", 7), "line 3: the head is 7, and the sentence has 2 words"),
        (word(1, "a", 0) + word(2, "b", "_"), "line 3: this word has no head"),
        (word(1, "a", -1), "line 2: the head is '-1'"),
        (word(1, "a", "9" * 5000), "line 2: the head is '999"),
        (word(1, "a", 0) + word(1, "b", 0), "line 3: .* empty line between sentences"),
        (word(1, "a", 0) + word(3, "b", 0), "line 3: the ID is 3 where 2 is due"),
        (word("x", "a", 0), "line 2: the ID is 'x'"),
        (word(1, "", 0), "line 2: the word has no form"),
        (line("1-3", "ab") + word(1, "a", 0), "line 2: the range ends at 3"),
        (line("1-2", "ab") + word(1, "a", 0) + line("2-3", "bc"), "line 4: the range 2-3"),
        ("1\tdog\tdog\n", "line 2: 3 columns"),
    ],
)
def test_a_fault_is_refused_by_line(text, message):
    with pytest.raises(InputError, match=f"^/conllu: {message}"):
        parse_input({"conllu": "# a comment\n" + text})


def test_a_link_must_lead_to_a_word():
    assert parsed(CLEAN, links=[{"source": [2, 1], "target": [1, 1]}]).links == [(2, 0, "coreference")]
    with pytest.raises(InputError, match="/links/0/target: there is no word 3 in sentence 1"):
        parsed(CLEAN, links=[{"source": [2, 1], "target": [1, 3]}])


def test_tagged_sentences_serve_where_no_dependency_is_read():
    tagged = [parse_input({"conllu": conllu("dogs/NOUN/_/_ bark/VERB/_/_")})]
    assert len(MAPPINGS.build("hdag").apply(tagged)[0].nodes) == 4
    for mapping in ("dependency-dag", "grct", {"type": "hdag", "edges": "both"}):
        with pytest.raises(InputError, match=r"/0: the mapping reads dependencies"):
            MAPPINGS.build(mapping).apply(tagged)


@pytest.mark.parametrize(
    ("sentence", "chunks"),
    [
        ("a/DET/4/det very/ADV/3/advmod old/ADJ/4/amod dog/NOUN/0/root", ["a very old dog"]),
        ("Ann/PROPN/4/nmod:poss 's/PART/1/case tea/NOUN/4/compound cup/NOUN/0/root", ["Ann 's tea cup"]),
        ("cup/NOUN/0/root of/ADP/4/case the/DET/4/det tea/NOUN/1/nmod", ["cup", "the tea"]),
        ("big/ADJ/4/amod ,/PUNCT/3/punct old/ADJ/4/amod dog/NOUN/0/root ./PUNCT/4/punct", ["big , old dog"]),
        ("chat/NOUN/0/root noir/ADJ/1/amod", ["chat noir"]),
        ("old/ADJ/3/amod was/AUX/3/cop dog/NOUN/0/root", ["dog"]),
    ],
)
def test_a_chunk_is_a_noun_with_its_adjoining_modifiers(sentence, chunks):
    parse = parsed(conllu(sentence))
    assert [" ".join(parse.words[first:end]) for first, end, _ in parse.chunks] == chunks


def test_entities_come_from_the_misc_column():
    sentence = "New/X/0/root/NER=B-LOC York/X/1/flat/A=b|NER=I-LOC Rome/X/1/conj/NE=B-LOC is/X/1/cop/NER=O"
    assert parsed(conllu(sentence)).entities == [(0, 2, "LOC"), (2, 3, "LOC")]


@pytest.mark.parametrize("name", ["en_ewt", "ja_gsd"])
def test_treebanks_read_as_the_conllu_package_reads_them(name):
    text = gzip.decompress(shared(f"data/treebanks/{name}-ud-dev.conllu.gz").read_bytes()).decode()
    for block in text.strip().split("\n\n")[::3]:
        (expected,) = peer.parse(block)
        words = [token for token in expected if isinstance(token["id"], int)]
        parse = parsed(block)
        assert parse.words == [with_typed_quotes(token["form"]) for token in words]
        assert parse.heads == [token["head"] - 1 for token in words]
        assert parse.text.split() == expected.metadata["text"].split()
