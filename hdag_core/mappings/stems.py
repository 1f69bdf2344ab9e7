"""English words without their endings."""

import re

BE = frozenset(["be", "am", "is", "are", "was", "were", "been", "being", "'m", "'re", "'s"])
HAVE = frozenset(["have", "has", "had", "having", "'ve", "'d"])
_ENDING = re.compile(r"(?<=\w\w)(?:(ies|ied)|ing|ed|es|e|(?<!s)s)$")


def stem(word: str) -> str:
    """One form for deliver, delivers and delivered. Trees have no lemmas, and a tagger gives names none."""
    word = word.lower()
    if word in BE or word in HAVE:
        return "be" if word in BE else "have"
    bare = _ENDING.sub(lambda ending: "y" if ending[1] else "", word)
    return bare[:-1] if len(bare) > 3 and bare[-1] == bare[-2] else bare
