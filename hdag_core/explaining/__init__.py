"""Why a kernel or a model gave its answer."""
