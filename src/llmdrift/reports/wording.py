"""How figures and verdicts are put into words, in every kind of report."""

from collections.abc import Iterator, Sequence

from llmdrift.comparison import Comparisons, StudyComparison
from llmdrift.decision import Difference, Evidence
from llmdrift.decision.units import A_RATE, amount, change, size, worded_change
from llmdrift.decision.units import NOTHING as NOTHING
from llmdrift.options import VerdictOptions
from llmdrift.scoring import Measure
from llmdrift.stats.measures import MeasureComparison
from llmdrift.terminal import excerpt
from llmdrift.text.records import TextComparison

_MOST_SLICES_NAMED = 3
_LEAST_SECONDS = 0.01
_MORE_OR_LESS = {"regressed": "more", "improved": "less", "equivalent": "the same"}
_USAGE = {"seconds": "seconds", "reply_tokens": "reply tokens", "cost": "cost"}


def percent(rate: float | None) -> str:
    return amount(rate)


def points(delta: float, measure: Measure = A_RATE) -> str:
    return change(delta, measure)


def interval(ci: Sequence[float], measure: Measure = A_RATE) -> str:
    return f"{change(ci[0], measure)} to {change(ci[1], measure)}"


def p_value(p: float) -> str:
    if p == 0:
        return "p < 1e-300"
    return f"p = {p:.2g}" if p >= 0.001 else f"p = {p:.1e}"


def movement(found: Difference) -> str:
    return f"{amount(found.baseline, found.measure)} → {amount(found.candidate, found.measure)}"


def headline(found: Difference, alpha: float) -> str:
    level, measure = f"{100 * (1 - alpha):g}%", found.measure
    moved = worded_change(found.delta, measure)
    return f"{movement(found)}  ({moved}; {level} interval {interval(found.ci, measure)})"


def label(found: Difference) -> str:
    return f"{found.column} = {excerpt(found.name, 30)}" if found.column else found.name


def alerts(study: StudyComparison) -> list[str]:
    """What must be read together with the verdict."""
    said: list[str | None] = [study.reason, study.blind_spot, *study.notes]
    for each in _surprising_slices(study)[:_MOST_SLICES_NAMED]:
        said.append(f"The slice {label(each)} moved: {each.measure.name} {movement(each)}.")
    for used in _usage(study):
        if (found := used.difference) and used.verdict == "regressed" and _doubled(found):
            times = found.candidate / found.baseline
            said.append(f"The candidate takes {times:,.1f} times the {_USAGE[used.name]}.")
    return list(filter(None, said))


def _usage(study: StudyComparison) -> Iterator[MeasureComparison]:
    """What is known of time, tokens and cost. The time of a plain function is only noise."""
    for each in study.measures:
        most = max((side["mean"] or 0 for side in each.sides.values()), default=0)
        if each.kind == "usage" and most > (_LEAST_SECONDS if each.name == "seconds" else 0):
            yield each


def _surprising_slices(study: StudyComparison) -> list[Difference]:
    """Beside a regression, a slice that moved is no news. Beside an improvement, a fall is."""
    moved = [] if study.verdict == "regressed" else study.moved_slices
    return [each for each in moved if study.verdict != "improved" or each.is_worse]


def _doubled(found: Difference) -> bool:
    return 0 < 2 * found.baseline <= found.candidate


def details(study: StudyComparison) -> Iterator[str]:
    """The lines under the headline."""
    if study.text_test and study.texts:
        yield from _about_texts(study, study.texts)
        return
    if found := study.difference:
        yield evidence(study, found)
    if found and (ci := study.candidate_ci):
        ends = " to ".join(map(percent, ci))
        yield f"The candidate's {found.measure.name} is {percent(found.candidate)} ({ends})."
    yield from study.pair_summary.findings
    yield from filter(None, [mismatch(study)])
    if not study.reason and (said := meaning(study, study.options)):
        yield said


def _about_texts(study: StudyComparison, texts: TextComparison) -> Iterator[str]:
    yield texts.summary
    if (found := study.difference) and (test := study.text_test):
        yield f"{_count(study, found)}. {_tested(test, test.name)}."
    if study.mismatch and (study.mismatch.p_value is not None or not study.reads_whole_replies):
        yield from filter(None, [mismatch(study)])
    if study.verdict == "equivalent" and study.reads_whole_replies and texts.identical < texts.n:
        share = percent(texts.moved_margin)
        yield f"Beyond any sampling noise, the meaning moved on fewer than {share} of items."
    elif study.verdict in ("equivalent", "inconclusive") and not study.reason:
        yield from filter(None, [meaning(study, study.options)])


