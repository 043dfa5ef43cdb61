"""Keeps the recorded models' figures and pages between builds. Nothing of the user's goes in."""

import gzip
import hashlib
import shutil
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import TypeAdapter

import llmdrift
from llmdrift.content import Folder, content_dir
from llmdrift.errors import LlmdriftError
from llmdrift.files import atomic_file, home
from llmdrift.reports.leaderboard.results import fingerprint
from llmdrift.scoring import StudyScores

T = TypeVar("T")

FORMAT = 1


def cached(key: Any, kind: TypeAdapter[T], compute: Callable[[], tuple[T, bool]]) -> T:
    """`compute` gives the value, and whether a later build may use it.

    `key` must hold every input that is not part of the installation.
    """
    folder = home() / "cache" / "leaderboard" / f"{FORMAT}-{installation_digest()}"
    path = folder / f"{fingerprint(key, length=32)}.json.gz"
    with suppress(OSError, EOFError, ValueError, zlib.error):  # gzip's checksum finds any damage
        return kind.validate_json(gzip.decompress(path.read_bytes()))
    value, is_repeatable = compute()
    if is_repeatable:
        with suppress(OSError, ValueError, LlmdriftError):
            with atomic_file(path) as stream:
                stream.write(gzip.compress(kind.dump_json(value), compresslevel=1))
            for outdated in set(folder.parent.iterdir()) - {folder}:
                shutil.rmtree(outdated)
    return value


def is_repeatable(scores: StudyScores) -> bool:
    """False if a reply could not be scored. The sandbox may work the next time."""
    failed = (scored.attempt for scored in scores.scored if scored.outcome == "error")
    return all(any(turn.reply.error for turn in attempt.exchanges) for attempt in failed)


@cache
def installation_digest() -> str:
    """Of llmdrift's code and content, which pins the data's checksums, and of the libraries."""
    roots = [Path(llmdrift.__file__).parent, *map(content_dir, get_args(Folder))]
    files = {path for root in roots for path in root.rglob("*") if "__pycache__" not in path.parts}
    libraries = sorted(info.name for entry in sys.path for info in Path(entry).glob("*.dist-info"))
    digest = hashlib.sha256(repr((sys.version, libraries)).encode())
    for path in sorted(filter(Path.is_file, files)):
        digest.update(hashlib.sha256(path.name.encode() + path.read_bytes()).digest())
    return digest.hexdigest()[:16]
