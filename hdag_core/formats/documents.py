"""A folder with a subfolder of text files for each class. Each file is one example."""

from collections.abc import Iterator

from hdag_core.errors import quoted
from hdag_core.formats.examples import DataFileError, Example, Found, ReadOptions, input_at
from hdag_core.formats.folders import Files
from hdag_core.formats.guessing import is_document
from hdag_core.formats.source import decoded
from hdag_core.runtime import note, report


def read_documents(files: Files, options: ReadOptions) -> Iterator[Found]:
    has_classes = any("/" in name for name in files)
    names = [name for name in files if is_document(name) and ("/" in name or not has_classes)]
    if deep := [name for name in names if name.count("/") > 1]:
        found = f"{quoted(deep[0], 200)} is more than one folder deep, so its class is not plain"
        raise DataFileError(f"{found}; give the folder that holds the classes' folders")
    if others := sorted(files.keys() - names):
        note(f"passed over {len(others):,} files that are no text of a class, such as {quoted(others[0])}")
    for index, name in enumerate(names):
        report("reading", index, len(names))
        try:
            if not (text := decoded(files[name](), options.encoding).strip()):
                raise DataFileError("this file is empty; remove it")
            yield Example(input_at(text, 1), name.rpartition("/")[0] or None, line=1, file=name)
        except DataFileError as error:
            yield error.in_member(name)
