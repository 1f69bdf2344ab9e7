"""The numbers: compiled functions over flat arrays, and the batches that call them."""
