"""From CoNLL-U to a parse, through no model."""

import re
from collections.abc import Sequence

from hdag_core.structures.conllu_lines import Sentence
from hdag_core.structures.links import ConlluLink
from hdag_core.structures.parse import Parse, top_down

_NOUNS = {"NOUN", "PROPN", "PRON"}
_MODIFIERS = {"det", "predet", "amod", "nummod", "clf", "compound", "flat", "poss", "nmod:poss"}
_OF_MODIFIERS = {"advmod", "case"}  # "very" in "a very old dog", and "'s" in "Ann's dog"
_ENTITY_TAG = re.compile(r"(?:^|\|)(?:NER?|(ner))=([BILUES])-([^|]+)")  # Stanza writes it in lower case


def parse_of(sentences: Sequence[Sentence], links: Sequence[ConlluLink], reads_stanza: bool) -> Parse:
    """Models of format 1 were trained without Stanza's entities."""
    rows = [row for sentence in sentences for row in sentence.rows]
    firsts: list[int] = []
    heads: list[int] = []
    entities: list[tuple[int, int, str]] = []
    for sentence in sentences:
        firsts.append(len(heads))
        entities += _entities([row.misc for row in sentence.rows], len(heads), reads_stanza)
        heads += [firsts[-1] + row.head - 1 if row.head else -1 for row in sentence.rows]
    pos = [row.upos for row in rows]
    relations = ["" if row.head is None else (row.relation or "dep") if row.head else "root" for row in rows]
    text, starts, ends = _as_written(sentences)

    def word(sentence: int, word_id: int) -> int:
        return firsts[sentence - 1] + word_id - 1

    return Parse(
        text=text,
        words=[row.form for row in rows],
        starts=starts,
        ends=ends,
        lemmas=[(row.lemma or row.form).lower() for row in rows],
        pos=pos,
        tags=[row.xpos or row.upos for row in rows],
        heads=heads,
        relations=relations,
        sentences=sorted({first for first in firsts if first < len(rows)}),
        entities=entities,
        chunks=noun_chunks(pos, heads, relations),
        links=[(word(*link.source), word(*link.target), link.relation) for link in links],
    )


def _as_written(sentences: Sequence[Sentence]) -> tuple[str, list[int], list[int]]:
    """The text, and each word's span. The words of one token share its span."""
    pieces: list[str] = []
    starts: list[int] = []
    ends: list[int] = []
    at = 0
    for sentence in sentences:
        for token in sentence.tokens:
            starts += [at] * token.words
            ends += [at + len(token.form)] * token.words
            pieces.append(token.form + " " * token.space_after)
            at += len(pieces[-1])
    return "".join(pieces).removesuffix(" "), starts, ends


def _entities(miscs: list[str], first_word: int, reads_stanza: bool) -> list[tuple[int, int, str]]:
    """From tags such as NER=B-PER in the MISC column."""
    entities: list[tuple[int, int, str]] = []
    for word, misc in enumerate(miscs, first_word):
        if (match := _ENTITY_TAG.search(misc)) and (reads_stanza or not match[1]):
            continues = match[2] in "ILE" and entities and entities[-1][1:] == (word, match[3])
            entities.append((entities.pop()[0] if continues else word, word + 1, match[3]))
    return entities


def noun_chunks(
    pos: Sequence[str], heads: Sequence[int], relations: Sequence[str]
) -> list[tuple[int, int, int]]:
    """Each noun with its adjoining determiners, modifiers and compounds."""
    owners = [-1] * len(heads)  # the noun whose chunk a word would join
    for word in top_down(heads):
        head, relation = heads[word], relations[word]
        kind, owner = relation.partition(":")[0], owners[head] if head >= 0 else -1
        modifies = kind in _MODIFIERS or relation in _MODIFIERS or (owner != head and kind in _OF_MODIFIERS)
        if owner >= 0 and modifies:
            owners[word] = owner
        elif pos[word] in _NOUNS:
            owners[word] = word
    for word in range(1, len(heads) - 1):  # the hyphen of "well-known", or the comma of "a big, old dog"
        if relations[word] == "punct" and owners[word - 1] == owners[word + 1]:
            owners[word] = owners[word - 1]
    chunks = []
    for noun in (word for word, owner in enumerate(owners) if owner == word):
        first, end = noun, noun + 1
        while first > 0 and owners[first - 1] == noun:
            first -= 1
        while end < len(owners) and owners[end] == noun:
            end += 1
        chunks.append((first, end, noun))
    return chunks
