"""Listed features: sparse vectors with hashed keys, and the indexes in which they meet."""
