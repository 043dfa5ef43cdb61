"""The studies of a command that names none: those that its stored runs bring."""

from collections.abc import Sequence
from dataclasses import replace

from llmdrift.errors import UsageError
from llmdrift.options import ScoringOptions, StudyOptions
from llmdrift.runs.sides import StoredSide
from llmdrift.scoring import make_metric
from llmdrift.studies import Study, reselect
from llmdrift.terminal import note

NO_STUDY = "Name what to ask, with --study NAME or --study FILE. `llmdrift list` shows the studies."


def studies_of(
    stored: Sequence[StoredSide], sides: int, options: StudyOptions, scoring: ScoringOptions
) -> list[Study]:
    if not stored:
        raise UsageError(NO_STUDY)
    held = stored[0].studies()
    names = [{part.name for part in side.parts} for side in stored]
    common, anywhere = set.intersection(*names), set.union(*names)
    if common and anywhere - common:
        note(f"Left out, as only one run holds them: {', '.join(sorted(anywhere - common))}.")
    shared = [study for study in held if study.name in common] or held
    fullest = (_with_references(study, stored[-1]) for study in shared)
    studies = (reselect(study, options).read_as(scoring) for study in fullest)
    return [_scorable_on_all_sides(study, stored, sides, scoring) for study in studies]


def _with_references(study: Study, other: StoredSide) -> Study:
    """Where only the candidate's run knows the right answers, they score both sides."""
    if study.open_ended and other.spec_for(study).reference is not None:
        return other.stored_study(study)
    return study


def _scorable_on_all_sides(
    study: Study, stored: Sequence[StoredSide], sides: int, scoring: ScoringOptions
) -> Study:
    """Another tool's scores exist only in its logs. Against anything else, both sides are read."""
    metric = study.spec.metric
    if not metric or not make_metric(metric.name, metric.options, scoring).needs_logs:
        return study
    others = [side.spec_for(study).metric for side in stored]
    if len(stored) == sides and all(other and other.name == metric.name for other in others):
        return study
    note(f"{study.name}: only one side has logged scores, so both are read afresh.")
    return replace(study, spec=study.spec.model_copy(update={"metric": None}))
