"""What this machine has."""

from hdag_core.language.catalog import configured
from hdag_core.language.embeddings import embedding_names
from hdag_core.language.pipelines import pipeline_names
from hdag_core.language.wordnet import wordnet_versions


def available() -> dict[str, list[str] | bool]:
    """The names that a kernel may use. Nothing is loaded."""
    embeddings = embedding_names()
    return {
        "pipelines": pipeline_names(),
        "embeddings": embeddings,
        "word_vectors": sorted({*configured("HDAG_WORD_VECTORS"), *embeddings}),
        "wordnet": bool(wordnet_versions()),
    }
