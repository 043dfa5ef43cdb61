"""Changes that the score cannot show: in the answers themselves, their fields and their text."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from llmdrift.comparison.fields import compare_fields
from llmdrift.comparison.findings import Cause, Mismatch, Signal
from llmdrift.comparison.measures import Measures
from llmdrift.comparison.result import StudyComparison
from llmdrift.scoring import Measure
from llmdrift.stats import paired


def with_behaviour(
    study: StudyComparison, measures: Measures, shifts: Sequence[Cause]
) -> tuple[StudyComparison, list[Cause]]:
    """The study with its signals and doubts, and the flags that they raise."""
    mismatch = study.mismatch
    assert mismatch
    signals: list[Signal] = []
    flags: list[Cause] = []
    doubts = list(study.doubts)
    sides = study.baseline_scores, study.candidate_scores
    test = measures.test_of(Measure("field")).only(measures.paired_positions)
    if fields := compare_fields(study.pairs, *sides, test):
        study = replace(study, fields=fields.fields, warnings=[*study.warnings, *fields.warnings])
        flags += fields.causes
        doubts += filter(None, [fields.doubt(measures.rate_margin, test.alpha)])
        if fields.p_value is not None:
            signals.append(Signal("fields", fields.p_value, fields.direction))
    elif study.baseline_scores.study.open_ended:
        flags += _beyond_noise(mismatch)
        signals += [Signal("answers", each.p_value or 0) for each in flags]
        by_kind = {each.kind: each.p_value or 0 for each in shifts}
        signals += [Signal(kind, by_kind.get(kind, 1)) for kind in ("format", "verbosity")]
        if mismatch.rate > measures.rate_margin:
            doubts.append("The answers differ, and nothing shows that they are alike.")
    return _with_signals(replace(study, doubts=doubts), signals), flags


def _with_signals(study: StudyComparison, signals: Sequence[Signal]) -> StudyComparison:
    """Bonferroni over the ways to see a change. The score counts if enough items moved on it."""
    if not signals or (found := study.difference) is None:
        return study
    moves = found.regressed + found.improved
    own = [Signal(found.name, found.p_value)] * (moves >= paired.fewest_moves(study.options.alpha))
    tests = len(own) + len(signals)
    corrected = [replace(each, p_value=min(1.0, tests * each.p_value)) for each in (*own, *signals)]
    p_value = min(each.p_value for each in corrected)
    name = ", ".join(each.name for each in corrected)
    difference = replace(found, p_value=p_value, p_adjusted=p_value, test=name)
    return replace(study, difference=difference, signals=corrected[len(own) :])


def _beyond_noise(mismatch: Mismatch) -> Iterator[Cause]:
    if mismatch.noise_floor is not None:
        summary = (
            f"Answers differ on {mismatch.rate:.0%} of items, while each model differs from itself "
            f"on {mismatch.noise_floor:.0%}."
        )
        yield Cause("content", summary, p_value=mismatch.p_value)
