"""The HDAG kernel, by listed features and by recursion over pairs of nodes."""
