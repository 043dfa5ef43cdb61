"""The site's folder. Only files that an earlier build listed are ever replaced or removed."""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from llmdrift.errors import UsageError
from llmdrift.files import check_writable, write_text

MANIFEST = ".llmdrift-site.json"
FORMAT = 1
_OURS = re.compile(r"index\.html|README\.md|compare/[0-9a-f]+\.html")


class SiteFolder:
    def __init__(self, path: Path) -> None:
        """Refuses the folder at once, before any work is spent on it."""
        self.path = path
        if path.exists() and not path.is_dir():
            raise UsageError(f"{path} is a file. Name a folder for the site.")
        check_writable(path / MANIFEST)
        self._listed = self._read_manifest()

    def write(self, files: Mapping[str, str]) -> None:
        for name in files.keys() - self._listed:
            if (self.path / name).exists():
                raise UsageError(f"{self.path / name} is not from this site. Move it away first.")
        # Listed before they are written, so that a build that is cut short can be run again.
        self._write_manifest(self._listed | set(files))
        for name, text in files.items():
            write_text(self.path / name, text)
        # A page that is left behind may hold text that this build withholds.
        for name in self._listed - set(files):
            (self.path / name).unlink(missing_ok=True)
        self._write_manifest(files)

    def _read_manifest(self) -> set[str]:
        if not self.path.exists() or all(entry.name == ".git" for entry in self.path.iterdir()):
            return set()
        try:
            manifest = json.loads((self.path / MANIFEST).read_bytes())
            if manifest["format"] <= FORMAT:
                return set(filter(_OURS.fullmatch, manifest["files"]))
        except (OSError, ValueError, KeyError, TypeError):
            raise UsageError(
                f"{self.path} holds files that llmdrift did not write, so it is left alone. "
                "Name a new or empty folder."
            ) from None
        raise UsageError(f"A newer llmdrift built {self.path}. Upgrade, or name another folder.")

    def _write_manifest(self, names: Iterable[str]) -> None:
        manifest = {"format": FORMAT, "files": sorted(names)}
        write_text(self.path / MANIFEST, json.dumps(manifest, indent=1) + "\n")
