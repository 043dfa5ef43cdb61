"""A comparison on one screen."""

from collections.abc import Iterator

from rich.console import Console, RenderableType
from rich.text import Text

from llmdrift.comparison import Comparison, Comparisons, StudyComparison
from llmdrift.comparison.result import text_or_calls
from llmdrift.decision import Difference
from llmdrift.decision.units import NOTHING
from llmdrift.privacy import Privacy, shown
from llmdrift.reports import sections, wording
from llmdrift.reports.console.layout import console, indented, table, text
from llmdrift.scoring import HIDDEN, Pair, Scored
from llmdrift.terminal import excerpt

VERDICT_STYLES = {
    "regressed": "bold red",
    "improved": "bold green",
    "changed": "bold yellow",
    "equivalent": "bold green",
    "inconclusive": "bold",
    "invalid": "bold magenta",
}
_MOST_SLICES = 6
_MOST_FIELDS = 6
_MOST_DIFFERENCES = 7
_MOST_BESIDE_A_SCORE = 3
_MOST_REASON = 300
_MOST_EXPECTED = 20


def print_comparison(
    comparison: Comparison, examples: int, show_sensitive: bool, out: Console | None = None
) -> None:
    out = out or console()
    out.print(text(f"{comparison.baseline} → {comparison.candidate}", "bold"), soft_wrap=True)
    comparison = shown(comparison, Privacy("owner", show_sensitive))
    for study in comparison.studies:
        out.print()
        hidden = study.name in comparison.withheld
        print_study(study, examples, hidden, out)
    if len(comparison.studies) > 1:
        out.print()
        out.print(_overview(comparison))


def print_comparisons(
    comparisons: Comparisons, examples: int, show_sensitive: bool, out: Console | None = None
) -> None:
    out = out or console()
    for each in comparisons:
        print_comparison(each, examples, show_sensitive, out)
        out.print()
    out.print(text(f"Candidates against {comparisons[0].baseline}, best first", "bold"))
    out.print(_ranking(comparisons))


def print_study(study: StudyComparison, examples: int, hidden: bool, out: Console) -> None:
    for block in (*_headline(study), *_causes(study), *_differences(study), *_tables(study)):
        out.print(block, soft_wrap=isinstance(block, Text))
    misread = study.pairs[:1] if study.main and study.main.at_worst else []
    if pairs := (misread if study.verdict == "invalid" else []) or study.examples(examples):
        title = "Changed items" + (", furthest in meaning first" if study.text_test else "")
        out.print(text(f"\n{'For example' if pairs is misread else title}", "bold"))
        out.print(indented(HIDDEN if hidden else _examples(study, list(pairs), out.width)))
    for warning in study.warnings:
        out.print(text(f"Warning: {warning}", "yellow"), soft_wrap=True)
    if failures := study.failures:
        out.print(text(f"Gate failed: {'; '.join(failures)}.", "bold red"), soft_wrap=True)


def _headline(study: StudyComparison) -> Iterator[RenderableType]:
    scoring = " (paper scoring)" if study.baseline_scores.scoring == "paper" else ""
    yield text(f"{study.name}{scoring}: ", "bold") + _verdict(study.verdict)
    yield from (text(f"  {alert}", "bold yellow") for alert in wording.alerts(study))
    lines = list(wording.details(study))
    if found := study.difference:
        name = study.measure[:1].upper() + study.measure[1:]
        score = f"{name} {wording.headline(found, study.options.alpha)}"
        lines.insert(len(lines) if sections.is_about_text(study) else 0, score)
    yield from (text(f"  {line}") for line in lines)


def _causes(study: StudyComparison) -> Iterator[RenderableType]:
    causes = sections.causes(study)
    if causes and study.difference:
        measure = study.difference.measure
        yield text("\nWhy", "bold")
        rows = (
            (
                c.kind.replace("_", " "),
                "" if c.delta is None else wording.points(c.delta, measure),
                c.summary,
            )
            for c in causes
        )
        yield indented(table(None, rows, right=[1]))


def _differences(study: StudyComparison) -> Iterator[RenderableType]:
    has_references = study.baseline_scores.study.spec.reference is not None
    if has_references and study.main and study.main.verdict in ("regressed", "improved"):
        return  # its causes say why
    listed = study.differences[: _MOST_DIFFERENCES if study.text_test else _MOST_BESIDE_A_SCORE]
    if listed:
        more = len(study.differences) - len(listed)
        yield text("\nHow the text changed" + (f" ({more} more in --json)" if more else ""), "bold")
        rows = ((each.summary, wording.p_value(each.p_adjusted)) for each in listed)
        yield indented(table(None, rows, right=[1]))


