"""How often the monitor raises a false alarm, and how soon it finds a drop. Prints Markdown."""

import argparse
from collections.abc import Callable
from statistics import median

import numpy as np
from numpy.typing import NDArray

from llmdrift.decision import Measure, Policy, decide
from llmdrift.monitor.alarms import NEWEST_KEPT, OLDEST_KEPT
from llmdrift.stats.changepoint import ChangePoint, Series, alpha_at

ITEMS, DAYS, DROP, ALPHA, PATIENCE = 200, 365, 0.10, 0.05, 40
Rng = np.random.Generator
Scores = NDArray[np.float64]
"""A row for each look, and a column for each item."""

# Each item's chance of a right answer.
SKILLS: dict[str, Callable[[Rng], Scores]] = {
    "mostly sure of each item": lambda rng: rng.beta(0.8, 0.2, ITEMS),
    "80% on every item": lambda _: np.full(ITEMS, 0.8),
    "a coin on every item": lambda _: np.full(ITEMS, 0.5),
}
MODELS = [*SKILLS, "rated from 1 to 5", "skewed in cost"]


def draw(model: str, rng: Rng, looks: int, change_at: int | None = None) -> Scores:
    """The change is a tenth of the range for the worse, or a tenth more cost."""
    change = np.zeros((looks, 1))
    change[looks if change_at is None else change_at :] = DROP
    if model == "skewed in cost":
        return rng.lognormal(rng.normal(-6, 1, ITEMS), 0.3, (looks, ITEMS)) * (1 + change)
    skills = SKILLS[model](rng) if model in SKILLS else rng.beta(6, 2, ITEMS)
    chances = skills * (1 - change / skills.mean())
    scores = rng.binomial(1, chances) if model in SKILLS else 1 + rng.binomial(4, chances)
    return np.asarray(scores, float)


def shown_change(series: Series, alpha: float, margin: float = 0) -> ChangePoint | None:
    """The change that a watch would raise an alarm for at the last look."""
    change = series.change_point(alpha, margin)
    shown = change and decide([change.evidence], Policy(alpha)).verdict == change.evidence.direction
    return change if shown else None


def first_alarm(scores: Scores, start: int = 1, margin: float = 0) -> tuple[int, int] | None:
    """The looks of the alarm and of the change."""
    for look in range(start, len(scores)):
        oldest = min(look, OLDEST_KEPT)
        kept = np.r_[:oldest, max(oldest, look - NEWEST_KEPT) : look + 1]
        series = Series(Measure("score"), scores[kept, :, None])
        if change := shown_change(series, alpha_at(look, ALPHA), margin):
            return look, int(kept[change.first_changed])
    return None


def false_alarm_rate(model: str, years: int, days: int = DAYS) -> float:
    rng = np.random.default_rng(0)
    return sum(bool(first_alarm(draw(model, rng, days + 1))) for _ in range(years)) / years


def median_delay(model: str, change_at: int, trials: int) -> float:
    """1 means that the first changed look raised the alarm."""
    rng = np.random.default_rng(1)
    drawn = (draw(model, rng, change_at + PATIENCE, change_at) for _ in range(trials))
    alarms = (first_alarm(scores, change_at) for scores in drawn)
    return float(median(alarm[0] - change_at + 1 if alarm else np.inf for alarm in alarms))


def wobbling(rng: Rng, days: int = 90, drop_at: int | None = None) -> Scores:
    """1,000 items whose accuracy moves together from day to day, by 2 points of spread."""
    skills = rng.beta(0.8, 0.2, 1000)
    moves = rng.normal(0, 0.02, (days, 1)) - DROP * (np.arange(days) >= (drop_at or days))[:, None]
    room = np.where(moves < 0, skills, 1 - skills)
    chances = skills + moves * room / room.mean(axis=1, keepdims=True)
    return np.asarray(rng.binomial(1, chances), float)


def wobble_alarms(margin: float, watches: int) -> tuple[int, float]:
    """How many watches alarm on the wobble alone, and the median looks to find a drop in it."""
    rng = np.random.default_rng(2)
    alarmed = sum(bool(first_alarm(wobbling(rng), margin=margin)) for _ in range(watches))
    drops = (first_alarm(wobbling(rng, 70, 30), 30, margin) for _ in range(watches))
    return alarmed, float(median(alarm[0] - 29 if alarm else np.inf for alarm in drops))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--years", type=int, default=1000)
    parser.add_argument("--trials", type=int, default=201)
    given, days = parser.parse_args(), (1, 7, 30, 365)
    print("| --margin | Of 20 watches, with an alarm | Looks to find the drop |\n|---|---|---|")
    for margin in (0, 0.03, 0.05):
        alarmed, delay = wobble_alarms(margin, 20)
        print(f"| {margin:g} | {alarmed} | {delay:g} |", flush=True)
    print(f"\n| Model | Years with an alarm | {' | '.join(f'Drop on day {d}' for d in days)} |")
    print("|---" * (2 + len(days)) + "|")
    for model in MODELS:
        delays = " | ".join(f"{median_delay(model, day, given.trials):g}" for day in days)
        print(f"| {model} | {false_alarm_rate(model, given.years):.1%} | {delays} |", flush=True)


if __name__ == "__main__":
    main()
