"""A part of a score, such as a slice or a field, can fall while the total holds or rises."""

from collections.abc import Sequence
from dataclasses import replace

from llmdrift.decision.evidence import SMALL_SHARE, Difference, Evidence
from llmdrift.decision.measure import Measure


def moved_part(part: Difference, margin: float) -> Evidence:
    """It has a direction only if it moved by more than the margin.

    `part.p_adjusted` is corrected for the other parts of the same score.
    """
    size = part.ci[0] if part.measure.distance else abs(part.delta)
    return Evidence(
        measure=part.measure,
        kind="slice",
        p_value=part.p_adjusted,
        least_p=part.least_p,
        direction=part.measure.direction(part.delta) if size > margin else None,
        estimate=part,
    )


def clearest_parts(
    name: str, parts: Sequence[Evidence], alpha: float, rises: bool = True
) -> list[Evidence]:
    """All the parts as one small test that decides. They need not be shown `equivalent`.

    The clearest fall is `regressed`. With `rises`, the clearest other move is `changed`: a part
    that rose makes no improvement of the whole.
    """
    if not parts:
        return []
    steady = Evidence(
        measure=Measure(name, "neither"),
        kind="part",
        p_value=1.0,
        least_p=min(part.least_p for part in parts),
        weight=SMALL_SHARE,
        direction=None,
    )
    clearest: dict[bool, Evidence] = {}
    for part in sorted(parts, key=lambda part: (part.bars(part.direction), part.p_value)):
        fell = part.direction == "regressed"
        if part.estimate and part.is_significant(alpha) and (fell or rises):
            clearest.setdefault(
                fell,
                replace(
                    steady,
                    p_value=part.p_value,
                    direction="regressed" if fell else "changed",
                    interval=part.estimate.ci,
                    caveats=part.caveats,
                    estimate=part.estimate,
                ),
            )
    return [*clearest.values()] or [steady]
