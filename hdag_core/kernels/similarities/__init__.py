"""Sources of word similarity for the semantic tree kernels. Each module here is found on its own."""
