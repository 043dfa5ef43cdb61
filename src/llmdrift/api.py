"""`run`, `compare` and `watch`. A flag is a keyword: `--max-tokens` is `max_tokens`."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack, overload

from llmdrift.callables import offer
from llmdrift.comparison import Comparison, Comparisons, compare_plan
from llmdrift.errors import UsageError
from llmdrift.options import (
    BudgetOptions,
    GateOptions,
    ModelOptions,
    RunOptions,
    ScoringOptions,
    SideOptions,
    StudyOptions,
    VerdictOptions,
    WatchOptions,
)
from llmdrift.options.from_keywords import Groups, grouped, values_of_each
from llmdrift.options.keywords import CompareKeywords, RunKeywords, WatchKeywords
from llmdrift.runs import PlanOptions, RunResult, open_plan, run_plan
from llmdrift.studies import Study

if TYPE_CHECKING:
    from llmdrift.monitor import Timeline

StudyName: TypeAlias = str | PathLike[str] | Study
Studies: TypeAlias = StudyName | Iterable[Any]
"""One or several names, paths or studies; or rows: a list of dicts, a DataFrame or a Dataset."""
ModelName: TypeAlias = str | RunResult | Callable[..., Any]
Candidates: TypeAlias = list[Any] | tuple[ModelName, ...]

_MAY_BE_FUNCTIONS = ("metric", "reader", "judge")
_RUN_GROUPS: Groups = {
    "study": (StudyOptions, ""),
    "scoring": (ScoringOptions, ""),
    "model": (ModelOptions, ""),
    "run": (RunOptions, ""),
    "budget": (BudgetOptions, ""),
}
_COMPARE_GROUPS: Groups = {
    **_RUN_GROUPS,
    "baseline": (SideOptions, "baseline_"),
    "verdict": (VerdictOptions, ""),
    "gate": (GateOptions, ""),
}


def run(
    model: ModelName | None = None, study: Studies = (), **options: Unpack[RunKeywords]
) -> RunResult:
    """Asks `model` the prompts of one or more studies, and stores and scores its replies.

    >>> rows = [{"prompt": "What is 1 + 1?", "reference": "2"}]
    >>> run(lambda prompt: "2", rows).studies[0].score
    1.0
    """
    given = PlanOptions(**_grouped(options, _RUN_GROUPS))
    with open_plan([None if model is None else _spec(model)], _listed(study, given), given) as plan:
        return run_plan(plan)


@overload
def compare(
    baseline: ModelName,
    candidate: ModelName,
    study: Studies = (),
    **options: Unpack[CompareKeywords],
) -> Comparison: ...
@overload
def compare(
    baseline: ModelName,
    candidate: Candidates,
    study: Studies = (),
    **options: Unpack[CompareKeywords],
) -> Comparisons: ...
def compare(
    baseline: ModelName,
    candidate: ModelName | Candidates,
    study: Studies = (),
    **options: Unpack[CompareKeywords],
) -> Comparison | Comparisons:
    """Says whether `candidate` differs from `baseline`, by how much, and why.

    A list of candidates, or of values for a `candidate_` option, gives `Comparisons`.

    >>> rows = [{"prompt": f"What is {n} + 0?", "reference": n} for n in range(30)]
    >>> compare(lambda prompt: prompt.split()[2], lambda prompt: "7", rows).studies[0].verdict
    'regressed'
    """
    several = isinstance(candidate, list | tuple)
    models = list(candidate) if isinstance(candidate, list | tuple) else [candidate]
    if not models:
        raise UsageError("Name at least one candidate.")
    keywords: dict[str, Any] = dict(options)
    of_candidates = values_of_each(keywords, SideOptions, "candidate_")
    given = PlanOptions(**_grouped(keywords, _COMPARE_GROUPS), candidate=of_candidates)
    taken: dict[str, object] = {}
    specs = [_spec(model, taken) for model in (baseline, *models)]
    with open_plan(specs, _listed(study, given), given) as plan:
        comparisons = compare_plan(plan)
    return comparisons if several or len(comparisons) > 1 else comparisons[0]


def watch(model: ModelName, study: Studies = (), **options: Unpack[WatchKeywords]) -> "Timeline":
    """Takes one snapshot of `model`, and tests it against the earlier ones."""
    from llmdrift.monitor import Watch

    groups = _grouped(options, {**_RUN_GROUPS, "watching": (WatchOptions, "")})
    watching = groups.pop("watching")
    given = PlanOptions(**groups)
    return Watch(_spec(model), _listed(study, given), given, watching).look()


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


def _spec(model: object, taken: dict[str, object] | None = None) -> str:
    if isinstance(model, RunResult):
        return f"run:{model.id}"
    if callable(model):
        return _offered(model, taken)
    if not isinstance(model, str):
        raise UsageError(
            f"A model is a function, or is named by text, not by a {type(model).__name__}: "
            "'openai:NAME', 'hf:REPO' or 'file:PATH'."
        )
    return stored_spec(model)


def _offered(function: Callable[..., Any], taken: dict[str, object] | None = None) -> str:
    """`taken` holds a call's other functions: two that look alike must not be taken for one."""
    from llmdrift.models.backends.py.naming import name_of

    name = name_of(function)
    while taken is not None and taken.setdefault(name, function) != function:
        name += "'"
    return offer(name, function)


def _grouped(options: Mapping[str, Any], groups: Groups) -> dict[str, Any]:
    functions = (name for name in _MAY_BE_FUNCTIONS if callable(options.get(name)))
    return grouped({**options, **{name: _offered(options[name]) for name in functions}}, groups)


def _listed(study: Studies | None, options: PlanOptions) -> list[str | Study]:
    named = (str, PathLike, Study)
    studies: Any = [study] if isinstance(study, named) else () if study is None else study
    if not isinstance(studies, Iterable):
        raise UsageError(
            f"A study is a name, a file's path or a table of rows, not a {type(study).__name__}."
        )
    studies = list(studies) if isinstance(studies, Iterator) else studies
    if isinstance(studies, Sequence | Set) and all(isinstance(each, named) for each in studies):
        return [each if isinstance(each, Study) else fspath(each) for each in studies]
    from llmdrift.studies.from_table import study_from_rows

    return [study_from_rows(studies, options.study, options.scoring)]
