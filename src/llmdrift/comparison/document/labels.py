"""What people's labels say of the scorer, and that a judged verdict has none."""

from collections.abc import Iterator, Mapping, Sequence

from llmdrift.comparison.document.entry import Entry
from llmdrift.comparison.labels.report import LabelReport, Origin
from llmdrift.comparison.result import StudyComparison
from llmdrift.comparison.texts import prompt_text
from llmdrift.decision import Measure
from llmdrift.decision.units import amount, worded_change
from llmdrift.document import Limits, Passage, Row, Table, wording
from llmdrift.tables.cells import counted
from llmdrift.terminal import excerpt

_ORIGINS: Mapping[Origin, str] = {
    "assumed": "The labels are taken to be a random sample. The verdict depends on that.",
    "hand_picked": "the scorer sees their items as unlike the rest, so they look hand-picked",
    "stale": "many are stale, and the others are no random sample of these replies",
    "other_items": "their sheet was drawn from other items",
    "stored": "they come from an earlier comparison",
}
_OPINION = "the judge's opinion"
_STATISTICS = {"kappa": "kappa", "spearman": "rank correlation"}


def whose_verdict(study: StudyComparison) -> str:
    """For the headline. Empty for a rule or a metric that no label corrects."""
    if study.verdict == "invalid":
        return ""
    behind = {
        test.name for test in study.evidence if test.decides and test.verdict == study.verdict
    }
    if behind and behind.issubset(study.baseline_scores.judged_checks):
        return _OPINION
    if study.correction:
        return f"by {counted(study.correction.n, 'labelled item')}"
    return _OPINION if study.is_opinion else ""


def label_alerts(study: StudyComparison) -> Iterator[str]:
    if (labels := study.labels) and (origin := _ORIGINS.get(labels.origin)):
        yield origin if labels.corrects else f"The labels do not correct this verdict: {origin}."


def label_account(study: StudyComparison) -> Iterator[str]:
    if not (labels := study.labels):
        return
    if not labels.uncorrected.measure.ungraded:
        yield from _of_the_scorer(labels)
    if not labels.corrects or study.verdict not in ("inconclusive", "invalid"):
        return
    if labels.needed and labels.needed > labels.n:
        yield f"About {labels.needed:,} labels in all would settle it, if they are like these."
    elif study.verdict == "inconclusive":
        yield "More labels like these are unlikely to settle it."


def _of_the_scorer(labels: LabelReport) -> Iterator[str]:
    if labels.corrects:
        own = labels.uncorrected
        yield (
            f"The scorer alone says {labels.uncorrected_verdict}: {own.measure.name} "
            f"{wording.movement(own)} ({worded_change(own.delta, own.measure)}; "
            f"{wording.interval(own.ci, own.measure)})."
        )
    statistic, value = labels.agreement
    agreement = "undefined" if value is None else f"{value:.2f}"
    yield (
        f"The scorer's agreement with people on {counted(labels.n, 'item')}: "
        f"{_STATISTICS[statistic]} {agreement}.{_bias(labels)}"
    )


def _bias(labels: LabelReport) -> str:
    if not (bias := labels.bias):
        return ""
    favour = f"favours the {bias.favours}" if bias.favours else "favours neither side clearly"
    excess = worded_change(bias.delta, labels.scale)
    return f" It {favour}: its difference is off by {excess} ({wording.p_value(bias.p_value)})."


def most_wrong(entry: Entry, limits: Limits) -> Table:
    labels, rows = entry.study.labels, []
    is_shown = not entry.shown.withheld and (limits.is_page or limits.examples != 0)
    if labels and is_shown and not labels.uncorrected.measure.ungraded:
        scores = entry.study.baseline_scores
        for item, *views in labels.most_wrong:
            prompt = prompt_text(scores.scored[scores.positions[item] * scores.shape[1]].attempt)
            named = Passage(excerpt(item, 40), [excerpt(prompt, limits.excerpt)])
            rows.append(Row([named, *(_worded(values, labels.scale) for values in views)]))
    title = "Where the scorer is most wrong"
    return Table(("Item", "Scorer", "People"), rows, title=title, weight="detail")


def _worded(values: Sequence[float | None], scale: Measure) -> str:
    if scale.zero_sum and (won := values[1]) is not None:
        return "tie" if won == 0.5 else "candidate" if won > 0.5 else "baseline"
    return " → ".join(amount(value, scale) for value in values)
