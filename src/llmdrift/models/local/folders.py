"""Digests of a checkpoint's folder, which has no commit to go by."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from llmdrift.errors import UsageError
from llmdrift.files import home

# What loading reads. A trainer's logs and optimizer states may change beside these.
_MODEL_FILES = (
    "*.safetensors",
    "pytorch_model*.bin",
    "adapter_model.bin",
    "*.index.json",
    "*config.json",
    "chat_template.*",
    "tokenizer.*",
    "*vocab*",
    "merges.txt",
    "*.model",
    "added_tokens.json",
    "special_tokens_map.json",
    "tekken.json",
)
_WORTH_REMEMBERING_BYTES = 1 << 24


def listing_digest(folder: Path) -> str:
    """Of the files' names, sizes and times."""
    files = sorted(file for file in folder.iterdir() if file.is_file())
    return _short([(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files])


def content_digest(folder: Path) -> str:
    """The same for a copy on any machine. A large file is read only the first time it is seen."""
    files = sorted({file for glob in _MODEL_FILES for file in folder.glob(glob) if file.is_file()})
    try:
        with ThreadPoolExecutor() as threads:
            digests = list(threads.map(_sha256, files))
    except OSError as error:
        raise UsageError(f"Cannot read hf:{folder}: {error}") from error
    return _short([(file.name, digest) for file, digest in zip(files, digests, strict=True)])


def _sha256(file: Path) -> str:
    stat = file.stat()
    if stat.st_size < _WORTH_REMEMBERING_BYTES:
        return hashlib.sha256(file.read_bytes()).hexdigest()
    # A copy may keep a file's size and time of modification, but not its time of change.
    seen = (str(file.resolve()), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino)
    memo = home() / "digests" / _short(seen)
    with suppress(OSError):
        if len(digest := memo.read_text()) == 64:
            return digest
    with file.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
    with suppress(OSError):
        memo.parent.mkdir(exist_ok=True)
        memo.write_text(digest)
    return digest


def _short(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
