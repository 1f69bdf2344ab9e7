"""Every sentence of two Universal Dependencies treebanks, through every mapping.

    python -m benchmarks.treebanks

A result counts if its JSON form passes validation again and it holds each of the sentence's words.
"""

import gzip

from benchmarks.common import print_header, print_row, shared_data
from hdag_core.mappings.base import MAPPINGS
from hdag_core.structures.inputs import parse_input

TREEBANKS = {"English EWT": "en_ewt", "Japanese GSD": "ja_gsd"}
SPECS = [
    *({"type": "hdag", "edges": edges} for edges in ("order", "dependencies", "both")),
    *({"type": "dependency-dag", "direction": direction} for direction in ("rightward", "down", "up")),
    {"type": "tokens"},
    *({"type": shape, "punctuation": True} for shape in ("grct", "lct", "loct")),
]


def is_whole(mapped, block):
    parse_input(mapped.to_json())
    count = sum(line.partition("\t")[0].isdigit() for line in block.split("\n"))
    return {(word, word + 1) for word in range(count)} <= set(mapped.origin.words)


def main():
    print_header("Treebank", "Sentences", "Mappings", "Valid and whole")
    for name, code in TREEBANKS.items():
        text = gzip.decompress(shared_data(f"treebanks/{code}-ud-dev.conllu.gz").read_bytes()).decode()
        blocks = text.strip().split("\n\n")
        sentences = [parse_input({"conllu": block}) for block in blocks]
        whole = sum(sum(map(is_whole, MAPPINGS.build(spec).apply(sentences), blocks)) for spec in SPECS)
        print_row(name, f"{len(blocks):,}", len(SPECS), f"{whole:,} of {len(blocks) * len(SPECS):,}")


if __name__ == "__main__":
    main()
