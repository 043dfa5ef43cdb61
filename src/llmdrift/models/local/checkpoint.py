"""Names a transformers checkpoint, and its exact weights, without loading them."""

import hashlib
import json
import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from llmdrift.errors import UsageError
from llmdrift.models.local import folders, hub

ADAPTER_CONFIG = "adapter_config.json"
_CONFIGS = ("config.json", ADAPTER_CONFIG)
_FULL_WEIGHTS = tuple(
    name + index
    for name in ("model.safetensors", "pytorch_model.bin")
    for index in ("", ".index.json")
)
_REPO = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)


@dataclass(frozen=True)
class Checkpoint:
    """A repository on the Hub, at a revision, or else the absolute path of a folder.

    It holds a whole model, or a PEFT adapter that names its `base`.
    """

    source: str
    revision: str | None = None

    @classmethod
    def parse(cls, target: str) -> "Checkpoint":
        """Reads `REPO[@REVISION]` or `FOLDER`. A folder that exists wins."""
        folder = Path(os.path.expanduser(target))  # noqa: PTH111 - Path raises on an unknown user
        if os.path.isdir(folder):  # noqa: PTH112 - Path raises on a name that is too long
            if not any((folder / name).is_file() for name in _CONFIGS):
                raise UsageError(
                    f"The folder {folder} holds no config.json or {ADAPTER_CONFIG}. "
                    "Name the folder that `save_pretrained` wrote."
                )
            return cls(str(folder.resolve()))
        repo, at, revision = target.partition("@")
        if not _REPO.fullmatch(repo) or (at and not revision):
            raise UsageError(
                f"'{target}' is neither a folder nor a name on the Hub. "
                "Write hf:OWNER/NAME, hf:OWNER/NAME@REVISION or hf:FOLDER."
            )
        return cls(repo, revision or None)

    @classmethod
    def for_logits(cls, spec: str, needed_by: str = "A detector") -> "Checkpoint":
        """Reads a MODEL string, whose `hf:` may be left out."""
        scheme, colon, target = spec.partition(":")
        if colon and scheme != "hf":
            raise UsageError(
                f"{needed_by} needs a model's logits, which {scheme}: does not give. "
                "Write hf:REPO or hf:FOLDER."
            )
        return cls.parse(target if colon else spec)

    def __str__(self) -> str:
        return f"{self.source}@{self.revision}" if self.revision else self.source

    @property
    def is_folder(self) -> bool:
        return Path(self.source).is_absolute()

    @cached_property
    def online(self) -> bool:
        """Whether to ask the Hub for files, or only its cache."""
        return not self.is_folder and hub.answers(self.source)

    def file(self, name: str, *, fetch: bool = True) -> Path | None:
        """One of its files, if it has it. Without `fetch`, only what is on this disk counts."""
        if self.is_folder:
            path = Path(self.source, name)
            return path if path.is_file() else None
        if fetch and self.online:
            if name not in self._fetched:
                self._fetched[name] = hub.download(self.source, self.revision, name)
            return self._fetched[name]
        return hub.cached(self.source, self.revision, name)

    @cached_property
    def _fetched(self) -> dict[str, Path | None]:
        return {}

    def adapter_config(self, *, fetch: bool = True) -> dict[str, Any] | None:
        if (file := self.file(ADAPTER_CONFIG, fetch=fetch)) is None:
            return None
        try:
            return dict(json.loads(file.read_bytes()))
        except (ValueError, TypeError) as error:
            raise UsageError(f"The {ADAPTER_CONFIG} of hf:{self} is damaged: {error}") from error

    @cached_property
    def base(self) -> "Checkpoint | None":
        """The model that an adapter applies to. None for a checkpoint with weights of its own."""
        return self._find_base(fetch=True)

    def _find_base(self, *, fetch: bool) -> "Checkpoint | None":
        config = self.adapter_config(fetch=fetch)
        if config is None or any(self.file(name, fetch=fetch) for name in _FULL_WEIGHTS):
            return None
        named = str(config.get("base_model_name_or_path") or "")
        advice = f"Set base_model_name_or_path in its {ADAPTER_CONFIG} to a whole model."
        try:
            base = Checkpoint.parse(named or " ")
        except UsageError as error:
            raise UsageError(
                f"hf:{self} is an adapter for '{named}', which cannot be found. {advice}"
            ) from error
        if base.source == self.source:
            raise UsageError(f"hf:{self} is an adapter for itself. {advice}")
        pinned = None if base.is_folder else config.get("revision") or base.revision
        return Checkpoint(base.source, pinned)

    def commit(self) -> str | None:
        """The commit that the revision stood for when last fetched. None for a folder."""
        if self.is_folder:
            return None
        cached = (self.file(name, fetch=False) for name in _CONFIGS)
        return next((file.parent.name for file in cached if file), None)

    def weights_id(self) -> str | None:
        """Equal only for equal weights: the newest commit, or a digest of a folder's contents.

        None for a repository that cannot be reached and was never downloaded.
        """
        if self.is_folder:
            own: str | None = folders.content_digest(Path(self.source))
        else:
            any(self.file(name) for name in _CONFIGS)  # moves a branch on, as loading would
            own = self.commit()
        return _combined(own, self.base.weights_id()) if self.base else own

    def cache_key(self) -> str | None:
        """Changes whenever `weights_id` may have, and costs no request and no reading."""
        own = folders.listing_digest(Path(self.source)) if self.is_folder else self.commit()
        base = self._find_base(fetch=False)
        return _combined(own, base.cache_key()) if base else own


def _combined(adapter: str | None, base: str | None) -> str | None:
    if adapter is None or base is None:
        return None
    return hashlib.sha256(f"{adapter} on {base}".encode()).hexdigest()[:16]
