"""A run's scores and items, and an estimate, in the terminal."""

from collections.abc import Iterator, Sequence

from rich.console import Console, RenderableType
from rich.text import Text

from llmdrift.comparison.result import text_or_calls
from llmdrift.decision.units import A_RATE, amount
from llmdrift.privacy.policy import is_built_in
from llmdrift.reports.console.layout import console, indented, table, text
from llmdrift.reports.wording import NOTHING, percent
from llmdrift.runs import Estimate, RunResult
from llmdrift.runs.estimate import ASSUMED_CHURN
from llmdrift.scoring import HIDDEN, Exchange, Measure, Scored, StudyScores
from llmdrift.terminal import excerpt

_EXCERPT = 400


def print_run(result: RunResult, out: Console | None = None) -> None:
    out, record = out or console(), result.record
    label = f" ({record.label})" if record.label else ""
    out.print(text(f"Run {record.id}{label}: {record.model}\n", "bold"), soft_wrap=True)
    header = ("Study", "Measure", "n", "Score", "95% interval", "Outcomes")
    out.print(table(header, map(_score_row, result.studies), right=[0, 2, 3, 4]))
    for study in result.studies:
        for line in _remarks(study):
            out.print(text(f"{study.study.name}: ", "dim") + line, soft_wrap=True)


def _score_row(study: StudyScores) -> list[str]:
    measure = study.main.fitted_to(study.item_values)
    ci = _range(study.ci, measure) if study.ci else NOTHING
    counts = ", ".join(f"{count:,} {name}" for name, count in study.outcomes.items() if count)
    return [
        study.study.name,
        study.measure,
        f"{study.n:,}",
        amount(study.score, measure),
        ci,
        counts,
    ]


def _range(ci: Sequence[float], measure: Measure | None = None) -> str:
    return " to ".join(amount(end, measure or A_RATE).removesuffix("%") for end in ci)


def _remarks(study: StudyScores) -> Iterator[Text]:
    figures = {
        each.name: f"{percent(each.value)} of {each.n:,}"
        + (f" ({_range(each.ci)})" if each.ci else "")
        for each in study.summary.figures
    }
    used = []
    for name, column in study.columns.items():
        measure, found = column.fitted().measure, column.summary()
        mean, median, p95 = (amount(found[key], measure) for key in ("mean", "median", "p95"))
        if column.kind != "usage":
            figures.setdefault(name, mean)
        elif found["mean"]:
            used.append(f"{name.replace('_', ' ')} {mean} (median {median}, p95 {p95})")
    if figures:
        yield text("; ".join(f"{name} {figure}" for name, figure in figures.items()))
    if used:
        yield text(f"For each item: {'; '.join(used)}", "dim")
    for reason, count in study.errors:
        yield text(f"{count:,} × {excerpt(reason, 300)}", "red")
    for warning in (*study.notes, *study.warnings):
        yield text(warning, "yellow")


def print_items(study: StudyScores, chosen: Sequence[Scored], whole: bool, hidden: bool) -> None:
    """Each item's prompts and replies, side by side."""
    out, has_ids = console(), not hidden or is_built_in(study.study)
    for scored in chosen:
        item = scored.attempt.item
        score = NOTHING if scored.value is None else f"{scored.value:g}"
        name = item.id if has_ids else "an item"
        about = [f"{study.study.name} / {name}: {scored.outcome}, {study.measure} {score}"]
        if not hidden:
            about += [f"expected {excerpt(item.reference, 60)}"] if item.reference else []
            about += [excerpt(scored.score.detail, 200)] if scored.score.detail else []
            about += [excerpt(scored.score.reason, _EXCERPT)] if scored.score.reason else []
            about += [f"{n}: {excerpt(d, 200)}" for n, d in study.check_details(scored).items()]
        out.print(text("\n" + "; ".join(about), "bold"), soft_wrap=True)
        out.print(indented(HIDDEN if hidden else _exchanges(scored.attempt.exchanges, whole)))


def _exchanges(exchanges: Sequence[Exchange], whole: bool) -> RenderableType:
    def shown(content: str) -> str:
        return content if whole else excerpt(content, _EXCERPT)

    rows = [
        ("prompt", *(shown(each.prompt) for each in exchanges)),
        ("reply", *(shown(text_or_calls(each.reply)) for each in exchanges)),
        ("read as", *(excerpt(each.reading.answer or each.outcome, 80) for each in exchanges)),
    ]
    header = ("", *(each.role for each in exchanges)) if len(exchanges) > 1 else None
    return table(header, rows, right=[0])


def print_estimate(estimate: Estimate) -> None:
    out, totals = console(), estimate.to_dict()
    header = ("Study", "Items", "Requests", "Prompt tokens", "Reply tokens", "Detectable change")
    rows = (
        (
            each.study,
            *(f"{count:,}" for count in (each.n, each.requests, each.prompt_tokens)),
            f"at most {each.reply_tokens:,}",
            "none" if each.detectable is None else f"{100 * each.detectable:.1f} points",
        )
        for each in estimate.studies
    )
    out.print(table(header, rows, right=range(1, len(header))))
    cost = "For the cost, give --price-in and --price-out, per million tokens."
    if totals["cost"] is not None:
        cost = f"Cost: {totals['cost_of_prompts']:,.4f} to {totals['cost']:,.4f}."
    judged = f" ({totals['judge_requests']:,} to the judge)" if totals["judge_requests"] else ""
    out.print(
        text(
            f"\nDry run: {totals['requests']:,} requests{judged}, none sent. {cost}\n"
            "Tokens are estimated at four characters each. The detectable change has 80% power "
            f"if {ASSUMED_CHURN:.0%} of items change either way."
        )
    )
