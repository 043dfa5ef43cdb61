"""A command line that gets the same replies and scores as a plan did."""

import shlex
from collections.abc import Iterator

from llmdrift.callables import NamedFunction
from llmdrift.decision.policy import Share
from llmdrift.naming import DIGEST_MARK
from llmdrift.options import flag_of
from llmdrift.options.group import given_options
from llmdrift.redaction import redact
from llmdrift.runs.plan import Plan
from llmdrift.runs.sides import Side
from llmdrift.studies import Study, built_in_runner

_READS_A_FILE = ("reply_column", "encoding")


def replayed(side: Side) -> str:
    """The MODEL that gives this side's replies again, without asking."""
    return f"run:{side.record.id}" if side.record else side.spec


def command_for(plan: Plan, verb: str, candidate: Side, name: str, *more: str) -> str | None:
    """None if the plan was given objects, which only Python can pass again.

    Runs that stopped early are resumed, as they hold only some of the items.
    """
    sides, options = (plan.baseline, candidate), plan.options
    study = next(study for study in plan.studies if study.name == name)
    resumed = [side for side in sides if side.live and options.verdict.early_stop]
    words = ["llmdrift", verb, *(s.spec if s in resumed else replayed(s) for s in sides)]
    given = given_options(options.gate) | given_options(options.verdict)
    for side in sides:
        if not side.record and (model := side.opened_model()):
            given |= {
                f"{side.role.side}_{key}": getattr(model.options, key) for key in _READS_A_FILE
            }
    run = next((side.record.id for side in resumed if side.record), None)
    given |= {"early_stop": None, "labels": None, "resume": run, "seed": options.model.seed}
    # New runs hold the study and its scoring as they were given.
    if resumed or len(plan.studies) > 1 or not all(side.live for side in sides):
        if (names := _names_of(plan, study)) is None:
            return None
        words += _flags({"study": tuple(names)})
        given |= given_options(options.study) | given_options(options.scoring)
        given |= {"judge": options.scoring.judge and plan.scoring.judge}  # with its server
    functions = [plan.scoring.judge, *(c.name for c in (study.spec.reader, study.spec.metric) if c)]
    if any(isinstance(function, NamedFunction) for function in functions):
        return None
    if any(side.spec.startswith("py:") and DIGEST_MARK in side.spec for side in resumed):
        return None
    return redact(shlex.join([*words, *_flags(given), *more]))


def _names_of(plan: Plan, study: Study) -> list[str] | None:
    """What to give `--study` for this study alone. None if it has no name that could be given."""
    if len(plan.study_names) == len(plan.studies):
        name = plan.study_names[[own.name for own in plan.studies].index(study.name)]
        return [name] if isinstance(name, str) else None
    if len(plan.studies) == 1:  # that of the stored runs
        return []
    return [study.name] if built_in_runner(study.name) else None


def _flags(options: dict[str, object]) -> Iterator[str]:
    for name, given in options.items():
        for value in given if isinstance(given, tuple) else [given]:
            if isinstance(value, bool):
                yield flag_of(name if value else f"no_{name}")
            elif value is not None:
                yield flag_of(name)
                yield f"{100 * value:g}%" if isinstance(value, Share) else str(value)
