"""Boards of measured scores."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from statistics import fmean

from llmdrift.decision.units import amount
from llmdrift.reports.leaderboard.licences import licence_notice
from llmdrift.reports.leaderboard.links import Link, Links
from llmdrift.reports.leaderboard.matches import by_conditions, by_family, newest
from llmdrift.reports.leaderboard.measurement import Measurement
from llmdrift.reports.leaderboard.parts import Board, Cell, Column, Row, Sort
from llmdrift.reports.leaderboard.scale import Scale
from llmdrift.scoring import Measure

Comparable = Sequence[Measurement]
"""The measurements of one column, oldest first."""

_DRIFT = "A tag gives the change against the model that it names, and opens the comparison."
_FREE_TEXT = (
    "Free text has no score. A tag says whether it changed, and how often a reply can be told from "
    "the other model's: 50% is chance."
)
_CONSISTENCY = (
    "τ is the share of pairs that break the rule, and lower is better. τ_C is the same among pairs "
    "whose original was answered rightly."
)
_MOST_COLUMNS = 6
"""Of the user's own on one board. More would lie off the screen of a laptop."""
_LEAST_SECONDS = 0.01


def columns_of(measurements: Sequence[Measurement]) -> list[Comparable]:
    """The user's own come first, by study, with that of the newest run at the front."""
    last_run = {each.study.name: at for at, each in enumerate(measurements) if each.run}

    def place(column: Comparable) -> tuple[bool, int, int, bool, str]:
        first, own = column[0], column[-1].run is not None
        age = -last_run[first.study.name] if own else 0
        fullness = -len(newest(column)) if own else 0
        return not own, age, fullness, first.scores.better == "neither", first.study.name

    return sorted(by_conditions(measurements).values(), key=place)


def drift_boards(measurements: Sequence[Measurement], links: Links) -> Iterator[Board]:
    columns = columns_of(measurements)
    yield from _split("Your runs", _DRIFT, [c for c in columns if c[-1].run], links)
    by_models = defaultdict(list)
    for column in (c for c in columns if not c[-1].run):
        by_models[frozenset(each.model for each in column)].append(column)
    for group in sorted(by_models.values(), key=lambda group: (-len(group), -len(group[0]))):
        yield _board(f"Recorded models: {_studies(group)}", _DRIFT, group, links)


def consistency_boards(measurements: Sequence[Measurement], links: Links) -> Iterator[Board]:
    by_rule = defaultdict(list)
    for column in columns_of(measurements):
        by_rule[str(column[0].scores.metric.settings.get("rule"))].append(column)
    for rule, columns in sorted(by_rule.items()):
        yield from _split(f"{rule.capitalize()} inconsistency", _CONSISTENCY, columns, links)


def _split(title: str, note: str, columns: Sequence[Comparable], links: Links) -> Iterator[Board]:
    """Studies that have no model in common get boards of their own, and so does any overflow."""
    groups: list[list[Comparable]] = []
    for column in columns:
        fitting = (
            g for g in groups if len(g) < _MOST_COLUMNS and any(_related(column, c) for c in g)
        )
        if (group := next(fitting, None)) is None:
            groups.append(group := [])
        group.append(column)
    for group in groups:
        yield _board(f"{title}: {_studies(group)}" if groups[1:] else title, note, group, links)


def _related(one: Comparable, other: Comparable) -> bool:
    shared = {each.model for each in one} & {each.model for each in other}
    return bool(shared) or one[0].study.name == other[0].study.name


def _studies(columns: Sequence[Comparable]) -> str:
    names = list(dict.fromkeys(column[0].study.name for column in columns))
    return ", ".join(names[:2]) + (f" and {len(names) - 2} more" if names[2:] else "")


def _board(title: str, note: str, columns: Sequence[Comparable], links: Links) -> Board:
    figures = [_Figures(column, links) for column in columns]
    families = by_family([each for column in columns for each in column])
    families.sort(key=lambda family: not any(each.run for each in chain(*family)))
    models = {each.model: each.lineage for family in families for each in chain(*family)}
    rows = [
        Row(
            name,
            f"released {lineage.released}" if lineage.released else "",
            [column.cell(name) for column in figures],
        )
        for name, lineage in models.items()
    ]
    note += f" {_FREE_TEXT}" * any(column[0].is_free_text for column in columns)
    return Board(title, "measured", note, "Model", [column.heading() for column in figures], rows)


