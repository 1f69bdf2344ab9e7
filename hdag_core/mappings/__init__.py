"""Rewrites of one structure into another, applied before a kernel takes features."""
