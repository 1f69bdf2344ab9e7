"""The terms that are worth trying on some inputs."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from hdag_core.kernels.base import presets
from hdag_core.kernels.vectors import LinearKernel
from hdag_core.language.embeddings import MINI_LM, MULTILINGUAL, SECONDS_A_CHARACTER
from hdag_core.language.pipelines import ENGLISH, pipeline_names
from hdag_core.language.wordnet import wordnet_versions
from hdag_core.learning.texts import Writing
from hdag_core.mappings.spans.base import usual_roles
from hdag_core.structures.base import Structure, convert_each
from hdag_core.structures.proposition import Proposition
from hdag_core.structures.vector import Vector
from hdag_core.structures.views import QUESTION_AND_ANSWER

Candidate = tuple[str, dict[str, Any] | str]  # its name, and its kernel or why it is not tried

SAMPLE = 200
EMBEDDING_DOCUMENTS = 20.0  # seconds by estimate; an encoder adds little to the words of a long text
LONGEST_PARSED = 20_000  # characters; the work on one text grows with its square
MOST_PIPELINES = 2
SMALL_GRAPH = 150  # nodes; paths and sequences grow with their square
SMALL_TREE = 200  # nodes; in larger ones, large fragments drown all else unless the decay is low


def candidates(inputs: Sequence[Structure], holds_matrix: bool) -> Iterator[Candidate]:
    """The cheap ones first. Without the whole matrix, a linear kernel takes the place of a Gaussian one."""
    sample = inputs[:: len(inputs) // SAMPLE + 1]
    if views := [
        name for name in inputs[0].named_parts() if all(name in one.named_parts() for one in sample)
    ]:
        yield from _for_views(inputs, views, holds_matrix)
    elif all(structure.parts(Proposition) for structure in sample):
        names = "role features", "extended role features", "the predicate's frame"
        yield from zip(names, presets()["roles"]["terms"], strict=True)
    elif all(structure.parts(Vector) for structure in sample):
        yield from _for_vectors([vector for structure in sample for vector in structure.parts(Vector)])
    elif writing := Writing.of(inputs):
        if marked := usual_roles(inputs):
            yield from _for_spans("relations" if len(marked) == 2 else "target", writing)
        else:
            yield from _for_text(inputs, writing, holds_matrix)
    elif all(structure.as_tokens() is not None for structure in sample):
        yield from ((f"sequences of {size}", {"type": "sequence", "max_size": size}) for size in (1, 2, 3))
    else:
        yield from _for_graphs(inputs)


def _for_text(inputs: Sequence[Structure], writing: Writing, holds_matrix: bool) -> Iterator[Candidate]:
    def counted(unit: str) -> dict[str, Any]:
        return {"type": "linear", "map": [{"type": unit, "log_counts": True}, "tfidf"]}

    if not writing.lacks_spaces:
        yield "words and pairs", counted("words")
    yield "characters", counted("characters")
    is_parsed = inputs[0].given_parse() is not None
    is_long = writing.is_documents or writing.longest > LONGEST_PARSED
    if is_long and not writing.is_documents:
        yield (
            "the kernels for sentences",
            f"one text has {writing.longest:,} characters; shorten or remove it",
        )
    if not (writing.lacks_spaces or is_long):
        yield "words in order", {"type": "sequence", "max_size": 2}
    seconds = SECONDS_A_CHARACTER * writing.length * len(inputs)
    for model in [MINI_LM] if writing.is_english else [MULTILINGUAL, MINI_LM]:
        kernel = {"type": "rbf" if holds_matrix else "linear", "map": {"type": "embedding", "model": model}}
        too_long = writing.is_documents and seconds > EMBEDDING_DOCUMENTS
        yield (
            f"embeddings by {model}",
            f"they would take about {seconds:,.0f} s on one core" if too_long else kernel,
        )
    if is_long:
        return
    if writing.is_english:
        yield from _with_or_without_wordnet(("phrases", "dependencies"), presets()["english"]["terms"])
        yield "word vectors in context", {"type": "linear", "map": "words-in-context"}
        return
    foreign = [name for name in pipeline_names() if not name.startswith("en_")]
    for pipeline in [ENGLISH] if is_parsed else foreign[:MOST_PIPELINES]:
        mapping = {"type": "dependency-dag", "pipeline": pipeline}
        yield (
            "dependencies" + ("" if is_parsed else f" by {pipeline}"),
            {"type": "hdag", "max_size": 2, "map": mapping},
        )


def _for_spans(preset: str, writing: Writing) -> Iterator[Candidate]:
    names = ("the path", "the words between") if preset == "relations" else ("the context", "all lemmas")
    yield "all words", {"type": "sequence", "max_size": 1 if writing.is_documents else 2, "map": "marks"}
    for name, term in _with_or_without_wordnet(names, presets()[preset]["terms"]):
        yield name, term | {"map": ["marks", term["map"]]}
    yield "span vectors", presets()[f"{preset}-embeddings"]["terms"][1]


def _with_or_without_wordnet(
    names: Sequence[str], terms: list[dict[str, Any]]
) -> Iterator[tuple[str, dict[str, Any]]]:
    for name, term in zip(names, terms, strict=True):
        yield name, term
        attributes = term["map"]["attributes"]
        if "sense" in attributes and not wordnet_versions():
            others = {
                kind: weight for kind, weight in attributes.items() if kind not in ("sense", "hypernym")
            }
            yield f"{name} without WordNet", term | {"map": term["map"] | {"attributes": others}}


def _for_views(inputs: Sequence[Structure], views: list[str], holds_matrix: bool) -> Iterator[Candidate]:
    members = {
        name: [one for structure in inputs for one in structure.named_parts().get(name, ())] for name in views
    }
    if all(Writing.of(members.get(side, [])) for side in QUESTION_AND_ANSWER):
        yield "shared keywords", {"type": "pair-similarity", "of": "keywords"}
        yield from ((f"the {side}'s words", {"type": "bag", "view": side}) for side in QUESTION_AND_ANSWER)
        yield from zip(("linked tags", "linked graphs"), presets()["answers"]["terms"], strict=True)
        yield "similar embeddings", presets()["answers-embeddings"]["terms"][1]
        return
    for view in filter(members.get, views):
        for name, kernel in candidates(members[view], holds_matrix):
            if isinstance(kernel, dict):  # its own view may be in use
                kernel = (
                    kernel | {"view": view}
                    if "view" not in kernel
                    else {"type": "sum", "view": view, "terms": [kernel]}
                )
            yield f"{view}: {name}", kernel


def _for_vectors(sample: list[Vector]) -> Iterator[Candidate]:
    yield "cosines", {"type": "linear"}
    yield "inner products", {"type": "linear", "normalize": False}
    products = LinearKernel(normalize=False).gram(sample)
    if (
        spread := float(2 * (np.mean(products.diagonal()) - products.mean()))
    ) > 0:  # the mean squared distance
        for width in 0.25, 1, 4, 16:
            gamma = float(f"{width / spread:.2g}")
            yield f"rbf with gamma {gamma:g}", {"type": "rbf", "gamma": gamma}


def _for_graphs(inputs: Sequence[Structure]) -> Iterator[Candidate]:
    networks = convert_each(lambda structure: structure.as_network(), inputs)
    largest = max(len(network.attributes) if network else 0 for network in networks)
    yield "labels", {"type": "bag"}
    for depth in 2, 5:
        yield f"wl of depth {depth}", {"type": "wl", "depth": depth}
    if all(structure.as_tree() is not None for structure in inputs):
        for decay in (0.1, 0.4) if largest <= SMALL_TREE else (0.01, 0.1):
            yield f"sst with decay {decay}", {"type": "sst", "decay": decay}
        yield "ptk", {"type": "ptk", "decay": 0.4 if largest <= SMALL_TREE else 0.1}
        return
    yield "wl with assignment", {"type": "wl", "depth": 5, "assignment": True}
    if largest <= SMALL_GRAPH:
        yield "shortest paths", {"type": "shortest-path"}
        if all(structure.has_order for structure in inputs):
            yield from ((f"hdag of size {size}", {"type": "hdag", "max_size": size}) for size in (2, 3))
