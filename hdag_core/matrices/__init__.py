"""Matrices past one machine's memory or cores: on disk, and on a Dask cluster."""
