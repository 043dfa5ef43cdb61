"""Resolves `--study`: a registered name, a YAML file, a table, or `py:module:attribute`."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from llmdrift.content import content_dir
from llmdrift.errors import UsageError, suggest
from llmdrift.options import ScoringOptions, StudyOptions
from llmdrift.sources.dataset import DATASETS
from llmdrift.studies.registry import STUDIES, built_in_runners
from llmdrift.studies.selection import select
from llmdrift.studies.spec import StudySpec, Suite
from llmdrift.studies.study import Study
from llmdrift.studies.yaml_file import read_declaration

_YAML = (".yaml", ".yml")


@cache
def built_in_runner(name: str) -> StudySpec | None:
    """None for a suite, and for a name that is not built in."""
    path = built_in_runners().get(name)
    declared = read_declaration(path) if path else None
    return declared if isinstance(declared, StudySpec) else None


def load_studies(
    specs: Sequence[str | Study],
    options: StudyOptions | None = None,
    scoring: ScoringOptions | None = None,
) -> list[Study]:
    """Suites are expanded, and a study that is named twice is loaded once.

    >>> [study] = load_studies(["primes-fresh"], StudyOptions(limit=3))
    >>> study.name, len(study.items)
    ('primes-fresh', 3)
    """
    options, scoring = options or StudyOptions(), scoring or ScoringOptions()
    names = (spec for spec in specs if not isinstance(spec, Study))
    members = [member for name in names for member in _expand(name, Path(), ())]
    locations = dict.fromkeys(member for member in members if not isinstance(member, Study))
    loaded = [_load(location, options, scoring) for location in locations]
    loaded += {id(member): member for member in members if isinstance(member, Study)}.values()
    studies: dict[str, Study] = {}
    for whole in [*loaded, *(spec for spec in specs if isinstance(spec, Study))]:
        study = select(whole.read_as(scoring), options)
        if not study.items:
            raise UsageError(f"{study.name} has no items. Add at least one row with a prompt.")
        if studies.setdefault(study.name, study) is not study:
            raise UsageError(
                f"Two studies are called '{study.name}'. Rename a file, or set `name` in its YAML."
            )
    return list(studies.values())


def _expand(spec: str, folder: Path, within: tuple[Path, ...]) -> Iterator[Path | str | Study]:
    """Yields a YAML study's path, a table's location as text, or a package's own study."""
    if spec.startswith("hf://"):
        yield spec
        return
    path = _located(spec, folder)
    if isinstance(path, Study):
        yield path
        return
    if path.suffix.lower() not in _YAML:
        yield str(path)
        return
    path = path.resolve()
    if path in within:
        raise UsageError(f"The suite {path.name} includes itself. Remove it from `studies`.")
    declared = read_declaration(path)
    if isinstance(declared, Suite):
        for member in declared.studies:
            yield from _expand(member, path.parent, (*within, path))
    else:
        yield path


def _located(spec: str, folder: Path) -> Path | Study:
    """A file comes before a package's study, so that naming one never scans the entry points."""
    path = built_in_runners().get(spec) or folder / Path(spec).expanduser()
    if path.exists():
        return path
    if not spec.startswith("py:") and spec not in STUDIES:
        raise UsageError(
            f"'{spec}' is neither a study nor a file. {suggest(spec, STUDIES.names())} "
            "`llmdrift list` shows the studies."
        )
    return STUDIES.get(spec, folder.resolve())


def _load(location: Path | str, options: StudyOptions, scoring: ScoringOptions) -> Study:
    if isinstance(location, str):
        from llmdrift.studies.from_table import study_from_table

        return study_from_table(location, options, scoring)
    spec = read_declaration(location)
    assert isinstance(spec, StudySpec)
    spec, declared = spec.with_template(options.template), spec.model_fields_set
    built_in = location.is_relative_to(content_dir("runners").resolve())
    folder = None if built_in else location.parent
    if not spec.dataset.startswith("py:") and ("." in spec.dataset or "/" in spec.dataset):
        from llmdrift.studies.from_table import rows_for

        study = Study.from_rows(*rows_for(spec, location.parent, options, scoring), folder)
    else:
        rows = DATASETS.get(spec.dataset, location.parent).rows(spec.config, options.data_seed)
        if rows and "reference" in rows[0] and not spec.model_fields_set & {"reference", "metric"}:
            spec = spec.updated(reference="reference")
        study = Study.from_rows(spec.with_slices(options.slice), rows, folder)
    if built_in or declared & {"reader", "metric", "prompts"}:
        return study
    from llmdrift.studies.infer_reader import with_inferred_reader

    return with_inferred_reader(study, scoring)
