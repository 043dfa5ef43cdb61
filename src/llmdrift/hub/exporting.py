"""Writes the repos into a folder, where the stock libraries find them by their Hub names."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from llmdrift.errors import LlmdriftError, MeasurementError, UsageError
from llmdrift.files import atomic_file
from llmdrift.hub.catalog import Files, built, choose, entries
from llmdrift.hub.repo import MANIFEST, NAMESPACE, Changes, Report, changes_to, check_name


def export(
    target: Path, only: Sequence[str] = (), namespace: str = NAMESPACE, overwrite: bool = False
) -> Iterator[Report]:
    """Writes `target/namespace/NAME` for each dataset and metric. One failure stops no other."""
    root = target / check_name(namespace, "--namespace")
    chosen = choose(entries(namespace), only)
    try:
        root.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(
            f"Cannot export to {root}: {error.strerror}. Name a folder that you can write to."
        ) from error
    for entry in chosen:
        files = built(entry, f"{namespace}/{entry.name}", only)
        if isinstance(files, Report):
            yield files
        else:
            yield _synced(root / entry.name, entry.kind, files, overwrite)
    if not only:
        yield from _remove_retired(root, {entry.name for entry in chosen})


def _remove_retired(root: Path, current: set[str]) -> Iterator[Report]:
    """Takes out what an earlier llmdrift exported and this one no longer has."""
    for manifest in sorted(root.glob(f"*/{MANIFEST}")):
        folder = manifest.parent
        if folder.name not in current:
            report = _synced(folder, "folder", {}, overwrite=False)
            if report.removed:
                yield replace(report, status="removed")


def _synced(path: Path, kind: str, files: Files, overwrite: bool) -> Report:
    name = f"{path.parent.name}/{path.name}"
    try:
        folder = _Folder(path)
        changes = changes_to(folder, path.name, files, overwrite)
        folder.apply(changes)
    except LlmdriftError as error:
        return Report.failure(name, kind, error)
    except OSError as error:
        problem = f"Cannot update {error.filename}: {error.strerror}. Check its permissions."
        return Report.failure(name, kind, MeasurementError(problem))
    return Report.of(name, kind, changes, existed=bool(folder.paths))


class _Folder:
    def __init__(self, root: Path) -> None:
        self._root = root
        # Only a path that is found here is ever removed, whatever a manifest says.
        files = (path for path in root.rglob("*") if path.is_file())
        self.paths = {path.relative_to(root).as_posix() for path in files}

    def read(self, path: str) -> bytes:
        return (self._root / path).read_bytes()

    def holds(self, path: str, data: bytes) -> bool:
        return self.read(path) == data

    def apply(self, changes: Changes) -> None:
        # Removals go first: after an interruption, the old manifest still lists what is left.
        for path in changes.remove:
            (self._root / path).unlink()
            with suppress(OSError):
                (self._root / path).parent.rmdir()
        for path, data in changes.write.items():
            with atomic_file(self._root / path) as stream:
                stream.write(data)
        with suppress(OSError):
            self._root.rmdir()
