"""Validated, immutable inputs: graphs, trees, tokens, text, vectors and views."""
