"""A watch's latest look, with its history as a line of bars."""

from collections.abc import Iterator, Sequence

from llmdrift.decision import RATE
from llmdrift.decision.units import amount
from llmdrift.monitor import Snapshot, Timeline
from llmdrift.reports.console.layout import console, indented, table, text
from llmdrift.reports.watch_series import Series, series_of, status_of

_BARS = "▁▂▃▄▅▆▇█"
_MOST_LOOKS = 40
_LEAST_RANGE = 0.3  # or noise would fill the whole height
_COLOURS = {"regressed": "red", "changed": "yellow", "improved": "green", "invalid": "magenta"}


def print_timeline(timeline: Timeline) -> None:
    out, look = console(), timeline.latest
    status = status_of(look)
    title = text(f"{timeline.model}, look {len(timeline.looks)} at {look.created}: ", "bold")
    out.print(title + text(status.meaning, f"bold {_COLOURS.get(status.tone, '')}"), soft_wrap=True)
    if rows := [_row(look, series) for series in series_of(timeline.looks[-_MOST_LOOKS:])]:
        out.print(indented(table(None, rows)))
    for line, style in _lines(timeline):
        out.print(text(f"  {line}", style), soft_wrap=True)


def _row(look: Snapshot, series: Series) -> tuple[str, str, str]:
    latest, measure = series.points[-1], series.measure
    figure = f"{measure.name} {amount(latest.value if latest else None, measure)}"
    for each in look.studies if latest else ():
        if (each["study"], each["measure"]) == (series.study, measure.name):
            failed = each["outcomes"]["error"]
            figure += f" of {each['n']:,}" + (f", {failed:,} failed" if failed else "")
    values = [point.value if point else None for point in series.points]
    return series.study, figure, _bars(values, measure.unit == RATE)


def _lines(timeline: Timeline) -> Iterator[tuple[str, str]]:
    look = timeline.latest
    for alarm in look.alarms:
        yield str(alarm), "red"
        yield from ((f"  {cause}", "") for cause in alarm.causes)
    yield from ((str(each), "red") for each in look.still_unresolved)
    standing = {(each.study, each.measure) for each in look.pending}
    alarms = [alarm for each in timeline.looks for alarm in each.alarms]
    commands = {(a.study, a.measure): a.compare for a in alarms if a.compare}
    for command in dict.fromkeys(c for key, c in commands.items() if key in standing):
        yield f"See the items: {command}", ""
    if standing:
        yield (
            "This stands until the model recovers, or you repeat the command with --accept.",
            "dim",
        )
    elif alarms and not look.alarms:
        yield f"Last alarm: {alarms[-1]}", "dim"
    for kind, notice in look.said:
        yield notice, "green" if kind in ("recovered", "restored") else "yellow"
    if look.valid and timeline.failures:
        yield f"Gate failed. {' '.join(timeline.failures)}", "bold red"


def _bars(values: Sequence[float | None], is_rate: bool) -> str:
    known = [value for value in values if value is not None]
    least = _LEAST_RANGE * (1 if is_rate else max(map(abs, known)) or 1)
    span = max(least, max(known) - min(known))
    low = (max(known) + min(known) - span) / 2
    return "".join(
        " " if value is None else _BARS[round((value - low) / span * (len(_BARS) - 1))]
        for value in values
    )
