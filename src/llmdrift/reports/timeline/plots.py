"""The geometry of one measure's plot. Across, it is in percent, so that it fits any screen."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from llmdrift.decision import RATE
from llmdrift.decision.units import amount
from llmdrift.figures.chart import Axis
from llmdrift.monitor import Snapshot
from llmdrift.reports.watch_series import Series

HEIGHT = 180
_PIXELS_PER_LOOK = 6
"""The least. A longer history scrolls."""


def plot_of(looks: Sequence[Snapshot], series: Series) -> dict[str, Any]:
    measure, step = series.measure, 100 / len(looks)
    place = {look.run: step * (at + 0.5) for at, look in enumerate(looks)}
    known = [(look, point) for look, point in zip(looks, series.points, strict=True) if point]
    standing = next((s for s in looks[-1].pending if _is_of(series, s.study, s.measure)), None)
    values = [v for _, point in known for v in (point.value, *(point.ci or ())) if math.isfinite(v)]
    values += [standing.baseline] if standing else []
    # Or noise would fill the whole height.
    finest = 0.05 if measure.unit == RATE else max(map(abs, values)) / 20 or 1
    axis = Axis.covering(values, finest=finest)

    def y(value: float) -> float:
        return round(HEIGHT * (1 - min(1, max(0, axis.share(value)))), 1)

    def tick(value: float) -> str:
        return f"{value:.0%}" if measure.unit == RATE else f"{value:,g}"

    return {
        "study": series.study,
        "measure": measure,
        "width": _PIXELS_PER_LOOK * len(looks),
        "radius": 3.5 if len(looks) <= 30 else 2,
        "ticks": [(tick(each), y(each)) for each in axis.ticks],
        "baseline": standing
        and {"y": y(standing.baseline), "text": amount(standing.baseline, measure)},
        "points": [
            {
                "x": round(place[look.run], 3),
                "y": y(point.value),
                "ci": point.ci and [y(each) for each in point.ci],
                "alarm": any(_is_of(series, a.study, a.measure) for a in look.alarms),
                "text": f"{look.created}: {amount(point.value, measure)}",
            }
            for look, point in known
        ],
        "departures": [
            {"x": round(place[first] - step / 2, 3), "tone": tone}
            | {"width": round(place[last] - place[first] + step, 3)}
            for first, last, tone in _departures(looks, series)
        ],
        "marks": [
            {"x": round(place[look.run], 3), "valid": look.valid, "text": " ".join(look.notices)}
            for look in looks
            if {*look.events} - {"limit", "recovered", "restored"}
        ],
    }


def _departures(looks: Sequence[Snapshot], series: Series) -> Iterator[tuple[str, str, str]]:
    """The first and last run of each stretch away from the baseline, and its last verdict."""
    stretches = {
        each.began_run: (look.run, each.verdict)
        for look in looks
        for each in look.unresolved
        if _is_of(series, each.study, each.measure)
    }
    return ((first, last, verdict) for first, (last, verdict) in stretches.items())


def _is_of(series: Series, study: str, measure: str) -> bool:
    return (study, measure) == (series.study, series.measure.name)
