"""Princeton WordNet, read from its database files as they are: see wndb(5WN).

An index is sorted and a synset is at its own offset, so nothing is loaded and the first look-up is instant.
"""

import mmap
import os
import re
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from hdag_core.errors import ResourceError
from hdag_core.language.catalog import Loaded

DEBIAN_FOLDER = "/usr/share/wordnet"
PARTS = {"n": "noun", "v": "verb", "a": "adj", "r": "adv"}
SHORTEST_LINE = 32  # bytes of a synset, so that offsets divided by it stay apart

# The lexicographers' files in the order of their numbers: see lexnames(5WN).
_CLASSES = """adj.all adj.pert adv.all noun.Tops noun.act noun.animal noun.artifact noun.attribute noun.body
noun.cognition noun.communication noun.event noun.feeling noun.food noun.group noun.location noun.motive
noun.object noun.person noun.phenomenon noun.plant noun.possession noun.process noun.quantity noun.relation
noun.shape noun.state noun.substance noun.time verb.body verb.change verb.cognition verb.communication
verb.competition verb.consumption verb.contact verb.creation verb.emotion verb.motion verb.perception
verb.possession verb.social verb.stative verb.weather adj.ppl""".split()  # noqa: SIM905

# The endings of inflected words, and those of their lemmas: see morphy(7WN).
_ENDINGS = {
    "n": [("s", ""), ("ses", "s"), ("xes", "x"), ("zes", "z"), ("ches", "ch"), ("shes", "sh"), ("men", "man"),
          ("ies", "y")],
    "v": [("s", ""), ("ies", "y"), ("es", "e"), ("es", ""), ("ed", "e"), ("ed", ""), ("ing", "e"),
          ("ing", "")],
    "a": [("er", ""), ("est", ""), ("er", "e"), ("est", "e")],
    "r": [],
}  # fmt: skip


class Sense(NamedTuple):
    lexical_class: str  # such as noun.animal
    path: tuple[str, ...]  # synsets, from the most general to the sense itself: entity.n.01 ... dog.n.01
    numbers: tuple[int, ...]  # the same synsets, each by a number of its own below WordNet.size


class WordNet:
    def __init__(self, folder: Path) -> None:
        self._indexes = {part: _mapped(folder / f"index.{name}") for part, name in PARTS.items()}
        self._data = {part: _mapped(folder / f"data.{name}") for part, name in PARTS.items()}
        self._irregular = {part: _mapped(folder / f"{name}.exc") for part, name in PARTS.items()}
        *firsts, self.size = accumulate(
            (len(data) // SHORTEST_LINE + 1 for data in self._data.values()), initial=0
        )
        self._first_numbers = dict(zip(PARTS, firsts, strict=True))
        stated = re.search(rb"Word[Nn]et (\d[\w.]*)", self._data["n"][:4000])
        self.version = stated[1].decode() if stated else "unknown"
        self.first_sense = lru_cache(maxsize=100_000)(self._first_sense)
        self._synset = lru_cache(maxsize=None)(self._read_synset)

    def _first_sense(self, word: str, part: str) -> Sense | None:
        """The commonest sense of a word, inflected or not, as a noun (n), verb, adjective or adverb (r)."""
        word = "_".join(word.lower().split())
        forms = [word, *_entry(self._irregular[part], word)[1:]]
        forms += [word.removesuffix(old) + new for old, new in _ENDINGS[part] if word.endswith(old)]
        offset = next((offsets[0] for form in forms if (offsets := self._offsets(form, part))), None)
        if offset is None:
            return None
        lexical_class = self._synset(offset, part)[1]
        path: dict[str, int] = {}
        while offset is not None:
            name, _, above = self._synset(offset, part)
            if name in path:  # WordNet 3.0 has a cycle among its verbs
                break
            path[name], offset = self._first_numbers[part] + offset // SHORTEST_LINE, above
        return Sense(lexical_class, tuple(reversed(path)), tuple(reversed(path.values())))

    def _offsets(self, lemma: str, part: str) -> list[int]:
        fields = _entry(self._indexes[part], lemma)
        return [int(offset) for offset in fields[-int(fields[2]) :]] if fields else []

    def _read_synset(self, offset: int, part: str) -> tuple[str, str, int | None]:
        """Its name, its class, and the offset of its first hypernym or of its adjective cluster's head."""
        data = self._data[part]
        fields = data[offset : data.find(b"|", offset)].decode().split()
        lemma = fields[4].lower().partition("(")[0]
        name = f"{lemma}.{part}.{self._offsets(lemma, part).index(offset) + 1:02}"
        count_at = 4 + 2 * int(fields[3], 16)
        upward = ("&",) if fields[2] == "s" else ("@", "@i")
        pointers = range(count_at + 1, count_at + 1 + 4 * int(fields[count_at]), 4)
        above = next((int(fields[at + 1]) for at in pointers if fields[at] in upward), None)
        return name, _CLASSES[int(fields[1])], above


_WORDNETS: Loaded[WordNet] = Loaded()


def wordnet() -> WordNet:
    folder = os.environ.get("HDAG_WORDNET_DIR") or DEBIAN_FOLDER
    try:
        return _WORDNETS.get(folder, lambda: WordNet(Path(folder)))
    except (OSError, ValueError):
        raise ResourceError(
            f"WordNet's database is not in {folder}; set HDAG_WORDNET_DIR to the folder of data.noun, "
            "or run: sudo apt-get install wordnet-base"
        ) from None


def wordnet_versions() -> dict[str, str]:
    try:
        return {"wordnet": wordnet().version}
    except ResourceError:
        return {}


def _mapped(path: Path) -> mmap.mmap | bytes:
    with path.open("rb") as file:
        lines = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    # A synset starts with its own offset, which is wrong in a copy whose line ends were changed.
    first = re.search(rb"^(\d{8}) ", lines, re.MULTILINE) if path.stem == "data" else None
    return lines[:].replace(b"\r\n", b"\n") if first and int(first[1]) != first.start() else lines


def _entry(lines: mmap.mmap | bytes, word: str) -> list[str]:
    """The fields of the line that starts with the word, by binary search."""
    key = word.encode() + b" "
    low, high = 0, len(lines) if word else 0
    while low < high:
        start = lines.rfind(b"\n", 0, (low + high) // 2) + 1
        end = lines.find(b"\n", start) + 1 or len(lines)
        line = lines[start:end]
        if line.startswith(key):
            return line.decode().split()
        low, high = (end, high) if line < key else (low, start)
    return []
