"""Support vector machines on numbers alone: on a Gram matrix, and on explicit vectors."""
