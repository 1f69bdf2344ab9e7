"""Fetches the public data that the benchmarks read. `sets` lists it, and `sources` pins its origins."""
