"""The tree kernels, over an index of the subtrees that trees share."""
