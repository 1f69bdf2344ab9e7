"""Downloading from a GitHub repository at one commit, and checking what arrives."""

import tarfile
import zlib
from dataclasses import dataclass
from fnmatch import fnmatchcase
from hashlib import sha256
from http.client import HTTPException, IncompleteRead
from io import BytesIO
from urllib.error import HTTPError
from urllib.request import urlopen

GITHUB = "https://github.com"
SILENT_SECONDS = 60

Content = bytes | dict[str, bytes]  # one file, or several by their paths


class DownloadError(Exception):
    pass


@dataclass(frozen=True)
class Repository:
    name: str
    commit: str


@dataclass(frozen=True)
class File:
    repository: Repository
    path: str
    sha256: str

    @property
    def location(self) -> str:
        return f"{self.repository.name}/raw/{self.repository.commit}/{self.path}"


@dataclass(frozen=True)
class Files:
    """All that match a pattern, taken from the repository's archive to spare a request for each."""

    repository: Repository
    pattern: str
    sha256: str  # of the files, since the archive's own bytes depend on how GitHub compresses it

    @property
    def location(self) -> str:
        return f"{self.repository.name}/archive/{self.repository.commit}.tar.gz"


Source = File | Files


class Downloader:
    """Asks for each source once, whatever comes of it, since several files are made from one."""

    def __init__(self, base: str) -> None:
        self.base = base.rstrip("/")
        self.outcomes: dict[Source, Content | DownloadError] = {}

    def fetch(self, source: Source) -> Content:
        if source not in self.outcomes:
            try:
                self.outcomes[source] = _download(source, f"{self.base}/{source.location}")
            except DownloadError as error:
                self.outcomes[source] = error
        if isinstance(outcome := self.outcomes[source], DownloadError):
            raise outcome
        return outcome


def _download(source: Source, address: str) -> Content:
    body = _get(address)
    content = _unpacked(body, source.pattern, address) if isinstance(source, Files) else body
    if (found := _checksum(content)) != source.sha256:
        raise DownloadError(
            f"{address} has the wrong checksum, so it was not used: its SHA-256 is {found}, "
            f"and should be {source.sha256}"
        )
    return content


def _checksum(content: Content) -> str:
    """Of one file, or of what `sha256sum` prints for several in the order of their paths."""
    if isinstance(content, dict):
        content = "".join(f"{_checksum(content[path])}  {path}\n" for path in sorted(content)).encode()
    return sha256(content).hexdigest()


def _get(address: str) -> bytes:
    try:
        with urlopen(address, timeout=SILENT_SECONDS) as response:
            return response.read()
    except HTTPError as error:
        error.close()
        raise DownloadError(f"{address} answered {error.code} {error.reason}") from None
    except IncompleteRead:
        raise DownloadError(f"the download of {address} was cut off; run the command again") from None
    except (OSError, HTTPException, ValueError) as error:
        reason = getattr(error, "reason", error)
        raise DownloadError(f"cannot download {address} ({reason}); check the network or --mirror") from None


def _unpacked(body: bytes, pattern: str, address: str) -> dict[str, bytes]:
    files = {}
    try:
        with tarfile.open(fileobj=BytesIO(body), mode="r:gz") as archive:
            for member in archive:
                path = member.name.partition("/")[2]  # everything lies in one folder, named after the commit
                if member.isfile() and fnmatchcase(path, pattern) and (file := archive.extractfile(member)):
                    files[path] = file.read()
    except (tarfile.TarError, zlib.error, EOFError, OSError) as error:
        raise DownloadError(f"{address} is not a whole archive ({error}); run the command again") from None
    return files