def _tables(study: StudyComparison) -> Iterator[RenderableType]:
    checks = sections.checks(study)
    if checks:
        yield text("\nChecks", "bold")
        rows = ((m.name, _verdict(m.verdict), *_figures(m.difference)) for m in checks)
        yield indented(table(None, rows, right=range(2, 7)))
    if moved := sections.moved_fields(study):
        yield from _breakdown("Fields that moved", moved[:_MOST_FIELDS], len(moved) - _MOST_FIELDS)
    clearest = sorted(study.slices, key=lambda each: each.p_value)[:_MOST_SLICES]
    if study.text_test:  # a steady answer rate in each slice is no news
        clearest = [each for each in clearest if each.p_adjusted <= study.options.alpha]
    slices = [each for each in study.slices if each in clearest]
    if breakdown := [*sections.further_measures(study), *slices]:
        yield from _breakdown("Breakdown", breakdown, len(study.slices) - len(clearest))
    if usage := list(wording.usage_rows(study)):
        yield text("")
        header = ("For each item", "Mean", "Median", "p95", "Change", "")
        yield indented(table(header, usage, right=range(1, 5)))


def _breakdown(title: str, rows: list[Difference], more: int) -> Iterator[RenderableType]:
    yield text(f"\n{title}" + (f" ({more} more in --json)" if more > 0 else ""), "bold")
    cells = ((wording.label(each), *_figures(each)) for each in rows)
    yield indented(table(None, cells, right=range(1, 6)))


def _verdict(verdict: str) -> Text:
    return text(verdict, VERDICT_STYLES[verdict])


def _figures(found: Difference | None) -> tuple[str, ...]:
    if found is None:
        return (NOTHING,) * 5
    return (
        f"n = {found.n:,}",
        wording.movement(found),
        wording.points(found.delta, found.measure),
        f"({wording.interval(found.ci, found.measure)})",
        wording.p_value(found.p_adjusted),
    )


def _examples(study: StudyComparison, pairs: list[Pair], width: int) -> RenderableType:
    room = max(40, 2 * (width // 3 - 6))
    rows = []
    for pair in pairs:
        before, after = pair.contrast()
        prompts = "\n".join(excerpt(each.prompt, room) for each in before.attempt.exchanges)
        checks = study.moved_checks(pair)
        # Where nothing matches, the reference as it was written is what shows why.
        expected = _expected(before, room if study.verdict == "invalid" else _MOST_EXPECTED)
        about = [*filter(None, [study.cause_of.get(pair.item.id)]), *checks, *expected]
        cells = [_noted(", ".join(about), prompts)]
        for scored, side in ((before, study.baseline_scores), (after, study.candidate_scores)):
            failed = filter(None, map(side.check_details(scored).get, checks))
            prose = bool(study.text_test) and study.reads_whole_replies
            cells.append(_reply(scored, next(failed, None), prose, room))
        if study.main and study.main.measure.distance:  # the candidate wrote no reply of its own
            cells[-1] = text(after.score.detail or "")
        rows.append(cells)
    return table(("Prompt", "Baseline", "Candidate"), rows)


def _expected(scored: Scored, room: int) -> Iterator[str]:
    """Of a long reference, such as a worked solution, the answer that was read from it."""
    if reference := scored.attempt.item.reference:
        read = len(reference) > room and scored.attempt.expected
        yield f"expected {excerpt(read or reference, room)}"


def _reply(scored: Scored, failure: str | None, prose: bool, room: int) -> Text:
    answer = None if prose else scored.answer
    read = failure or scored.score.detail or (answer if scored.outcome == "ok" else scored.outcome)
    said = "\n".join(excerpt(text_or_calls(each.reply), room) for each in scored.attempt.exchanges)
    reason = f"\n{excerpt(scored.score.reason, _MOST_REASON)}" if scored.score.reason else ""
    return _noted(excerpt(read or "", 30), said) + text(reason, "italic")


def _noted(note: str, content: str) -> Text:
    return text(note and f"{note}\n", "dim") + text(content)


def _overview(comparison: Comparison) -> RenderableType:
    rows = ((s.name, _verdict(s.verdict), *_figures(s.difference)) for s in comparison.studies)
    header = ("Study", "Verdict", "Items", "Score", "Change", "Interval", "Corrected")
    return table(header, rows, right=range(2, 7))


def _ranking(comparisons: Comparisons) -> RenderableType:
    header, rows = wording.ranking(comparisons)
    styled = ([_verdict(c) if c in VERDICT_STYLES else c for c in row] for row in rows)
    return table(header, styled, right=range(header.index("Verdict") + 1, len(header)))
