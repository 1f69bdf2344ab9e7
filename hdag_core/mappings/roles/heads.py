"""The head word of a constituent, by rules over Penn Treebank labels in the manner of Collins (1999)."""

import re
from functools import lru_cache

from hdag_core.structures.constituents import Constituents

FIRST, LAST = 1, -1
PUNCTUATION = frozenset([",", ".", ":", "``", "''", "-LRB-", "-RRB-", "HYPH", "NFP", "-NONE-"])
_VERBS = "VB VBD VBG VBN VBP VBZ V"
_NOUNS = "NN NNS NNP NNPS NML NX N PRP"

# For each phrase: from which end to search its children, and the sets of labels to look for, in turn.
_RULES = {
    "NP NML NX NAC WHNP": [(LAST, _NOUNS), (FIRST, "NP WHNP"), (LAST, "$ CD QP"), (LAST, "JJ JJR JJS ADJP")],
    "VP": [(FIRST, f"TO MD {_VERBS}"), (FIRST, "VP"), (FIRST, "ADJP NP")],
    "S": [(FIRST, "VP"), (FIRST, "S SBAR"), (LAST, "ADJP NP PP")],
    "SINV SQ": [(FIRST, f"MD {_VERBS}"), (FIRST, "VP"), (FIRST, "S SQ SINV")],
    "SBAR": [(FIRST, "WHNP WHPP WHADVP WHADJP IN"), (FIRST, "S SQ SINV SBAR FRAG")],
    "SBARQ": [(FIRST, "SQ S SINV SBARQ FRAG")],
    "PP WHPP": [(FIRST, "IN TO"), (FIRST, "VBG VBN RP"), (FIRST, "PP")],
    "ADJP WHADJP": [(FIRST, "JJ JJR JJS VBN VBG"), (FIRST, "ADJP"), (LAST, f"{_NOUNS} QP")],
    "ADVP WHADVP": [(LAST, "RB RBR RBS WRB"), (FIRST, "ADVP"), (LAST, "IN JJ JJR")],
    "QP": [(LAST, "$"), (LAST, "CD NN NNS")],
}
_SEARCHES = {
    phrase: [(end, frozenset(labels.split())) for end, labels in searches]
    for phrases, searches in _RULES.items()
    for phrase in phrases.split()
}
_FUNCTION_TAGS = re.compile(r"(?<=[A-Z])[-=].*")


@lru_cache(maxsize=1024)
def category(label: str) -> str:
    """NP for NP-SBJ-1. -LRB- and -NONE- stay whole."""
    return label if label.startswith("-") else _FUNCTION_TAGS.sub("", label)


def head_token(sentence: Constituents, node: int) -> int:
    while sentence.spans[node][1] - sentence.spans[node][0] > 1:
        node = _head_child(sentence, node)
    return sentence.spans[node][0]


def content_token(sentence: Constituents, node: int) -> int:
    """The head, but past prepositions, complementisers and auxiliaries: `style` for `in formal style`."""
    while sentence.spans[node][1] - sentence.spans[node][0] > 1:
        head = _head_child(sentence, node)
        complements = _COMPLEMENTS.get(category(sentence.labels[node]), ())
        later = (child for child in sentence.children[node] if child > head)
        node = next((child for child in later if category(sentence.labels[child]) in complements), head)
    return sentence.spans[node][0]


_COMPLEMENTS = {"PP": ("NP", "S", "SBAR", "PP", "ADVP", "ADJP"), "SBAR": ("S",), "VP": ("VP",)}


def _head_child(sentence: Constituents, node: int) -> int:
    children = sentence.children[node]
    labelled = [(child, category(sentence.labels[child])) for child in children]
    for end, wanted in _SEARCHES.get(category(sentence.labels[node]), ()):
        for child, label in labelled[::end]:
            if label in wanted:
                return child
    return next((child for child, label in reversed(labelled) if label not in PUNCTUATION), children[-1])
