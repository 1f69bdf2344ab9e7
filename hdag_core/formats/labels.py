"""The labels of a file's examples, as a task needs them."""

import re
from collections.abc import Sequence
from dataclasses import replace

from hdag_core.errors import InputError, quoted
from hdag_core.formats.examples import DataFileError, Example, Format, Found, number_at, tried
from hdag_core.learning.tasks.base import Task
from hdag_core.structures.base import NUMBER

ROOT_LABELS = "If the root's label is the class, as in a sentiment treebank, give --label-from root"
_OWN_FOLDER = "put the files of each class in a folder of that name, and give the folder that holds those"
_WHERE_LABELS_GO: dict[Format | None, str] = {
    "jsonl": 'give it a "label", or name another key with --label-column',
    **dict.fromkeys(
        ("csv", "tsv", "xlsx", "parquet"),
        "fill it in or remove the row, or name the column with --label-column",
    ),
    "text": "put one in front of each line, and give --format labelled",
    "conllu": "add the comment `# label = x` or, for one label a document, give --format conllu-documents",
    "conllu-documents": "add a comment such as `# label = x`",
    "tu": "add NAME_graph_labels.txt, or choose a column of NAME_graph_attributes.txt with --label-column",
    "penman": "add the comment `# ::label x`, or name another with --label-column",
    "code": _OWN_FOLDER,
    None: "give the item's data a `label`, or name another key with --label-column",
    "treebank": f"put one in front of it, on the same line. {ROOT_LABELS}",
    "documents": _OWN_FOLDER,
    "semeval": "put one on the line under the sentence",
    "brat": "annotate a span or a relation in it",
    **dict.fromkeys(
        ("graphml", "gml"), f"name a property of the graph with --label-column, or {_OWN_FOLDER}"
    ),
}


def split_labels(found: Sequence[Found], separator: str) -> list[Found]:
    if not separator:
        raise InputError(
            "it is empty; give what stands between two classes, such as a comma", ("label_separator",)
        )

    def split(example: Example) -> Example:
        if not isinstance(example.label, str) or _written_list(example.label) or example.label == "[]":
            return example
        return replace(
            example, label=[part.strip() for part in example.label.split(separator) if part.strip()]
        )

    return [split(example) if isinstance(example, Example) else example for example in found]


def _written_list(label: object) -> list[str]:
    """The classes in a cell such as ["a", "b"], ['a', 'b'] or [1, 2], which is how programs write a list."""
    if not (isinstance(label, str) and label.startswith("[") and label.endswith("]")):
        return []
    return ["".join(groups) for groups in re.findall(r""""([^"]*)"|'([^']*)'|([^\s,]+)""", label[1:-1])]


def labelled_by_root(found: Sequence[Found]) -> list[Found]:
    """For a sentiment treebank. The labels inside a tree would give its class away, so each becomes X."""

    def labelled(example: Example) -> Example:
        if (tree := example.input.as_tree()) is None or not tree.labels:
            raise example.fault("--label-from root reads trees, and this is none; leave it out")
        return replace(example, input=tree.without_inner_labels(), label=tree.labels[0])

    return [tried(labelled, example) if isinstance(example, Example) else example for example in found]


def is_sentiment_treebank(found: Sequence[Found]) -> bool:
    trees = [example.input.as_tree() for example in found[:20] if isinstance(example, Example)]
    return bool(trees) and all(
        tree is not None
        and len(tree.labels) > 1
        and all(NUMBER.fullmatch(tree.labels[node]) for node in tree.parents[1:])
        for tree in trees
    )


def with_labels(found: list[Found], task: Task, format: Format | None) -> list[Found]:
    written = [e.label for e in found if isinstance(e, Example) and isinstance(e.label, str)]
    # 0,5 shows that the comma is a decimal one. 1,500 alone does not.
    decimal_comma = not any("." in label for label in written) and any(
        "," in label and not re.fullmatch(r"[-+−]?[1-9]\d{0,2}(,\d{3})+", label) for label in written
    )

    is_sentiment = format == "treebank" and is_sentiment_treebank(found)
    any_label = any(isinstance(example, Example) and example.label is not None for example in found)

    def labelled(example: Example) -> Example:
        label, line = example.label, example.line
        if task.has_label_lists and any_label and not isinstance(label, list):
            return replace(
                example,
                label=[] if label in (None, "") else _written_list(label) or [label] * (label != "[]"),
            )
        if isinstance(label, list) and not task.has_label_lists:
            if len(label) > 1:
                raise example.fault(
                    f"the label is {quoted(label)}; give one string or number, or --task multilabel"
                )
            if not label:
                fault = "this example has no label, as none of its classes holds"
                raise example.fault(f"{fault}; if that is meant, give --task multilabel")
            example = replace(example, label=(label := label[0]))
        if label in (None, ""):
            remedy = _WHERE_LABELS_GO.get(format, "put one in front of it, on the same line")
            if is_sentiment:  # a label in front would leave the answer in the tree
                remedy = "its nodes have numbers, as in a sentiment treebank, so give --label-from root"
            raise example.fault(f"this example has no label; {remedy}")
        if task.has_classes or not isinstance(label, str):
            return example
        if "," in label and not decimal_comma:
            fault = f"the label {quoted(label)} is no plain number; write numbers as 1500 or 1.5"
            raise DataFileError(fault, line)
        plain = label.strip().replace("\N{MINUS SIGN}", "-").replace(",", ".")
        return replace(example, label=number_at(plain, "the label", line))

    return [tried(labelled, example) if isinstance(example, Example) else example for example in found]
