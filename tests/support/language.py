"""The real language resources, and CoNLL-U written in short."""

import pytest

from hdag_core.language.resources import available
from tests.support.outside import missing

EXAMPLES = {
    "animal": ["Which dog barks loudest?", "What bird sings at night?", "Which horse won the race?"],
    "person": ["Which painter lived in Arles?", "What singer left the band?", "Which king built it?"],
}
TEXTS = [text for texts in EXAMPLES.values() for text in texts]
LABELS = [label for label, texts in EXAMPLES.items() for _ in texts]


def _needs(name, is_there):
    @pytest.fixture(name=name)
    def check():
        if not is_there(available()):
            missing(f"{name} is not installed; see docs/text.md")

    return check


needs_english = _needs("english", lambda found: "en_core_web_sm" in found["pipelines"] and found["wordnet"])
needs_mini_lm = _needs("mini_lm", lambda found: "all-MiniLM-L6-v2" in found["embeddings"])


def conllu(*sentences):
    """Each sentence is words such as `dogs/NOUN/2/nsubj`, with the MISC column as an optional fifth part."""
    blocks = []
    for sentence in sentences:
        lines = []
        for number, word in enumerate(sentence.split(), 1):
            form, pos, head, relation, misc = [*word.split("/"), "_"][:5]
            lines.append(f"{number}\t{form}\t{form.lower()}\t{pos}\t_\t_\t{head}\t{relation}\t_\t{misc}\n")
        blocks.append("".join(lines))
    return "\n".join(blocks)


def anchors_of(structure):
    return structure.anchors()
