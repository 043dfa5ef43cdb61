"""A comparison as a pull-request comment, in GitHub's Markdown."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from llmdrift.comparison import Comparison, Comparisons, StudyComparison
from llmdrift.comparison.result import text_or_calls
from llmdrift.decision import Difference, Gate
from llmdrift.privacy import Privacy, ShownComparison, shown_all
from llmdrift.reports import sections, wording
from llmdrift.reports.markdown_text import cell, code, folded, prose, table
from llmdrift.scoring import Pair, Scored, StudyScores

MOST_BYTES = 60_000
"""GitHub refuses a comment of more than 65,536 characters."""
_MOST_ROWS, _MOST_EXAMPLES, _MOST_WARNINGS = 6, 3, 8
_MARKS = {
    "invalid": "⛔",
    "regressed": "🔴",
    "changed": "🟠",
    "improved": "🟢",
    "inconclusive": "⚪",
    "equivalent": "✅",
}
_GATE_FAILED = "❌"
_FIGURES = ("Items", "Score", "Change", "Interval", "Evidence")


class _Entry(NamedTuple):
    comparison: ShownComparison
    study: StudyComparison
    gate: Gate
    failures: list[str]


def render_markdown(comparison: Comparison | Comparisons, show_sensitive: bool = False) -> str:
    comparisons = shown_all(comparison, Privacy("team", show_sensitive))
    entries, several = _most_urgent_first(comparisons), len(comparisons) > 1
    head = _head(comparisons, entries)
    footer = (
        f"<sub>Paired by item. Intervals are {100 * (1 - comparisons[0].options.alpha):g}%, a rate "
        "changes in points, and p is corrected for all the studies and checks.</sub>\n"
    )
    rows = _ranking(comparisons) if several else _overview(entries)
    overview = _fitting(rows, MOST_BYTES // 2, "rows")
    room = MOST_BYTES - len(f"{head}{overview}{footer}".encode())
    blocks = [_section(each, several) for each in entries]
    return "\n".join([head, overview + "\n", _fitting(blocks, room, "sections"), footer])


def _most_urgent_first(comparisons: Sequence[ShownComparison]) -> list[_Entry]:
    """So that a comment that is cut short keeps them."""
    entries = [
        _Entry(each, study, each.gate_of(study), list(study.failures))
        for each in comparisons
        for study in each.studies
    ]
    urgency = sections.MOST_URGENT_FIRST.index
    return sorted(entries, key=lambda each: (not each.failures, urgency(each.study.verdict)))


def _head(comparisons: Sequence[Comparison], entries: Sequence[_Entry]) -> str:
    counts = Counter(each.study.verdict for each in entries)
    summary = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
    mark = _MARKS[entries[0].study.verdict]
    if entries[0].failures:
        mark, summary = _GATE_FAILED, f"gate failed; {summary}"
    candidates = ", ".join(code(each.candidate, 200) for each in comparisons[:20])
    return f"## {mark} llmdrift: {summary}\n\n{code(comparisons[0].baseline, 200)} → {candidates}\n"


def _fitting(blocks: Sequence[str], room: int, what: str) -> str:
    """As many whole blocks as fit, and a line about the rest."""
    rest = "\n{} more {} did not fit. `--html` and `--json` hold them all.\n"
    room -= len(rest) + 40
    for count, block in enumerate(blocks):
        room -= len(block.encode()) + 1
        if room < 0:
            return "\n".join([*blocks[:count], rest.format(len(blocks) - count, what)])
    return "\n".join(blocks)


def _overview(entries: Iterable[_Entry]) -> list[str]:
    rows = (
        [cell(study.name, 80), _marked(study.verdict), *_figures(study.difference)]
        for _, study, _, _ in entries
    )
    return table(("Study", "Verdict", *_FIGURES), rows, text_columns=2)


def _ranking(comparisons: Sequence[Comparison]) -> list[str]:
    header, rows = wording.ranking(Comparisons(comparisons))
    at = header.index("Verdict")
    marked = ([*(cell(n, 80) for n in r[:at]), _marked(r[at]), *r[at + 1 :]] for r in rows)
    return table(header, marked, text_columns=at + 1)


def _marked(verdict: str) -> str:
    return f"{_MARKS.get(verdict, '')} {verdict}".strip()


def _figures(found: Difference | None) -> list[str]:
    if found is None:
        return [wording.NOTHING] * len(_FIGURES)
    return [
        f"{found.n:,}",
        wording.movement(found),
        wording.points(found.delta, found.measure),
        wording.interval(found.ci, found.measure),
        prose(wording.p_value(found.p_adjusted)),
    ]


def _section(entry: _Entry, name_the_candidate: bool) -> str:
    comparison, study, _gate, failures = entry
    scoring = " (paper scoring)" if study.baseline_scores.scoring == "paper" else ""
    of = f" of {code(comparison.candidate, 80)}" if name_the_candidate else ""
    blocks = [
        f"### {code(study.name, 80)}{of}{scoring}: {study.verdict}",
        f"{_GATE_FAILED} **Gate failed:** {prose('; '.join(failures))}." if failures else "",
        *(f"⚠️ {prose(alert)}" for alert in wording.alerts(study)),
        " ".join(map(prose, sections.account(study))),
        "\n".join(_causes(study)),
        "\n".join(_differences(study)),
        _checks(study),
        "\n".join(_warnings(study.warnings)),
        _breakdown("Fields that moved", "Field", sections.moved_fields(study)),
        _breakdown("Further measures", "Measure", sections.further_measures(study)),
        _breakdown("Slices", "Slice", sections.slices(study)),
        _usage(study),
        _examples(study, study.name in comparison.withheld),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _causes(study: StudyComparison) -> Iterator[str]:
    for cause in sections.causes(study):
        kind, size = prose(cause.kind.replace("_", " ")), sections.cause_size(study, cause)
        yield f"- **{kind}**{size and f' {prose(size)}'}: {prose(cause.summary)}"


def _differences(study: StudyComparison) -> Iterator[str]:
    if study.differences:
        yield f"**How the text changed{_out_of(study.differences)}**\n"
    for each in study.differences[:_MOST_ROWS]:
        yield f"- {prose(each.summary)} ({prose(wording.p_value(each.p_adjusted))})"


def _checks(study: StudyComparison) -> str:
    rows = [
        [cell(each.name, 60), _marked(each.verdict), *_figures(each.difference)]
        for each in sections.checks(study)
    ]
    return "\n".join(table(("Check", "Verdict", *_FIGURES), rows, text_columns=2)) if rows else ""


def _warnings(warnings: Sequence[str]) -> Iterator[str]:
    yield from (f"> Warning: {prose(warning)}\n>" for warning in warnings[:_MOST_WARNINGS])
    if len(warnings) > _MOST_WARNINGS:
        yield f"> {len(warnings) - _MOST_WARNINGS} more warnings are in `--json`."


def _breakdown(title: str, first: str, found: Sequence[Difference]) -> str:
    def name(each: Difference) -> str:
        return f"{wording.label(each)} ({each.measure.name})" if mixed else wording.label(each)

    mixed = first == "Slice" and len({each.measure.name for each in found}) > 1
    clearest = sorted(found, key=lambda each: each.p_value)[:_MOST_ROWS]
    rows = [[cell(name(each), 80), *_figures(each)] for each in clearest]
    return folded(title + _out_of(found), table((first, *_FIGURES), rows, 1)) if rows else ""


def _out_of(found: Sequence[object]) -> str:
    return f": the clearest {_MOST_ROWS} of {len(found)}" if len(found) > _MOST_ROWS else ""


def _usage(study: StudyComparison) -> str:
    header, rows = ("", "Mean", "Median", "p95", "Change", ""), list(wording.usage_rows(study))
    return folded("Time, tokens and cost for each item", table(header, rows, 1)) if rows else ""


def _examples(study: StudyComparison, withheld: bool) -> str:
    pairs = study.examples(_MOST_EXAMPLES)
    if not pairs:
        return ""
    if withheld:
        return "The changed items are sensitive. `--show-sensitive` includes them."
    header = ("Prompt", "Expected", "Baseline", "Candidate")
    rows = (_example(study, pair) for pair in pairs)
    return folded("Some changed items", table(header, rows, text_columns=4))


def _example(study: StudyComparison, pair: Pair) -> list[str]:
    before, after = pair.contrast()
    prompts = "<br>".join(cell(each.prompt, 160) for each in before.attempt.exchanges[:3])
    moved = study.moved_checks(pair)
    first = _reply(before, study.baseline_scores, moved)
    second = _reply(after, study.candidate_scores, moved)
    if study.main and study.main.measure.distance:  # the candidate wrote no reply of its own
        second = cell(after.score.detail or "", 160)
    return [prompts, cell(pair.item.reference or "", 40), first, second]


def _reply(scored: Scored, side: StudyScores, checks: Sequence[str]) -> str:
    details = side.check_details(scored)
    texts = [text_or_calls(each.reply) for each in scored.attempt.exchanges[:3]]
    texts += [f"{name}: {details[name]}" for name in checks if name in details][:3]
    texts += [f"judge: {scored.score.reason}"] if scored.score.reason else []
    return "<br>".join(cell(text, 160) for text in texts)
