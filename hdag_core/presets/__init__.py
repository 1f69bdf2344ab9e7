"""Named kernels: each JSON file here is one, under the name of the file."""
