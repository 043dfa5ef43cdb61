"""`run`, `compare` and `watch`. A flag is a keyword: `--max-tokens` is `max_tokens`."""

from collections.abc import Mapping, Sequence
from dataclasses import Field, fields
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any

from llmdrift.comparison import ComparePlan, Comparison
from llmdrift.errors import UsageError, unknown
from llmdrift.options import (
    BudgetOptions,
    ModelOptions,
    OptionGroup,
    RunOptions,
    ScoringOptions,
    StudyOptions,
    VerdictOptions,
    WatchOptions,
)
from llmdrift.runs import RunPlan, RunResult
from llmdrift.studies import Study

if TYPE_CHECKING:
    from llmdrift.monitor import Timeline

StudyName = str | PathLike[str] | Study
ModelName = str | RunResult
Groups = dict[str, tuple[type[OptionGroup], str]]

_TYPES: dict[object, type] = {int: int, int | None: int, str | None: str}
_RUN_GROUPS: Groups = {
    "study_options": (StudyOptions, ""),
    "scoring": (ScoringOptions, ""),
    "model_options": (ModelOptions, ""),
    "run_options": (RunOptions, ""),
    "budget": (BudgetOptions, ""),
}
_COMPARE_GROUPS: Groups = {
    **_RUN_GROUPS,
    "baseline_options": (ModelOptions, "baseline_"),
    "candidate_options": (ModelOptions, "candidate_"),
    "verdict": (VerdictOptions, ""),
}


def run(
    model: ModelName | None = None, study: StudyName | Sequence[StudyName] = (), **options: Any
) -> RunResult:
    """Asks `model` the prompts of one or more studies, and stores and scores its replies."""
    groups = _grouped(options, _RUN_GROUPS)
    return RunPlan(None if model is None else _spec(model), _listed(study), **groups).execute()


def compare(
    baseline: ModelName,
    candidate: ModelName,
    study: StudyName | Sequence[StudyName] = (),
    **options: Any,
) -> Comparison:
    """Says whether `candidate` differs from `baseline`, by how much, and why."""
    groups = _grouped(options, _COMPARE_GROUPS)
    plan = ComparePlan(_spec(baseline), _spec(candidate), _listed(study), **groups)
    return plan.execute()


def watch(model: str, study: StudyName | Sequence[StudyName] = (), **options: Any) -> "Timeline":
    """Takes one snapshot of `model`, and tests it against the earlier ones."""
    from llmdrift.monitor import Watch

    groups = _grouped(options, {**_RUN_GROUPS, "watching": (WatchOptions, "")})
    watching = groups.pop("watching")
    return Watch(RunPlan(_spec(model), _listed(study), **groups), watching).look()


def stored_spec(spec: str) -> str:
    """`run:FILE` names an exported run, such as a committed baseline: it is imported first."""
    path = Path(spec.removeprefix("run:"))
    if not spec.startswith("run:"):
        return spec
    if not (path.suffix and path.is_file()):
        if path.suffix in (".json", ".jsonl"):
            raise UsageError(f"There is no file {path}. `llmdrift export RUN {path}` writes one.")
        return spec
    from llmdrift.logs import baseline_run

    return f"run:{baseline_run(path).id}"


def _spec(model: object) -> str:
    if isinstance(model, RunResult):
        return f"run:{model.id}"
    if not isinstance(model, str):
        raise UsageError(
            f"A model is named by text, not by a {type(model).__name__}: 'openai:NAME', "
            "'file:PATH', or 'py:__main__:NAME' for a function of your script or notebook."
        )
    return stored_spec(model)


def _listed(study: StudyName | Sequence[StudyName]) -> list[str | Study]:
    studies = [study] if isinstance(study, str | PathLike | Study) else list(study or ())
    if not all(isinstance(each, str | PathLike | Study) for each in studies):
        raise UsageError("A study is a name or a file's path. Save your rows as a table first.")
    return [each if isinstance(each, Study) else fspath(each) for each in studies]


def _grouped(options: dict[str, Any], groups: Groups) -> dict[str, Any]:
    known = [prefix + f.name for group, prefix in groups.values() for f in fields(group)]
    for keyword in options.keys() - known:
        raise unknown("option", keyword, known)
    return {
        name: group(
            **{
                declared.name: _typed(keyword, declared, options[keyword])
                for declared in fields(group)
                if options.get(keyword := prefix + declared.name) is not None
            }
        )
        for name, (group, prefix) in groups.items()
    }


def _typed(keyword: str, declared: Field[Any], value: Any) -> Any:
    """The command line's parser does this for flags."""
    if declared.default == ():
        return (value,) if isinstance(value, str) else tuple(value)
    wanted = Mapping if declared.metadata.get("metavar") == "JSON" else _TYPES.get(declared.type)
    if wanted and not isinstance(value, wanted):
        raise UsageError(
            f"{keyword} must be of type {wanted.__name__}, not {type(value).__name__}."
        )
    return value
