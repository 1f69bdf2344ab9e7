"""Fetch the benchmarks' public data into benchmark-data/, and print its credit and terms.

With HDAG_SHARED_DIR set, download nothing, and say which files its data/ folder has.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from benchmarks.common import data_folder, supplied_folder
from benchmarks.data.download import GITHUB, Downloader, DownloadError
from benchmarks.data.sets import SETS, Recipe, Unavailable
from benchmarks.data.writing import write_whole
from hdag_core import ResourceError


def main(arguments: Sequence[str] | None = None) -> int:
    options = _options(arguments)
    downloader = Downloader(options.mirror)
    complete = True
    print(f"The data is in {data_folder()}" + (", so nothing is downloaded" if supplied_folder() else ""))
    for name in dict.fromkeys(options.sets or SETS):
        data_set = SETS[name]
        print(f"\n{name}\n  Credit: {data_set.credit}\n  Terms: {data_set.terms}")
        for file, recipe in data_set.files.items():
            print(f"  {file}: ", end="", flush=True)
            there, outcome = _provide(data_folder() / name / file, recipe, downloader)
            print(outcome)
            # A plain run has done its job once it has everything that can be fetched.
            excused = isinstance(recipe, Unavailable) and not options.sets and not supplied_folder()
            complete &= there or excused
    if not complete:
        print("\nSome files are missing. The others are kept, and another run skips them.")
    return 0 if complete else 1


def _options(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.data", description=__doc__)
    parser.add_argument("sets", nargs="*", metavar="SET", help=f"of {', '.join(SETS)}; by default all")
    parser.add_argument(
        "--mirror",
        default=GITHUB,
        metavar="ADDRESS",
        help="serves OWNER/NAME/raw/COMMIT/PATH and OWNER/NAME/archive/COMMIT.tar.gz (default: %(default)s)",
    )
    options = parser.parse_args(arguments)
    if unknown := [name for name in options.sets if name not in SETS]:
        parser.error(f"there is no set {unknown[0]!r}; choose from {', '.join(SETS)}")
    if not options.mirror.startswith(("http://", "https://")):
        parser.error("--mirror must start with http:// or https://")
    return options


def _provide(path: Path, recipe: Recipe | Unavailable, downloader: Downloader) -> tuple[bool, str]:
    """Whether the file is there afterwards, and what to tell the user."""
    if path.is_file():
        return True, "already there"
    if supplied_folder():
        return False, "MISSING"
    if isinstance(recipe, Unavailable):
        return False, f"NOT FETCHED: {recipe.reason}. This set has to be supplied through HDAG_SHARED_DIR"
    try:
        write_whole(path, recipe.convert(*map(downloader.fetch, recipe.sources)))
    except (DownloadError, ResourceError, OSError) as error:
        return False, f"FAILED: {error}"
    return True, "written"