def usage_rows(study: StudyComparison) -> Iterator[tuple[str, ...]]:
    """Name, then mean, median and p95 on both sides, the change, and whether it is shown."""

    def both(each: MeasureComparison, figure: str) -> str:
        sides = (each.sides[side][figure] for side in ("baseline", "candidate"))
        return " → ".join(amount(value, each.measure) for value in sides)

    for each in _usage(study):
        found = each.difference
        moved = f"{found.delta / found.baseline:+,.0%}" if found and found.baseline else NOTHING
        figures = (both(each, figure) for figure in ("mean", "median", "p95"))
        yield _USAGE[each.name], *figures, moved, _MORE_OR_LESS.get(each.verdict, "")


def evidence(study: StudyComparison, found: Difference) -> str:
    if found.measure.distance and study.main:  # any distance is significant: the margin decides
        return (
            f"{_count(study, found)}, against a margin of {size(study.main.margin, found.measure)}."
        )
    down, up = ("fell", "rose") if study.better == "neither" else ("regressed", "improved")
    moves = f"{found.regressed:,} {down}, {found.improved:,} {up}"
    return f"{_count(study, found)}: {moves}. {_tested(found, found.test)}."


def _count(study: StudyComparison, found: Difference) -> str:
    unit = study.baseline_scores.metric.unit
    if study.stopped_early_of:
        return f"Stopped after {found.n:,} of {study.stopped_early_of:,} {unit}"
    return f"{found.n:,} {unit}"


def _tested(found: Difference | Evidence, name: str) -> str:
    tested = f"{p_value(found.p_value or 0)} ({name})"
    if found.p_adjusted != found.p_value:
        tested += f", {p_value(found.p_adjusted or 0)} corrected for all tests"
    return tested


def mismatch(study: StudyComparison) -> str | None:
    found = study.mismatch
    if found is None or study.main.measure.needs_both_sides:
        return None
    text = f"The answers differ on {percent(found.rate)} of {study.baseline_scores.metric.unit}."
    if found.p_value is None:
        return text
    noise = {"baseline": found.baseline_noise, "candidate": found.candidate_noise}
    floors = ", ".join(
        f"the {side} differs from itself on {percent(rate)}"
        for side, rate in noise.items()
        if rate is not None
    )
    return f"{text} Noise floor: {floors} ({p_value(found.p_value)} for no more)."


def meaning(study: StudyComparison, options: VerdictOptions) -> str | None:
    """What the verdict does and does not show, and what to do about it."""
    found = study.difference
    if study.reason or found is None or study.main is None:
        return study.reason
    power, margin = "", size(study.main.margin, found.measure)
    if found.measure.distance:
        return f"The interval includes {margin}." if study.verdict == "inconclusive" else None
    if found.detectable is not None:
        least, unit = (
            size(found.detectable, found.measure, ".1f"),
            study.baseline_scores.metric.unit,
        )
        power = f"This many {unit} can show a change of about {least}."
    elif not study.stopped_early_of:
        power = "So few can show no change of any size."
    lead = {
        "equivalent": f"Any change is within the margin of {margin}.",
        "inconclusive": f"Neither a change, nor sameness within {margin}, was shown.",
    }
    return f"{lead.get(study.verdict, '')} {power}".strip() or None


def ranking(comparisons: Comparisons) -> tuple[list[str], list[list[str]]]:
    """A table's header and rows: quality beside cost, best first, and the baseline last."""
    studies = [(each.candidate, study) for each in comparisons.ranked() for study in each.studies]
    known = {m.name for _, s in studies for m in _usage(s) if m.sides["candidate"]["mean"]}
    used = [name for name in _USAGE if name in known]

    def usage(study: StudyComparison, side: str) -> list[str]:
        means = {m.name: amount(m.sides[side]["mean"], m.measure) for m in study.measures}
        return [means.get(name, NOTHING) for name in used]

    rows = []
    for name, study in studies:
        figures = [NOTHING] * 3
        if found := study.difference:
            figures = [amount(found.candidate, found.measure), points(found.delta, found.measure)]
            figures += [interval(found.ci, found.measure)]
        rows.append([name, study.name, study.verdict, *figures, *usage(study, "candidate")])
    for study in comparisons[0].studies:
        score = amount(found.baseline, found.measure) if (found := study.difference) else NOTHING
        named = [comparisons[0].baseline, study.name, "baseline"]
        rows.append([*named, score, "", "", *usage(study, "baseline")])
    header = ["Candidate", "Study", "Verdict", "Score", "Change", "Interval"]
    header += [_USAGE[name].capitalize() for name in used]
    if len(comparisons[0].studies) == 1:
        return [header[0], *header[2:]], [[row[0], *row[2:]] for row in rows]
    return header, rows
