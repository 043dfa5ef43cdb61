"""Why a verdict is not what the headline figures suggest, and the way out. None quotes an item."""

from collections.abc import Sequence

from llmdrift.comparison.findings import MeasureComparison
from llmdrift.comparison.losses import Losses
from llmdrift.comparison.result import StudyComparison
from llmdrift.comparison.units import change, worded_change
from llmdrift.options import VerdictOptions

NOTHING_READ = (
    "No reply of either side could be read, so nothing was compared. Check --reader and "
    "--max-tokens."
)


def too_few(study: StudyComparison, options: VerdictOptions) -> str:
    if study.difference is None:
        return "Nothing could be paired, so there is no result."
    if options.tolerates(study.errors, study.size):
        return (
            f"{sum(study.unpaired):,} of {study.size:,} items are missing from a stored run, so "
            "the rest cannot stand for the study. Run that side again on these items."
        )
    return f"Errors took over {options.max_errors:.0%} of the items. Fix them, and ask again."


def at_worst(found: MeasureComparison) -> str:
    reason = f"Neither side can be told from the worst {found.name}, so no fall could show."
    if found.kind != "score":
        return reason
    return (
        f"{reason} If the replies are right, they are being misread: pick another --reader or "
        "--metric, or grade them with --reader judge --judge MODEL."
    )


def leaning_losses(found: MeasureComparison, losses: Losses) -> str:
    return (
        f"{_counted(losses)}. The difference in {found.name} could be anywhere from "
        f"{_range(found, losses)}. Fix what failed or is missing, and ask again."
    )


def lost(found: MeasureComparison, losses: Losses) -> str:
    return f"{_counted(losses)}. At their worst, the difference is from {_range(found, losses)}."


def of_checks(checks: Sequence[MeasureComparison]) -> str:
    said = (f"{each.name}: {each.verdict}. {each.reason or ''}".strip() for each in checks)
    return f"{'Checks' if len(checks) > 1 else 'Check'} {' '.join(said)}"


def _counted(losses: Losses) -> str:
    return (
        f"The candidate alone lost {losses.candidate:,} item(s), and the baseline alone "
        f"{losses.baseline:,}"
    )


def _range(found: MeasureComparison, losses: Losses) -> str:
    measure = found.measure
    return f"{change(losses.lowest, measure)} to {worded_change(losses.highest, measure)}"
