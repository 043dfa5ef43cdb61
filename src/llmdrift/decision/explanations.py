"""The sentences of a decision."""

from collections.abc import Sequence

from llmdrift.decision.evidence import Difference, Evidence
from llmdrift.decision.policy import Gate
from llmdrift.notes import Note, Quote, joined


def of_verdict(tests: Sequence[Evidence]) -> Note | None:
    """`tests` are those that gave the study's verdict. The score speaks first, the checks last."""
    if tests[0].kind in ("score", "behaviour"):
        return tests[0].reason
    named = (Note("check", "{name}: {verdict}.", name=t.name, verdict=t.verdict) for t in tests)
    parts = (part for pair in zip(named, (t.reason for t in tests), strict=True) for part in pair)
    return joined("checks", ["Checks" if len(tests) > 1 else "Check", *filter(None, parts)])


def lost_to_correction(test: Evidence, alpha: float) -> Note | None:
    """For a test that would be significant if it were the command's only one."""
    if not test.direction or test.p_value is None or test.p_value > alpha:
        return None
    return Note(
        "lost_to_correction",
        "The change in {name} has p = {p_value:.2g} alone, but p = {p_adjusted:.2g} corrected for "
        "all tests, which is above {alpha:g}. More items, or fewer tests at once, could show it.",
        name=test.name,
        p_value=test.p_value,
        p_adjusted=test.p_adjusted,
        alpha=alpha,
    )


def slice_fell(difference: Difference) -> Note:
    name = " ".join(difference.name.split())
    value = Quote(name if len(name) <= 30 else f"{name[:29]}…")
    return Note(
        "slice_fell", "slice {column} = {value} fell", column=difference.column, value=value
    )


def blind_spot(deciding: Sequence[Evidence], gate: Gate) -> Note | None:
    """Why `--fail-on regression` or `--fail-on change` could hardly have failed."""
    score, measures = deciding[0], [test for test in deciding if test.kind != "behaviour"]
    if not {"regression", "change"} & {*gate.fail_on} or score.p_value is None:
        return None
    if not score.has_power:
        return Note("no_power", "The gate cannot trip: there are too few items to show any change.")
    directed = [test for test in measures if test.measure.better != "neither"]
    if "change" in gate.fail_on or any(test.kind == "check" for test in directed):
        return None
    if score.measure.ungraded:
        return Note(
            "ungraded",
            "The gate cannot trip on worse answers, only on missing or malformed ones: add "
            "references, checks or a judge's --metric, or use --fail-on change.",
        )
    if not directed:
        template = "The gate cannot trip: {name} has no better direction. Add --better."
        return Note("no_direction", template, name=score.name)
    return None
