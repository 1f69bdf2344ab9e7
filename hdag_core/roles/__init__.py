"""Semantic role labelling: boundary detection, argument classification and re-ranking."""
