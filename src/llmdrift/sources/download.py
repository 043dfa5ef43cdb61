"""Fetches a pinned file once: from the mirror, else from GitHub, and never without its checksum."""

import hashlib
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from llmdrift.errors import MeasurementError
from llmdrift.files import atomic_file, home
from llmdrift.terminal import progress

GITHUB_RAW = "https://raw.githubusercontent.com"
_TIMEOUT_SECONDS = 30
_TRIES = 3
_PARALLEL_DOWNLOADS = 8


@dataclass(frozen=True)
class Source:
    """A file in a GitHub repository, at one commit."""

    repo: str
    commit: str
    path: str
    checksum: str | None
    """`sha256:HEX` or `git-blob:HEX`. None only where the caller checks a set of files as one."""
    forks: tuple[str, ...] = ()
    """Repositories that hold the same commit, tried in turn."""

    @property
    def cached_at(self) -> Path:
        return home() / "downloads" / self.repo / self.commit / self.path

    def matches(self, data: bytes) -> bool:
        if self.checksum is None:
            return True
        kind, _, expected = self.checksum.partition(":")
        if kind == "git-blob":
            blob = b"blob %d\0" % len(data) + data
            return hashlib.sha1(blob, usedforsecurity=False).hexdigest() == expected
        return hashlib.sha256(data).hexdigest() == expected


def fetch(source: Source) -> Path:
    """The verified local copy."""
    return _fetch(source, show_progress=True)


def fetch_all(sources: Sequence[Source], title: str) -> list[Path]:
    """Many files, several at a time, under one progress bar."""
    from concurrent.futures import ThreadPoolExecutor

    # The first goes alone: offline, it fails once instead of once per worker.
    paths = [_fetch(source, show_progress=False) for source in sources[:1]]
    with progress(f"Fetching {title}", len(sources)) as advance:
        pool = ThreadPoolExecutor(_PARALLEL_DOWNLOADS)
        try:
            for path in pool.map(lambda source: _fetch(source, show_progress=False), sources[1:]):
                paths.append(path)
                advance(1)
        finally:
            pool.shutdown(cancel_futures=True)
    return paths


def _fetch(source: Source, show_progress: bool) -> Path:
    target = source.cached_at
    if target.is_file() and source.matches(target.read_bytes()):
        return target
    failures = []
    for location in _locations(source):
        try:
            data = _read(location, show_progress)
        except OSError as error:
            failures.append(f"{_shown(location)}: {_cause(error)}")
            continue
        if source.matches(data):
            with atomic_file(target) as stream:
                stream.write(data)
            return target
        failures.append(f"{_shown(location)}: checksum mismatch, expected {source.checksum}")
    raise MeasurementError(
        f"Cannot get {source.path} of {source.repo}. Tried:\n  " + "\n  ".join(failures) + "\n"
        "Connect to the internet, or set LLMDRIFT_MIRROR to a folder or URL that holds an intact "
        f"{source.repo}/{source.commit}/{source.path}."
    )


def _cause(error: OSError) -> object:
    from llmdrift.tls import certificate_problem

    return certificate_problem(error) or getattr(error, "reason", None) or error


def _locations(source: Source) -> list[str | Path]:
    paths = [f"{repo}/{source.commit}/{source.path}" for repo in (source.repo, *source.forks)]
    mirror = os.environ.get("LLMDRIFT_MIRROR", "")
    mirrored: list[str | Path] = []
    if mirror.startswith(("http://", "https://")):
        mirrored += [f"{mirror.rstrip('/')}/{quote(path)}" for path in paths]
    elif mirror:
        folder = unquote(urlsplit(mirror).path) if mirror.startswith("file://") else mirror
        mirrored += [Path(folder).expanduser() / path for path in paths]
    if os.environ.get("LLMDRIFT_OFFLINE", "0") != "0":
        return mirrored
    return [*mirrored, *(f"{GITHUB_RAW}/{quote(path)}" for path in paths)]


def _shown(location: str | Path) -> str:
    if isinstance(location, Path):
        return str(location)
    url = urlsplit(location)
    return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"


def _read(location: str | Path, show_progress: bool) -> bytes:
    if isinstance(location, Path):
        return location.read_bytes()
    from http.client import HTTPException
    from urllib.error import HTTPError

    tries_left = _TRIES
    while True:
        tries_left -= 1
        try:
            return _download(location, show_progress)
        except HTTPError as error:
            if error.code < 500 or not tries_left:
                raise OSError(f"HTTP {error.code}") from error
        except (HTTPException, ConnectionError) as error:
            if not tries_left:
                raise OSError("the download was cut short") from error


def _download(url: str, show_progress: bool) -> bytes:
    from base64 import b64encode
    from urllib.request import Request, urlopen

    from llmdrift.tls import ssl_context

    request = Request(_shown(url))
    if login := unquote(urlsplit(url).netloc.rpartition("@")[0]):
        request.add_unredirected_header(
            "Authorization", f"Basic {b64encode(login.encode()).decode()}"
        )
    with urlopen(request, timeout=_TIMEOUT_SECONDS, context=ssl_context()) as response:
        size: int | None = response.length
        if not show_progress:
            return _drain(response.read, size, lambda _: None)
        with progress(f"Downloading {url.rpartition('/')[2]}", size) as advance:
            return _drain(response.read, size, advance)


def _drain(read: Callable[[int], bytes], size: int | None, advance: Callable[[int], None]) -> bytes:
    data = bytearray()
    while chunk := read(1 << 16):
        data += chunk
        advance(len(chunk))
    if size is not None and len(data) < size:
        raise ConnectionError
    return bytes(data)
