"""The HTTP service and the `hdag` command. Reach it through those, not by import."""
