"""Table 2 of Suzuki, Sasaki and Maeda (2003), redone on TREC's training questions: 5-fold F-measure.

python -m benchmarks.trec_paper
"""

from benchmarks import texts as shared
from benchmarks.common import print_header, print_row, read_table

SIZES = (1, 2, 3, 4)
TYPES = {
    "Dates": lambda fine: fine == "NUM:date",
    "Places": lambda fine: fine.startswith("LOC:"),
    "Organisations": lambda fine: fine == "HUM:gr",
    "Numbers": lambda fine: fine.startswith("NUM:") and fine != "NUM:date",
}

# The paper's attributes: words, entity tags and semantic classes, none weighted above another.
WORDS = {"lemma": 1, "sense": 1}
FLAT = {**WORDS, "entity": 1}
HDAG = {"type": "hdag", "attributes": WORDS, "entities": 1, "chunks": 1, "head": 0, "start": False}
TOKENS = {"type": "tokens", "attributes": FLAT}


def kernels(size):
    def hdag(mapping):
        return {"type": "hdag", "max_size": size, "skip": 0.5, "map": mapping}

    bag = {"type": "bag", "normalize": False, "map": TOKENS}
    pieces = {"type": "dependency", "max_size": size, "decay": 0.5, "map": {"type": "loct", "label": "lemma"}}
    return {
        "HDAG-K": hdag({**HDAG, "edges": "dependencies"}),
        "DAG-K": hdag({"type": "dependency-dag", "attributes": FLAT, "start": False}),
        "DS-K": pieces if size > 1 else None,  # a piece has two words or more
        "Seq-K": hdag(TOKENS),
        "BOW-K": {"type": "polynomial", "of": bag, "degree": size, "normalize": True},
    }


def main():
    options = shared.argument_parser(__doc__).parse_args()
    train = read_table("trec-qc/train.csv")
    tasks = [[int(belongs(fine)) for fine in train["fine"]] for belongs in TYPES.values()]
    print_header(
        "Kernel", "Size", *(f"{name} ({sum(labels)})" for name, labels in zip(TYPES, tasks, strict=True))
    )
    rows = [(name, size, kernels(size)[name]) for name in kernels(1) for size in SIZES]
    with shared.analysed(train["text"], options.analyses) as texts:
        for name, size, spec in [*rows, ("`english`", 2, "english")]:
            if spec:
                gram = shared.gram(spec, texts)
                scores = [shared.cross_validated(gram, labels).classes[1].f1 for labels in tasks]
                print_row(name, size, *(f"{score:.3f}".removeprefix("0") for score in scores))


if __name__ == "__main__":
    main()
