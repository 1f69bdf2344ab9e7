"""Language resources: spaCy pipelines, WordNet, word vectors and sentence embeddings."""
