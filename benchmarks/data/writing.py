"""The forms in which the benchmarks read their data, and writing a file whole or not at all."""

import csv
import gzip
from collections.abc import Iterable, Sequence
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson


def table(header: Sequence[str], rows: Iterable[Sequence[str]], line_end: str = "\r\n") -> bytes:
    text = StringIO()
    csv.writer(text, lineterminator=line_end).writerows([header, *rows])
    return text.getvalue().encode()


def json_lines(records: Iterable[object]) -> bytes:
    return b"".join(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE) for record in records)


def write_whole(path: Path, content: bytes) -> None:
    """Compresses the content if the name ends in .gz."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent, prefix=".partial-") as folder:
        draft = Path(folder, path.name)
        draft.write_bytes(gzip.compress(content, mtime=0) if path.suffix == ".gz" else content)
        draft.replace(path)