class _Figures:
    """One column."""

    def __init__(self, column: Comparable, links: Links) -> None:
        self._first, self._links, self._scale = column[0], links, Scale.of(column)
        self._newest = {each.model: each for each in column}
        checks = {n: c for m in column for n, c in m.scores.columns.items() if c.kind == "check"}
        self._checks = {
            name: check.measure.fitted_to(chain(*(_known(each, name) for each in column)))
            for name, check in checks.items()
        }

    def heading(self) -> Column:
        first = self._first
        measure = first.pair_scorer.measure if first.pair_scorer else self._scale.measure
        sorts = [Sort(measure.name, measure.better)]
        if first.consistency:
            sorts = [Sort("τ", "lower"), *[Sort("τ_C", "lower")] * ("τ_C" in first.scores.also)]
        sorts += [Sort(name, check.better) for name, check in self._checks.items()]
        ranked = first.conditions.known and not first.pair_scorer
        notice = licence_notice(first.study)
        return Column(first.study.name, sorts, first.conditions.description, ranked, notice)

    def cell(self, model: str) -> Cell | None:
        if (each := self._newest.get(model)) is None:
            return None
        links, n = self._links.get(each, ()), f"{each.scores.n:,}"
        if each.pair_scorer:
            return _paired_cell(each, links)
        scale, (value, ci) = self._scale, self._scale.estimate(each)
        values: list[float | None] = [value]
        lines, flag = [], None
        if found := each.consistency:
            if "τ_C" in each.scores.also:
                values.append(found["tau_c"])
                lines.append(f"τ_C {amount(found['tau_c'])}, n = {found['tau_c_n']:,}")
            lines.append(f"accuracy {amount(found['accuracy'])}")
            flag = "nearly always one answer" if found["constant_answer"] else None
        if each.is_free_text and (each.scores.score or 0) < 1:
            lines.append(f"{each.scores.measure} {amount(each.scores.score)}")
        for name, check in self._checks.items():
            values.append(mean := _mean(each, name))
            lines.append(f"{name} {amount(mean, check)}")
        return Cell(
            values,
            scale.text(value),
            n,
            scale.share(value),
            scale.share(ci[1]),
            scale.interval(ci),
            scale.unit,
            [*lines, *_remarks(each)],
            flag,
            each.origin,
            links,
        )


def _paired_cell(each: Measurement, links: Sequence[Link]) -> Cell:
    """Such a score is a candidate's against its own baseline."""
    study = links[0].study if links else None
    if study is None or (found := study.difference) is None:
        role = "baseline" if each.run and each.run.options.get("side") == "baseline" else "unpaired"
        return Cell([None], role, f"{each.scores.n:,}", about=each.origin, links=links)
    scale, ci = Scale(found.measure), study.candidate_ci
    return Cell(
        [found.candidate],
        scale.text(found.candidate),
        f"{found.n:,}",
        scale.share(found.candidate),
        scale.share(ci[1]) if ci else None,
        scale.interval(ci) if ci else "",
        about=each.origin,
        links=links,
    )


def _remarks(each: Measurement) -> Iterator[str]:
    asked = len(each.scores.study.items)
    if each.steps:
        yield f"stopped early, after {asked:,} of {len(each.study.items):,}"
    if left_out := asked - each.scores.n:
        yield f"{left_out:,} left out"
    if each.is_submitted:
        yield "from submitted replies"
    said = []
    if (seconds := _mean(each, "seconds") or 0) > _LEAST_SECONDS:
        said.append(f"{amount(seconds, Measure('seconds', unit='seconds'))} s")
    # Without the server's count, the tokens would only be an estimate.
    if any(e.reply.completion_tokens for s in each.scores.scored for e in s.attempt.exchanges):
        said.append(f"{_mean(each, 'reply_tokens') or 0:,.0f} tokens")
    if said:
        yield ", ".join(said)


def _known(each: Measurement, name: str) -> list[float]:
    column = each.scores.columns.get(name)
    return column.known().tolist() if column else []


def _mean(each: Measurement, name: str) -> float | None:
    return fmean(values) if (values := _known(each, name)) else None
