"""From text and CoNLL-U to graphs, trees, tokens and vectors."""
