"""The studies that have a name: files in `runners/`, and those of installed packages."""

from functools import partial
from pathlib import Path

from llmdrift.content import content_dir
from llmdrift.registry import Loaders, Registry
from llmdrift.studies.study import Study


def built_in_runners() -> dict[str, Path]:
    """A file whose name starts with an underscore is only there to be extended."""
    return {path.stem: path for path in sorted(content_dir("runners").rglob("[!_]*.yaml"))}


def _built_in() -> Loaders:
    return {name: partial(Path, path) for name, path in built_in_runners().items()}


STUDIES: Registry[Path | Study] = Registry(
    "studies",
    "study",
    _built_in,
    "the Path of a YAML file or of a table, or a Study",
    lambda study: isinstance(study, Path | Study),
)


def extendable(name: str) -> Path | None:
    """The file that `extends: NAME` stands for."""
    if helper := next((p for p in content_dir("runners").rglob("_*.yaml") if p.stem == name), None):
        return helper
    study = STUDIES.get(name) if name in STUDIES else None
    return study if isinstance(study, Path) else None
