"""The tree kernels on dependency trees of TREC's raw questions, six classes, every option at its default.

python -m benchmarks.trec_trees
"""

from benchmarks import texts as shared
from benchmarks.common import print_header, print_row, read_table
from benchmarks.texts import percent


def smoothed(kernel, shape, source):
    similarity = {"type": source, "same_tag": True, "tagged_only": True}
    return {"type": kernel, "map": shape, "similarity": similarity}


BAG = {"type": "bag", "map": {"type": "tokens", "attributes": {"lemma": 1}}}
KERNELS = {
    "ST, GRCT": {"type": "st", "map": "grct"},
    "SST, GRCT": {"type": "sst", "map": "grct"},
    "PTK, GRCT": {"type": "ptk", "map": "grct"},
    "PTK, LCT": {"type": "ptk", "map": "lct"},
    "PTK, LOCT": {"type": "ptk", "map": "loct"},
    "SST with WordNet, GRCT": smoothed("sst", "grct", "wordnet"),
    "SST with word vectors, GRCT": smoothed("sst", "grct", "word-vectors"),
    "PTK with WordNet, LCT": smoothed("ptk", "lct", "wordnet"),
    "PTK with word vectors, LCT": smoothed("ptk", "lct", "word-vectors"),
}
SUMMED = ("SST with WordNet, GRCT", "PTK with word vectors, LCT")


def main():
    options = shared.argument_parser(__doc__).parse_args()
    train, test = (read_table(f"trec-qc/{name}.csv") for name in ("train", "test"))

    def figures(gram):
        results = (
            shared.cross_validated(gram, train["label"]),
            shared.tested(gram, train["label"], test["label"]),
        )
        return [percent(result.metrics["accuracy"]) for result in results]

    print_header("Kernel", "5-fold", "Test", "Plus bag of words: 5-fold", "Test")
    with shared.analysed([*train["text"], *test["text"]], options.analyses) as texts:
        bag = shared.gram(BAG, texts)
        print_row("Bag of words", *figures(bag), "", "")
        total = 0.0
        for name, spec in KERNELS.items():
            gram = shared.gram(spec, texts)
            print_row(name, *figures(gram), *figures(gram + bag))
            if name in SUMMED:
                total += gram
        print_row(" + ".join(SUMMED), *figures(total), *figures(total + bag))


if __name__ == "__main__":
    main()
