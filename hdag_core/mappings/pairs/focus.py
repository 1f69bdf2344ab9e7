"""What kind of entity an English question asks for, and where an answer has one."""

from hdag_core.structures.parse import Parse

_TIMES = "DATE TIME"
_PLACES = "GPE LOC FAC"
_AMOUNTS = "CARDINAL QUANTITY MONEY PERCENT DATE TIME"
_NAMES = "PERSON ORG GPE LOC NORP FAC PRODUCT EVENT WORK_OF_ART LANGUAGE"

# By the question word, or by the noun after "what" or "which". The labels are those of spaCy's pipelines.
_ASKED = {
    "who whom whose": "PERSON ORG",
    "when year date day month century time": _TIMES,
    "where country city state town place continent": _PLACES,
    "how population number cost value age": _AMOUNTS,
    "name company group team": _NAMES,
    "nationality language": "NORP LANGUAGE GPE",
}
_KINDS = {word: frozenset(kinds.split()) for words, kinds in _ASKED.items() for word in words.split()}
_QUESTION_WORDS = frozenset(["who", "whom", "whose", "when", "where", "how", "what", "which"])


def focus_words(question: Parse, answer: Parse) -> tuple[list[int], list[int]]:
    """The question word, and the answer's words that could stand for it. Both are empty if there are none."""
    asking = next((word for word, lemma in enumerate(question.lemmas) if lemma in _QUESTION_WORDS), None)
    if asking is None:
        return [], []
    kinds, known = _kinds(question, asking), set(question.lemmas)
    words = [
        word
        for first, end, label in answer.entities
        if label in kinds and known.isdisjoint(_names(answer, first, end))
        for word in range(first, end)
    ]
    if "DATE" in kinds:
        words += [
            word
            for word, lemma in enumerate(answer.lemmas)
            if answer.pos[word] == "NUM" and lemma not in known
        ]
    return [asking] if words else [], words


def _kinds(question: Parse, asking: int) -> frozenset[str]:
    word, later = question.lemmas[asking], range(asking + 1, len(question))
    if word in ("what", "which"):
        word = next((question.lemmas[at] for at in later if question.pos[at] == "NOUN"), "")
    elif word == "how" and not (later and question.pos[later[0]] in ("ADJ", "ADV")):
        word = ""  # a manner, not an amount
    return _KINDS.get(word, frozenset())


def _names(parse: Parse, first: int, end: int) -> list[str]:
    return [parse.lemmas[word] for word in range(first, end) if parse.pos[word] in ("PROPN", "NUM")]
