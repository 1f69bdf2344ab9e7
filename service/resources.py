"""The language resources that a kernel needs and this server lacks.

A resource's version tells that it is there, without loading it. One that has no version is asked for a word,
and its error says how to install it.
"""

from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec

from hdag_core import Kernel, ResourceError
from hdag_core.kernels.similarities.lexical import LexicalSimilarity
from hdag_core.language.analysis import analyse
from hdag_core.language.catalog import optional_module
from hdag_core.language.embeddings import embedder
from hdag_core.language.wordnet import wordnet
from hdag_core.mappings.text.embedding import EncoderMapping
from hdag_core.mappings.text.parsed import AttributeMapping, ParseMapping
from hdag_core.specs import Spec
from hdag_core.structures.text import Text


def missing_resources(kernel: Kernel) -> list[str]:
    """A note for each, with the command that installs it."""
    notes = []
    for part in kernel.walk():
        for attempt in _attempts(part) if part.reads_resources else ():
            try:
                attempt()
            except ResourceError as error:
                notes.append(f"this server lacks something that the kernel needs for new text: {error}")
    return list(dict.fromkeys(notes))


def _attempts(part: Spec) -> Iterator[Callable[[], object]]:
    versions = part.resources()
    if isinstance(part, ParseMapping) and "spacy" not in versions:
        yield partial(analyse, [Text(text="word")], part.pipeline)
    if isinstance(part, AttributeMapping) and part.reads_wordnet:
        yield wordnet
    if isinstance(part, EncoderMapping) and f"embeddings:{part.model}" not in versions:
        yield partial(embedder, part.model)
    if isinstance(part, LexicalSimilarity) and not versions:
        yield partial(part.embed, ["word::n"])
    if any(name.startswith("embeddings:") for name in versions):  # which are those of the files alone
        for module in "onnxruntime", "tokenizers":
            if not find_spec(module):
                yield partial(optional_module, module, "embeddings")
