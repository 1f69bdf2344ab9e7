"""Telling a data file's format from its name or its first lines."""

import re
from collections.abc import Collection
from itertools import islice
from pathlib import PurePath

from hdag_core.formats.examples import DataFileError, Format, ReadOptions
from hdag_core.formats.lookalikes import refuse_columns, refuse_markup
from hdag_core.formats.tables import has_header
from hdag_core.formats.tu import INDICATOR
from hdag_core.runtime import note
from hdag_core.structures.syntax import SUFFIXES as CODE_SUFFIXES

_SUFFIXES: dict[str, Format] = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".csv": "csv",
    ".tsv": "tsv",
    ".label": "labelled",
    ".ptb": "treebank",
    ".mrg": "treebank",
    ".klp": "klp",
    ".conllu": "conllu",
    ".graphml": "graphml",
    ".gml": "gml",
    ".amr": "penman",
    ".penman": "penman",
    ".ann": "brat",
    ".conllup": "conllu",
    ".cupt": "conllu",
    ".yml": "rasa",
    ".yaml": "rasa",
    ".xlsx": "xlsx",
    ".xlsm": "xlsx",
    ".parquet": "parquet",
    ".libsvm": "svmlight",
    ".svmlight": "svmlight",
    **dict.fromkeys(CODE_SUFFIXES, "code"),
}
# How a file starts that can be nothing else, once its comment lines are gone.
_STARTS: dict[Format, str] = {
    "graphml": r"(<[?!][^>]*+>\s*+)*+<graphml[\s>]",
    "gml": r"((Creator|Version) .*\n)*+graph\s*\[\s*[A-Za-z]\w*\s",
    "rasa": r"(---\n)?(version: .*\n)?nlu:\s",
    "semeval": r'(.*\n)*\d+\s+".*</e\d>.*"(\n|$)',
    "penman": r"\([a-z]\w* / [^\s()]+(\s+:\w|\)(\n|$))",
}
# How a line of each format starts, in the order in which they are tried.
_OPENINGS: dict[Format, str] = {
    "jsonl": r'\{\s*("|$)|\[\s*([{"]|$)',
    "klp": r".*\|B[A-Z]+:",
    "svmlight": r".*\| ?[BE][TV] ?\||[-+]?[\d.][-+\d.,eE]*(\s+(qid|\d+):[-+\d.eE]+)+\s*(#|$)",
    "conllu": r"\d[-.\d]*(\t[^\t]*){9}",
    "treebank": r"([^\s()]+\s+)?\(\s*+[^\s()]*+\s*(\(|$)|\([^\s()]+ [^\s()]+\)$",
    "labelled": r"(.*\s)?__label__\S",
}
_DATA_LINE = re.compile(r"^[ \t]*+(?!#|\*x\*|;;)(\S.{0,2000})", re.MULTILINE)


def suffix_of(name: str) -> str:
    return PurePath(name.lower().removesuffix(".gz")).suffix


def format_by_name(name: str) -> Format | None:
    return _SUFFIXES.get(suffix_of(name))


def format_of(name: str, text: str, options: ReadOptions, labelled: bool) -> Format:
    if by_name := format_by_name(name):
        return by_name
    if re.match(r"\s*#\s*global\.columns", text):
        return "conllu"
    lines = [found[1].rstrip() for found in islice(_DATA_LINE.finditer(text), 20)]
    for format, start in _STARTS.items():
        if re.match(start, "\n".join(lines)):
            return format
    for format, opening in _OPENINGS.items():
        # Most lines count too, or a fault in the first would turn the whole file into plain text.
        fits = [bool(re.match(opening, line)) for line in lines]
        if fits and (fits[0] or 2 * sum(fits) >= len(fits)):
            return format
    refuse_markup(text, lines)
    if options.text_column or options.label_column or options.pair_columns or has_header(lines):
        return "csv"
    refuse_columns(text, lines, labelled)
    if not labelled:
        return "text"
    first_words = re.findall(r"^ *+(\S+)", text, re.MULTILINE)
    if len(first_words) >= 20 and 2 * len(set(first_words)) > len(first_words):
        raise DataFileError(
            "most lines start with a word of their own, so the file seems to have no labels; put a label in "
            "front of each line or, if those words are labels, give --format labelled"
        )
    note("each line's first word is taken for its label; --format names another way to read the file")
    return "labelled"


def binary_format(name: str, content: bytes) -> Format | None:
    if content.startswith(b"PAR1") and content.endswith(b"PAR1"):
        return "parquet"
    if content.startswith(b"PK\x03\x04") and b"xl/workbook.xml" in content:
        return "xlsx"
    by_name = format_by_name(name)
    return by_name if by_name in ("xlsx", "parquet") else None


def folder_format(names: Collection[str]) -> Format | None:
    """Of a folder or a ZIP. Files of other kinds need --format."""
    if any(name.endswith(".ann") for name in names):
        return "brat"
    inner = [name for name in names if "/" in name]
    is_plain = all(map(is_document, inner)) and not any(name.endswith(INDICATOR) for name in names)
    return "documents" if inner and is_plain else None


def is_document(name: str) -> bool:
    return suffix_of(name) in ("", ".txt", ".text", ".md", ".eml") or suffix_of(name)[1:].isdecimal()
