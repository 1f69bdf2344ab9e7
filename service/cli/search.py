"""`hdag search` and `hdag duplicates`."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import orjson
from typer import Argument, Option

import hdag_core
from hdag_core import Collection, Explanation, Hit, InputError, Structure
from hdag_core.errors import quoted
from hdag_core.formats.examples import described
from hdag_core.formats.items import item_columns
from hdag_core.formats.tables import cell_text
from hdag_core.learning.options import ClusterOptions
from hdag_core.runtime import report
from hdag_core.search.collection import TOP_K
from hdag_core.search.duplicates import MOST_PAIRS
from service.cli import app
from service.cli.files import Data, ItemDataOptions, is_collection, open_collection, read_item_data
from service.cli.index import NewKernelOption, check_same_kernel
from service.cli.options import MinSizeOption, WorkersOption, parse_kernel, with_flags
from service.cli.output import DELIMITERS, check_output, kind_of, write_json_lines, write_rows
from service.cli.terminal import note, table, working
from service.explanations import hit_json

Row = dict[str, Any]

FEATURES_A_CELL, WIDEST_CELL = 5, 60
EVERY_FEATURE = 1_000_000

Output = Annotated[
    Path | None,
    Option("--output", "-o", help="A .csv or .tsv table, or else JSON Lines.  [default: a table here]"),
]
AsJson = Annotated[bool, Option("--json", help="Print JSON Lines.")]
Filters = Annotated[
    list[str] | None,
    Option(
        "--where",
        metavar="KEY=VALUE",
        help="Only items with this data; repeat it for more. KEY>=LOW and KEY<=HIGH give a range.",
    ),
]


@app.command()
@with_flags
def search(
    collection_file: Annotated[Path, Argument(metavar="COLLECTION", help="What `hdag index` wrote.")],
    data_options: ItemDataOptions,
    texts: Annotated[
        list[str] | None, Argument(metavar="[QUERY]...", help="Text, or an input as JSON.")
    ] = None,
    queries: Annotated[Path | None, Option(metavar="FILE", help="The queries; - is standard input.")] = None,
    ids: Annotated[list[str] | None, Option("--id", metavar="ID", help="A stored item as a query.")] = None,
    top_k: Annotated[int, Option(min=1, metavar="K", help="The most hits for one query.")] = TOP_K,
    min_value: Annotated[float | None, Option(help="The least value of a hit.")] = None,
    where: Filters = None,
    explain: Annotated[bool, Option("--explain", help="Add what each hit shares with its query.")] = False,
    min_size: MinSizeOption = 1,
    output: Output = None,
    as_json: AsJson = False,
    workers: WorkersOption = None,
) -> None:
    """Find the stored items that are most like each query."""
    if sum(map(bool, (texts, queries, ids))) != 1:
        raise InputError("give the queries in one way: as arguments, with --queries, or with --id")
    check_output(output, collection_file, queries)
    how: Row = {
        "top_k": top_k,
        "min_value": min_value,
        "where": _where(where),
        "explain": explain,
        "min_size": min_size,
        "with_input": True,
    }
    with working(workers, data_options.cache_folder), open_collection(collection_file) as collection:
        if queries:
            data = read_item_data(queries, data_options, collection.kernel)
            with data.by_line():
                results = collection.search(data.inputs, **how)
            asked = [
                {"query": id, **_texts(e.input, "query ")}
                for id, e in zip(_ids(data), data.examples, strict=True)
            ]
        else:
            given = texts or ids or []
            with _naming(given):
                results = collection.search(list(map(_input, given)) if texts else None, ids=ids, **how)
            asked = [{"query": query} for query in given]
        if where and not any(results):
            known = ", ".join(map(quoted, next((item.data for item in collection if item.data), {})))
            note(f"check --where; the items' data has keys such as {known}" if known else "no item has data")
    if _wants_json(output, as_json):
        found = zip(asked, results, strict=True)
        write_json_lines(
            output, ({"query": query["query"], "hits": list(map(hit_json, hits))} for query, hits in found)
        )
    else:
        rows = [
            _hit_row(q, *ranked)
            for q, hits in zip(asked, results, strict=True)
            for ranked in enumerate(hits, 1)
        ]
        _show(rows, ["query", "rank", "value", "id"], output, hidden=["query"] * (len(asked) == 1))
    if without := sum(not hits for hits in results):
        note(
            f"nothing was found for {without} of {len(results)} queries"
            if results[1:]
            else "nothing was found"
        )


@app.command()
@with_flags
def duplicates(
    file: Annotated[Path, Argument(metavar="FILE", help="A collection or a data file; - is standard input.")],
    options: ClusterOptions,
    data_options: ItemDataOptions,
    min_value: Annotated[float, Option(help="The least value of a pair.")] = 0.8,
    kernel: NewKernelOption = None,
    where: Filters = None,
    max_pairs: Annotated[int, Option(min=1, metavar="N", help="Refuse more pairs than this.")] = MOST_PAIRS,
    explain: Annotated[
        bool, Option("--explain", help="Add what each pair shares: features or, of source files, lines.")
    ] = False,
    min_size: MinSizeOption = 1,
    output: Output = None,
    as_json: AsJson = False,
) -> None:
    """List the pairs of items that are nearly the same. An item without an id is known by its line."""
    check_output(output, file)
    conditions = _where(where)
    with (
        working(options["workers"], data_options.cache_folder),
        _as_collection(file, kernel, data_options) as collection,
    ):
        pairs = collection.duplicates(min_value, where=conditions, max_pairs=max_pairs, **options)
        groups = pairs.groups
        group_of = {id: number for number, group in enumerate(groups, 1) for id in group}
        rows = [vars(pair) | {"group": group_of[pair.a]} for pair in pairs]
        for index, row in enumerate(rows if explain else ()):
            report("explaining", index, len(rows))
            row |= _in_common(collection, row["a"], row["b"], min_size)
        if _wants_json(output, as_json):
            write_json_lines(output, rows)
        else:
            texts = {id: collection.get(id).input.text_columns() for id in group_of}
            for row in rows:
                row |= {f"{name} {side}": text for side in "ab" for name, text in texts[row[side]].items()}
            _show(rows, ["a", "b", "value", "group"], output)
        note(f"{len(pairs):,} pairs in {len(groups):,} groups, among {len(collection):,} items")


@contextmanager
def _as_collection(file: Path, kernel: str | None, options: ItemDataOptions) -> Iterator[Collection]:
    if is_collection(file):
        with open_collection(file) as collection:
            check_same_kernel(kernel, collection)
            yield collection
        return
    chosen = parse_kernel(kernel or "hdag")
    data = read_item_data(file, options, chosen)
    with (
        TemporaryDirectory(prefix="hdag-") as folder,
        Collection.create(Path(folder, "items"), chosen) as collection,
    ):
        with data.by_line():
            collection.add(data.inputs, _ids(data), item_columns(data.examples)[2])
        yield collection


def _in_common(collection: Collection, a: str | int, b: str | int, min_size: int) -> Row:
    inputs = [collection.get(id).input for id in (a, b)]
    top = EVERY_FEATURE if all(structure.has_lines for structure in inputs) else FEATURES_A_CELL
    why = hdag_core.explain(inputs[0], inputs[1], collection.kernel, top, min_size)
    if top == FEATURES_A_CELL:
        return {"shared": _feature_cell(why)}
    return {f"lines {side}": _line_ranges(why, side, own) for side, own in zip("ab", inputs, strict=True)}


def _line_ranges(why: Explanation, side: str, code: Structure) -> str:
    """Such as `2-6, 9`. A range runs on over blank lines and comments."""
    shared = _lines(place for feature in why.features for place in feature.data.get(side, {}).values())
    network = code.as_network()
    every = sorted(_lines(code.data_of(network.ids if network else ()).values()))
    runs = [list(run) for is_shared, run in groupby(every, shared.__contains__) if is_shared]
    return ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)


def _lines(places: Iterable[Row]) -> set[int]:
    """A node over several lines, such as a function, says nothing of any one of them."""
    return {place["line"] for place in places if place["line"] == place["end_line"]}


def _feature_cell(why: Explanation) -> str:
    return "; ".join(list(dict.fromkeys(feature.feature for feature in why.features))[:FEATURES_A_CELL])


def _ids(data: Data) -> list[Any]:
    """The file's own or, if it has none, the lines; or the examples' numbers, if some share a line."""
    given, lines = item_columns(data.examples)[1], [example.line for example in data.examples]
    places = lines if len(set(lines)) == len(lines) else range(1, len(lines) + 1)
    if given.count(None) == len(given):
        return list(places)
    return [f"line {place}" if id is None else id for id, place in zip(given, places, strict=True)]


def _input(query: str) -> Any:
    if query.lstrip().startswith('{"'):
        try:
            return orjson.loads(query)
        except orjson.JSONDecodeError as error:
            raise InputError(f"{quoted(query)} starts like JSON, and is none ({error.msg})") from None
    return query


@contextmanager
def _naming(queries: Sequence[str]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        match error.location:
            case ("inputs", int(index), *_):
                raise InputError(f"{quoted(queries[index])}: {described(error, 2)}") from None
            case ("ids", *_):
                raise InputError(f"--id: {error.detail}") from None
        raise


def _where(given: list[str] | None) -> Row:
    conditions: Row = {}
    for text in given or ():
        key, equals, value = (part.strip() for part in text.partition("="))
        end = {">": "min", "<": "max"}.get(key[-1:])
        key = key[:-1].strip() if end else key
        if (
            not (key and equals)
            or key.endswith("!")
            or not isinstance(conditions.setdefault(key, {} if end else []), dict if end else list)
        ):
            raise InputError(
                f"--where is {quoted(text)}; give a key either values (year=2020) or a range ('year>=2020')"
            )
        if end:
            conditions[key][end] = value
        else:
            conditions[key].append(value)
            with suppress(orjson.JSONDecodeError):  # a command line does not tell 2020 from "2020"
                if not isinstance(spelled := orjson.loads(value), list | dict):
                    conditions[key].append(spelled)
    return conditions


def _texts(structure: Structure | None, prefix: str = "") -> Row:
    return {prefix + name: text for name, text in (structure.text_columns() if structure else {}).items()}


def _hit_row(query: Row, rank: int, hit: Hit) -> Row:
    row = query | {"rank": rank, "value": hit.value, "id": hit.id} | _texts(hit.input)
    if hit.explanation:
        row["shared"] = _feature_cell(hit.explanation)
    for name, value in (hit.data or {}).items():
        while name in row:
            name = f"data_{name}"
        row[name] = value
    return row


def _wants_json(output: Path | None, as_json: bool) -> bool:
    if as_json and kind_of(output) in DELIMITERS:
        raise InputError(f"--json and the name {output} ask for two formats; give one of them")
    return as_json or (output is not None and kind_of(output) not in DELIMITERS)


def _show(rows: list[Row], header: list[str], output: Path | None, hidden: Sequence[str] = ()) -> None:
    if output:
        write_rows(output, rows, header)
    elif rows:
        names = [name for name in dict.fromkeys(name for row in rows for name in row) if name not in hidden]
        cells = [[f"{row[n]:.4g}" if n == "value" else _short(row.get(n, "")) for n in names] for row in rows]
        print(table(names, cells, left=range(len(names))).removeprefix("\n"))


def _short(value: object) -> str:
    text = " ".join(cell_text(value).split())
    return text if len(text) <= WIDEST_CELL else text[: WIDEST_CELL - 1] + "…"
