"""Mappings of a pair, such as a question and its answer."""
