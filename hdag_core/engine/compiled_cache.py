"""Numba's cache, keyed by all the source that compiled code is made of.

Numba looks only at a function's own file, but its machine code includes the callees from other files.
"""

from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.runtime.nrt import rtsys
from xxhash import xxh3_64_hexdigest

PACKAGE = Path(__file__).parents[1]
# A search for the modules outside the engine would slow every start, so a test keeps this list complete.
SOURCES = (
    "engine/**/[!.]*.py",
    "explaining/fragment_search.py",
    "formats/svmlight/learning.py",
    "learning/solvers/matrix.py",
    "search/vectors.py",
)


def source_files() -> list[Path]:
    return [path for pattern in SOURCES for path in sorted(PACKAGE.glob(pattern), key=str)]


@cache
def source_digest() -> str:
    return xxh3_64_hexdigest(b"\0".join(path.read_bytes() for path in source_files()))


class _NamedBySource(CompileResultCacheImpl):
    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        # In the name, so that an old process and a new one never write to the same file.
        usual = super().get_filename_base(fullname, abiflags)  # type: ignore[no-untyped-call]
        return f"{usual}.{source_digest()}"


class SourceCache(FunctionCache):
    """Raises RuntimeError if no folder that Numba could cache in is writable."""

    _impl_class = _NamedBySource

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba would first import all that it could need to compile, which takes longer than Numba itself.
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)  # type: ignore[no-untyped-call]

    def save_overload(self, sig: Any, data: Any) -> None:
        super().save_overload(sig, data)  # type: ignore[no-untyped-call]
        # What other sources left of this module is of no more use.
        module = self._impl.filename_base.partition(".")[0]
        for path in Path(self.cache_path).glob(f"{module}.*.nb[ic]"):
            if source_digest() not in path.name:
                with suppress(OSError):
                    path.unlink()
