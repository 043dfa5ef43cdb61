import tomllib
from collections.abc import Iterable
from dataclasses import asdict
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from llmdrift.answers.registry import READERS
from llmdrift.cli.flags import AsJson, print_json
from llmdrift.content import content_dir
from llmdrift.document import Document, Row, Section, Table
from llmdrift.document.terminal import print_document
from llmdrift.errors import UsageError
from llmdrift.models.backends.recorded import recorded_models
from llmdrift.models.registry import MODELS
from llmdrift.registry import Extension, Registry
from llmdrift.scoring.registry import METRICS
from llmdrift.sources.dataset import DATASETS
from llmdrift.studies import Study, Suite
from llmdrift.studies.registry import STUDIES
from llmdrift.studies.yaml_file import read_declaration

_OTHER = "Other studies"


def command(as_json: AsJson = False) -> None:
    """List the studies by topic, the models, readers, metrics and detectors, and extensions."""
    from llmdrift.detectors.registry import DETECTORS

    registries: list[Registry[Any]] = [MODELS, READERS, METRICS, DETECTORS, DATASETS, STUDIES]
    extensions = [extension for registry in registries for extension in registry.extensions()]
    topics = _topics(extension for extension in extensions if extension.kind == STUDIES.kind)
    studies = [_describe(name, topic) for topic, names in topics.items() for name in names]
    names = {
        "back_ends": [*MODELS.names(), "run"],
        "models": [f"recorded:{model}" for model in recorded_models()],
        **{registry.kind: registry.names() for registry in (READERS, METRICS, DETECTORS)},
    }
    if as_json:
        studies.sort(key=lambda study: study["name"])
        print_json({"studies": studies, **names, "extensions": list(map(asdict, extensions))})
        return
    tables, width = [], max(len(study["name"]) for study in studies)
    for topic in topics:
        rows = [Row([s["name"].ljust(width), _summary(s)]) for s in studies if s["topic"] == topic]
        tables.append(Table((topic, "What it asks"), rows))
    for kind, listed in names.items():
        title = "Recorded models" if kind == "models" else kind.replace("_", " ").capitalize()
        tables.append(Table([title], [Row([", ".join(listed)])]))
    if extensions:
        added = [Row([ext.name, ext.kind, ext.package, ext.target]) for ext in extensions]
        tables.append(Table(("Extension", "Adds to", "Package", "Entry point"), added))
    print_document(Document("", [Section("", [table]) for table in tables]))


def _topics(extensions: Iterable[Extension]) -> dict[str, list[str]]:
    """Each study under the first topic that has a pattern for it; a package's under its name."""
    patterns = tomllib.loads((content_dir("runners") / "topics.toml").read_text("utf-8"))
    topics: dict[str, list[str]] = {topic: [] for topic in (*patterns, _OTHER)}
    for name in sorted(STUDIES.built_in()):
        fitting = (
            t for t in patterns if any(fnmatchcase(name, pattern) for pattern in patterns[t])
        )
        topics[next(fitting, _OTHER)].append(name)
    for extension in extensions:
        topics.setdefault(f"From {extension.package}", []).append(extension.name)
    return {topic: names for topic, names in topics.items() if names}


def _describe(name: str, topic: str) -> dict[str, Any]:
    """A package's broken study is listed with its error, and hides no other."""
    described: dict[str, Any] = {"name": name, "description": "", "topic": topic}
    try:
        study = STUDIES.get(name)
        if isinstance(study, Path) and study.suffix.lower() not in (".yaml", ".yml"):
            return described
        declared = study.spec if isinstance(study, Study) else read_declaration(study)
    except UsageError as error:
        return described | {"description": str(error)}
    members = {"studies": declared.studies} if isinstance(declared, Suite) else {}
    return described | {"description": declared.description, **members}


def _summary(study: dict[str, Any]) -> str:
    suite = f" A suite of {len(study['studies'])}." if "studies" in study else ""
    return f"{study['description']}{suite}".strip()
