"""Resolves `--study`: a registered name, a YAML file, a table, or `py:module:attribute`."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from llmdrift.content import content_dir
from llmdrift.errors import UsageError, suggest
from llmdrift.options import ScoringOptions, StudyOptions
from llmdrift.records import Row
from llmdrift.sources.dataset import DATASETS
from llmdrift.studies.registry import STUDIES
from llmdrift.studies.registry import built_in_runners as built_in_runners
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
    """Suites are expanded, and a study that is named twice is loaded once."""
    options, scoring = options or StudyOptions(), scoring or ScoringOptions()
    named = (spec for spec in specs if not isinstance(spec, Study))
    found = [each for spec in named for each in _expand(spec, Path(), ())]
    locations = dict.fromkeys(each for each in found if not isinstance(each, Study))
    loaded = [_load(location, options, scoring) for location in locations]
    loaded += {id(each): each for each in found if isinstance(each, Study)}.values()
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
    """A runner's path, or a table's location as text."""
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
    built_in = location.is_relative_to(content_dir("runners").resolve())
    folder = None if built_in else location.parent
    if options.template and spec.prompts:
        raise UsageError(
            f"{spec.name} asks several prompts of each item, and --template is only one. "
            f"Write a YAML file with `extends: {spec.name}` and its own `prompts`."
        )
    study = Study.from_rows(*_rows(spec, location.parent, options, scoring), folder)
    chosen = spec.model_fields_set & {"reader", "metric", "prompts"}
    if built_in or chosen:
        return study
    from llmdrift.studies.infer_reader import with_inferred_reader

    return with_inferred_reader(study, scoring)


def _rows(
    spec: StudySpec, folder: Path, options: StudyOptions, scoring: ScoringOptions
) -> tuple[StudySpec, Sequence[Row]]:
    if not spec.dataset.startswith("py:") and ("." in spec.dataset or "/" in spec.dataset):
        from llmdrift.studies.from_table import rows_for

        return rows_for(spec, folder, options, scoring)
    changes: dict[str, object] = {"slices": list(dict.fromkeys([*spec.slices, *options.slice]))}
    if options.template:
        changes["prompt"] = options.template
    rows = DATASETS.get(spec.dataset, folder).rows(spec.config, options.data_seed)
    if rows and "reference" in rows[0] and not spec.model_fields_set & {"reference", "metric"}:
        changes["reference"] = "reference"
    return spec.model_copy(update=changes), rows
