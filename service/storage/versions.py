"""A folder of named, numbered files, which any number of processes may share.

Version N of a name is NAME/N.SUFFIX. Its summary, NAME/N.json, is written first and is emptied rather than
removed on deletion, so the highest such file is the highest number ever given.

The default is the newest version. Once a name has the file NAME/promoted, it is the last version listed there
that still exists. That file is written before a version that is not promoted, and is read after the version.
"""

import os
import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import orjson
from filelock import FileLock

from hdag_core.errors import InputError, quoted
from hdag_core.files import sync_folder, written_atomically

NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"
_FILE = re.compile(r"([1-9][0-9]*)\.(\w+)")

Summary = dict[str, Any]


class NotStored(LookupError):
    def __init__(self, detail: str, missing: str) -> None:
        super().__init__(detail)
        self.missing = missing  # the kind of thing, such as "model" or "version"


class DamagedSummary(Exception):
    """The version is there, but its summary cannot be read."""


def check_name(name: str, noun: str = "model") -> str:
    if not re.fullmatch(NAME_PATTERN, name):
        raise InputError(
            f"{quoted(name)} cannot name a {noun}; use up to 64 letters, digits, dots, dashes and "
            "underscores, starting with a letter or a digit"
        )
    return name


class VersionedStore:
    def __init__(self, folder: Path, noun: str = "model", suffix: str = "hdag") -> None:
        self.folder, self.noun, self.suffix = folder, noun, suffix
        self._newest: dict[str, int] = {}

    def path(self, name: str, version: int, kind: str = "") -> str:
        return (
            f"{self.folder}/{name}/{version}.{kind or self.suffix}"  # a Path would cost a prediction 10% more
        )

    def names(self) -> list[str]:
        found = [name for name in _listing(self.folder) if re.fullmatch(NAME_PATTERN, name)]
        return sorted(name for name in found if self.versions(name))

    def versions(self, name: str) -> list[int]:
        return self._numbers(name, self.suffix)

    def ever_had(self, name: str) -> bool:
        return bool(self._numbers(name, "json"))

    def find(self, name: str, version: int | None = None) -> tuple[int, os.stat_result]:
        """The version, or else the default one, and its file's state."""
        found = self._version_or_newest(name, version)
        if version or (promoted := self._promoted(name)) is None:
            return found
        for number in reversed(promoted):
            with suppress(FileNotFoundError):
                return number, os.stat(self.path(name, number))  # noqa: PTH116
        known = ", ".join(map(str, self.versions(name)[-20:]))
        remedy = f"name one of its versions ({known}), or promote one with PUT /models/{name}/default"
        raise NotStored(f"the {self.noun} {name!r} has no default version; {remedy}", "default")

    def default(self, name: str) -> int | None:
        with suppress(NotStored):
            return self.find(name)[0]
        return None

    def promote(self, name: str, version: int) -> None:
        self.find(name, version)
        with self._lock(name):
            self.find(name, version)
            self._write_promoted(
                name, [*(number for number in self._defaults(name) if number != version), version]
            )

    def _promoted(self, name: str) -> list[int] | None:
        if not os.access(path := f"{self.folder}/{name}/promoted", os.F_OK):
            return None
        # A damaged file promotes nothing, since a guess could put an untried version in use.
        words = Path(path).read_bytes().split()
        return list(map(int, words)) if all(word.isdigit() and len(word) < 11 for word in words) else []

    def _defaults(self, name: str) -> list[int]:
        """The versions that have been the default, the present one last."""
        versions, promoted = self.versions(name), self._promoted(name)
        return versions if promoted is None else [number for number in promoted if number in versions]

    def _write_promoted(self, name: str, versions: list[int]) -> None:
        with written_atomically(self.folder / name / "promoted") as file:
            file.writelines(b"%d\n" % version for version in versions)

    def _version_or_newest(self, name: str, version: int | None) -> tuple[int, os.stat_result]:
        guess = version or self._newest.get(name)
        with suppress(FileNotFoundError, NotADirectoryError):
            if guess and (version or not os.access(self.path(name, guess + 1, "json"), os.F_OK)):
                return guess, os.stat(self.path(name, guess))  # noqa: PTH116
        versions = self.versions(name)
        if not versions or (version and version not in versions):
            raise self.unknown(name, version)
        self._newest[name] = versions[-1]
        try:
            return version or versions[-1], os.stat(self.path(name, version or versions[-1]))  # noqa: PTH116
        except FileNotFoundError:
            raise self.unknown(name, version) from None

    def unknown(self, name: str, version: int | None) -> NotStored:
        if version and (versions := self.versions(name)):
            known = ", ".join(map(str, versions[-20:]))
            return NotStored(f"the {self.noun} {name!r} has no version {version}; it has: {known}", "version")
        return NotStored(f"there is no {self.noun} {name!r}", self.noun)

    def summary(self, name: str, version: int | None = None) -> Summary:
        version, _ = self.find(name, version)
        try:
            stored = orjson.loads(Path(self.path(name, version, "json")).read_bytes())
        except (FileNotFoundError, orjson.JSONDecodeError):
            stored = None
        if not (isinstance(stored, dict) and "created" in stored):
            self.find(name, version)  # it may have been deleted just now
            raise DamagedSummary
        return self._named(name, version, stored)

    def mend(self, name: str, version: int, summary: Summary, keep: bool = True) -> Summary:
        """Take this in place of a damaged summary and, if the folder allows, `keep` it."""
        _, state = self.find(name, version)
        summary = {
            **summary,
            "created": datetime.fromtimestamp(int(state.st_mtime), UTC),
            "bytes": state.st_size,
        }
        if keep:
            with suppress(OSError), self._lock(name):
                self.find(name, version)
                with written_atomically(Path(self.path(name, version, "json"))) as file:
                    file.write(orjson.dumps(summary))
        return self._named(name, version, summary)

    def add(
        self,
        name: str,
        content: bytes | Path,
        summary: Summary,
        only_first: bool = False,
        unless_stored: bool = False,
        promote: bool = True,
    ) -> Summary | None:
        """Store bytes, or move a file here, as the next version.

        `only_first` asks that there never was a version, and `unless_stored` that there is none now.
        """
        folder = self.folder / name
        folder.mkdir(parents=True, exist_ok=True)
        sync_folder(self.folder)
        size = content.stat().st_size if isinstance(content, Path) else len(content)
        summary = {**summary, "created": datetime.now(UTC).replace(microsecond=0), "bytes": size}
        with self._lock(name):
            for draft in folder.glob(".*.partial"):  # of a writer that was killed
                draft.unlink()
            version = max([0, *self._numbers(name, "json"), *self.versions(name)]) + 1
            if (only_first and version > 1) or (unless_stored and self.versions(name)):
                return None
            if not promote or self._promoted(name) is not None:
                self._write_promoted(name, self._defaults(name) + [version] * promote)
            stored_file, summary_file = (
                Path(self.path(name, version, kind)) for kind in (self.suffix, "json")
            )
            try:
                with written_atomically(summary_file) as file:
                    file.write(orjson.dumps(summary))
                if isinstance(content, Path):
                    content.replace(stored_file)
                    sync_folder(folder)
                else:
                    with written_atomically(stored_file) as file:
                        file.write(content)
            except OSError:
                if not stored_file.exists():
                    summary_file.unlink(missing_ok=True)
                raise
            return self._named(name, version, summary)

    def delete(self, name: str, version: int | None = None) -> None:
        """One version, or all."""
        self._version_or_newest(name, version)
        with self._lock(name):
            # The default goes last, so that no other version is ever the default meanwhile.
            default = self.default(name)
            for number in (
                [version] if version else sorted(self.versions(name), key=lambda other: other == default)
            ):
                stored_file = Path(self.path(name, number))
                for file in (
                    stored_file,
                    *stored_file.parent.glob(f"{stored_file.name}-*"),
                ):  # a database's logs
                    file.unlink(missing_ok=True)
                Path(self.path(name, number, "json")).write_bytes(b"")
            sync_folder(self.folder / name)

    def _named(self, name: str, version: int, summary: Summary) -> Summary:
        return {"name": name, "version": version, **summary, "versions": self.versions(name)}

    def _lock(self, name: str) -> FileLock:
        return FileLock(self.folder / name / ".lock")

    def _numbers(self, name: str, kind: str) -> list[int]:
        matches = map(_FILE.fullmatch, _listing(self.folder / name))
        return sorted(int(match[1]) for match in matches if match and match[2] == kind)


def _listing(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)  # noqa: PTH208
    except (FileNotFoundError, NotADirectoryError):
        return []
