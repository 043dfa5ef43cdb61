"""From differences to verdicts. `equivalent` is a claim, and must survive all that was not seen."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import cast

from llmdrift.comparison import explanations
from llmdrift.comparison.findings import Difference, MeasureComparison, Verdict
from llmdrift.comparison.result import StudyComparison
from llmdrift.comparison.rewording import rewording_warning
from llmdrift.options import VerdictOptions
from llmdrift.stats import paired

Decision = tuple[Verdict, str | None]
"""A verdict, and the reason for it where the main difference does not show that."""
Place = tuple[int, int]
"""The position of a study, and of a measure in it; the main score is at 0."""

_DIRECTED = ("regressed", "improved", "changed")
_WORST_FIRST = ("regressed", "invalid", "changed", "improved", "inconclusive", "equivalent")
# A further way to fail gets a small share of alpha, so that equal models still pass.
_SHARE_OF_ALPHA = 0.25


def with_verdicts(
    studies: Sequence[StudyComparison], options: VerdictOptions
) -> list[StudyComparison]:
    """Holm's correction keeps the chance of any false alarm within alpha.

    It covers all the studies and checks that are given, of one candidate or of several.
    """
    measures = {
        (at, index): measure
        for at, study in enumerate(studies)
        if study.main and options.tolerates(study.errors, study.size)
        for index, measure in enumerate(
            [replace(study.main, difference=study.difference), *study.measures]
        )
    }
    gating = {place: each for place, each in measures.items() if each.measure.gates or not place[1]}
    adjusted = _holm(measures) | _holm(gating)
    sliced = sum(bool(each.slices) for each in gating.values())
    decided = []
    for at, study in enumerate(studies):
        own = [
            _judged(measures[at, index], adjusted.get((at, index)), options.alpha)
            for index in range(len(study.measures) + 1)
            if (at, index) in measures
        ]
        if not own:
            decided.append(replace(study, reason=explanations.too_few(study, options)))
            continue
        study = replace(study, main=own[0], difference=own[0].difference, measures=own[1:])
        study = replace(study, moved_slices=_moved_slices(study, options.alpha / max(1, sliced)))
        verdict, reason = _decide(study, options, max(1, sliced))
        reworded = (
            None
            if verdict == "equivalent"
            else rewording_warning(study.baseline_scores.study, study.pairs)
        )
        warnings = list(dict.fromkeys([*study.warnings, *filter(None, [reworded])]))
        decided.append(replace(study, verdict=verdict, reason=reason, warnings=warnings))
    return decided


def _holm(measures: Mapping[Place, MeasureComparison]) -> dict[Place, float]:
    tested = {place: m.difference.p_value for place, m in measures.items() if m.difference}
    return dict(zip(tested, paired.holm(list(tested.values())), strict=True))


def _judged(found: MeasureComparison, p_adjusted: float | None, alpha: float) -> MeasureComparison:
    if found.difference is None or p_adjusted is None:
        return replace(found, verdict="invalid" if found.measure.gates else "inconclusive")
    difference = replace(found.difference, p_adjusted=p_adjusted)
    verdict, reason = _verdict_of(found, difference, alpha)
    return replace(found, difference=difference, verdict=verdict, reason=reason)


def _verdict_of(found: MeasureComparison, difference: Difference, alpha: float) -> Decision:
    def verdict_on(ci: Sequence[float], margin: float = found.margin) -> Verdict:
        evidence = difference.delta, ci, difference.p_adjusted
        return cast(Verdict, paired.verdict(*evidence, margin, alpha, found.measure.better))

    verdict = verdict_on(difference.ci)
    if found.measure.distance and verdict != "equivalent" and difference.ci[0] < found.margin:
        verdict = "inconclusive"
    if (
        verdict == "equivalent"
        and not found.measure.bounds
        and difference.n < paired.fewest_moves(alpha)
    ):
        return "inconclusive", None
    if found.at_worst and verdict not in _DIRECTED:
        return "invalid", explanations.at_worst(found)
    if not (losses := found.losses) or verdict in ("regressed", "changed"):
        return verdict, None
    low = difference.ci[0] + min(0, losses.lowest - difference.delta)
    high = difference.ci[1] + max(0, losses.highest - difference.delta)
    leaning = losses.p_value <= _SHARE_OF_ALPHA * alpha
    hidden = [each for each in (losses.lowest, losses.highest) if abs(each) > found.margin]
    if verdict == "improved":
        hidden = [each for each in hidden if each * difference.delta < 0]
    if leaning and hidden:
        return "invalid", explanations.leaning_losses(found, losses)
    if verdict == "inconclusive" or (verdict == "improved" and not leaning):
        return verdict, None
    if verdict_on((low, high)) == verdict:
        return verdict, None
    shown = verdict_on(difference.ci, margin=0)
    return shown if shown == "regressed" else "inconclusive", explanations.lost(found, losses)


def _moved_slices(study: StudyComparison, alpha: float) -> list[Difference]:
    moved = [
        each
        for measure in study.gating
        for each in measure.slices
        if each.p_adjusted <= alpha and abs(each.delta) > measure.margin
        if measure.difference and each.n < measure.difference.n
    ]
    clearest: dict[tuple[str | None, str, bool], Difference] = {}
    for each in sorted(moved, key=lambda each: each.p_adjusted):
        clearest.setdefault((each.column, each.name, each.is_worse), each)
    return list(clearest.values())


def _decide(study: StudyComparison, options: VerdictOptions, sliced: int) -> Decision:
    """The worst news first."""
    main, *checks = study.gating
    if study.pair_summary.invalid:
        return "invalid", study.pair_summary.invalid
    verdict, reason = _of_score(study, main, options.alpha)
    if verdict == "regressed":
        return verdict, reason
    if regressed := [each for each in checks if each.verdict == "regressed"]:
        return "regressed", explanations.of_checks(regressed)
    if not options.tolerates(study.errors + sum(study.unpaired), study.size):
        return "invalid", explanations.too_few(study, options)
    if verdict == "invalid":
        return verdict, reason
    # A check that both sides always fail is no broken measurement, but it shows no sameness.
    if broken := [each for each in checks if each.verdict == "invalid" and not each.at_worst]:
        return "invalid", explanations.of_checks(broken)
    for directed in ("changed", "improved"):
        if verdict == directed:
            return verdict, reason
        if moved := [each for each in checks if each.verdict == directed]:
            return moved[0].verdict, explanations.of_checks(moved)
    if study.moved_slices:
        sure = study.moved_slices[0].p_adjusted * sliced <= _SHARE_OF_ALPHA * options.alpha
        return "changed" if sure or verdict == "equivalent" else "inconclusive", reason
    if verdict == "equivalent" and (open_ := [c for c in checks if c.verdict != "equivalent"]):
        return "inconclusive", explanations.of_checks(open_)
    return verdict, reason


def _of_score(study: StudyComparison, main: MeasureComparison, alpha: float) -> Decision:
    sides = study.baseline_scores.outcomes, study.candidate_scores.outcomes
    unread = not any(outcomes["ok"] or outcomes["refused"] for outcomes in sides)
    if unread and main.verdict in ("equivalent", "inconclusive"):
        blind = main.measure.better == "neither"  # another metric may not need the reader
        return "invalid" if blind else "inconclusive", explanations.NOTHING_READ
    if (found := main.difference) is None:
        return main.verdict, main.reason
    if main.verdict == "changed" and found.delta < 0 and study.silence_regresses:
        return "regressed", None
    correction = found.p_adjusted / found.p_value if found.p_value else 1
    signals = (each.verdict for each in study.signals if each.p_value * correction <= alpha)
    verdict = min([main.verdict, *signals], key=_WORST_FIRST.index)
    if verdict == "equivalent" and study.doubts:
        return "inconclusive", study.doubts[0]
    return verdict, main.reason if verdict == main.verdict else None
