"""From one JSON record, ours or another tool's, to an example."""

from dataclasses import dataclass
from typing import Any

from hdag_core.errors import InputError, quoted
from hdag_core.formats.annotations import Document
from hdag_core.formats.examples import DataFileError, Example, ReadOptions, described
from hdag_core.formats.span_records import Record, spanned
from hdag_core.structures.graph import Graph
from hdag_core.structures.inputs import input_in, parse_input
from hdag_core.structures.properties import NODE_LINK_KEYS, PropertyGraph, is_node_link


@dataclass(frozen=True)
class Declined(Example):
    """One whose annotator, in Prodigy, rejected or ignored its labels."""


def record_example(record: Any, line: int, options: ReadOptions) -> Example:
    try:
        return _example(_as_object(record), line, options)
    except DataFileError:
        raise
    except InputError as error:
        raise DataFileError(described(error), line) from None


def _as_object(record: Any) -> Record:
    match record:
        case {"nodes": list(nodes), "adjacency": list(adjacency)}:
            return _as_node_link(record, nodes, adjacency)
        case dict():
            return record
        case [str(text), dict(annotations)]:  # as spaCy's training examples are written in Python
            return {**annotations, "text": text}
    return {"input": record}


def _as_node_link(record: Record, nodes: list[Any], adjacency: list[Any]) -> Record:
    """From networkx's other JSON form, which lists each node's neighbours."""
    try:
        links = [
            {key: link[key] for key in link if key != "id"} | {"source": node["id"], "target": link["id"]}
            for node, own in zip(nodes, adjacency, strict=True)
            for link in own
        ]
        graph = dict(record.get("graph", ()))
    except (KeyError, TypeError, ValueError, IndexError):
        raise InputError("`adjacency` must list, for each node, its neighbours by `id`") from None
    others = {key: value for key, value in record.items() if key != "adjacency"}
    return others | {"graph": graph, "links": links}


def _required(record: Record, key: str) -> Any:
    if key not in record:
        keys = ", ".join(quoted(known) for known in list(record)[:20]) or "none"
        remedy = ". Name the input's key with --text-column" if key == "input" else ""
        raise InputError(f"there is no key {quoted(key)}; this record has: {keys}{remedy}")
    return record[key]


def _example(record: Record, line: int, options: ReadOptions) -> Example:
    named = options.pair_columns or options.text_columns or (("input",) if "input" in record else ())
    marked = spanned(record, named[0] if named else "text", line) if len(named) < 2 else None
    if marked:
        links = {key: record[key] for key in ("links",) if key in record}
        document = input_in(links, marked.document["text"]) | marked.document
    else:
        document = _document(record, named, options)
    if is_node_link(document) and isinstance(document.get("graph"), dict):
        record = document["graph"] | record  # networkx keeps a graph's own properties there
    used = {
        *named,
        *(marked.keys if marked else ()),
        *(document if isinstance(document, dict) and not named else ()),
    }
    fields = {key: record[key] for key in record if key not in used} if options.keeps_fields else None
    label, group = (
        _label_and_group(record, options, marked is not None) if options.reads_labels else (None, None)
    )
    if is_node_link(document):
        document = Graph.from_properties(
            PropertyGraph.of(document), options.node_attributes, options.edge_label
        )
    structure = parse_input(document)
    if (
        record.get("answer") in ("reject", "ignore")
        and options.label_column != "answer"
        and not options.pair_columns
    ):
        return Declined(structure, None, group, line, fields)
    if marked:
        return Document(structure, label, group, line, fields, relations=marked.relations)
    return Example(structure, label, group, line, fields)


def _document(record: Record, named: tuple[str, ...], options: ReadOptions) -> Any:
    """The input's JSON form."""
    parts = [_required(record, key) for key in named]
    if options.pair_columns:
        return {"views": dict(zip(("question", "answer"), parts, strict=True))}
    if len(parts) > 1:
        if not all(isinstance(part, str | None) for part in parts):
            raise InputError("several keys can be joined only if each holds a text")
        return "\n".join(filter(None, parts))
    if parts:
        return parts[0] and input_in(record, parts[0])
    if is_node_link(record):
        return {key: record[key] for key in NODE_LINK_KEYS if key in record}
    return input_in(record) or _required(record, "input")


def _label_and_group(record: Record, options: ReadOptions, has_spans: bool) -> tuple[Any, Any]:
    others = [key for key in ("cats", "accept", "labels") if isinstance(record.get(key), dict | list)]
    key = options.label_column or (
        "label" if "label" in record else [*others, "relation" if has_spans else "label"][0]
    )
    label = record.get(key)
    if isinstance(label, dict) and all(isinstance(score, int | float) for score in label.values()):
        label = [name for name, score in label.items() if score >= 0.5]
    if isinstance(label, list) and len(label) == 1 and key in ("cats", "accept"):
        label = label[0]
    if any(isinstance(one, bool | dict | list) for one in (label if isinstance(label, list) else [label])):
        raise InputError(f"the label is {quoted(label)}; give one string or number")
    group = _required(record, options.group_column) if options.group_column else record.get("group")
    if isinstance(group, bool | float | list | dict):
        raise InputError(f"the group is {quoted(group)}; give a string or an integer")
    return label, group
