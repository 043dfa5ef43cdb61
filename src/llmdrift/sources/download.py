"""Fetches a pinned file once: from the mirror, else from GitHub, and never without its checksum."""

import hashlib
import os
from collections.abc import Sequence
from contextlib import nullcontext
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
            failures.append(f"{_without_login(location)}: {error.strerror or error}")
            continue
        if source.matches(data):
            with atomic_file(target) as stream:
                stream.write(data)
            return target
        failures.append(
            f"{_without_login(location)}: checksum mismatch, expected {source.checksum}"
        )
    raise MeasurementError(
        f"Cannot get {source.path} of {source.repo}. Tried:\n  " + "\n  ".join(failures) + "\n"
        "Connect to the internet, or set LLMDRIFT_MIRROR to a folder or URL that holds an intact "
        f"{source.repo}/{source.commit}/{source.path}."
    )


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


def _without_login(location: str | Path) -> str:
    if isinstance(location, Path):
        return str(location)
    url = urlsplit(location)
    return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"


def _read(location: str | Path, show_progress: bool, tries: int = _TRIES) -> bytes:
    """Raises OSError. A download that breaks off, or meets a server's error, is tried again."""
    if isinstance(location, Path):
        return location.read_bytes()
    import httpx2

    from llmdrift.tls import certificate_problem

    try:
        return _download(location, show_progress)
    except httpx2.HTTPStatusError as error:
        cause, is_temporary = f"HTTP {error.response.status_code}", error.response.is_server_error
    except (httpx2.RemoteProtocolError, httpx2.ReadError):
        cause, is_temporary = "the download was cut short", True
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
        cause, is_temporary = certificate_problem(error) or str(error), False
    if is_temporary and tries > 1:
        return _read(location, show_progress, tries - 1)
    raise OSError(cause)


def _download(url: str, show_progress: bool) -> bytes:
    import httpx2

    from llmdrift.tls import ssl_context

    parsed, data = httpx2.URL(url), bytearray()
    with httpx2.stream(
        "GET",
        _without_login(url),  # the client logs it
        auth=(parsed.username, parsed.password) if parsed.userinfo else None,
        headers={"Accept-Encoding": "identity"},
        follow_redirects=True,
        timeout=_TIMEOUT_SECONDS,
        verify=ssl_context(),
    ) as response:
        size = int(response.raise_for_status().headers.get("Content-Length", 0)) or None
        bar = progress(f"Downloading {url.rpartition('/')[2]}", size)
        with bar if show_progress else nullcontext(lambda _: None) as advance:
            for chunk in response.iter_raw():
                data += chunk
                advance(len(chunk))
    return bytes(data)
