"""The rules of `--fail-on`: the tests that each one reads, and when it has failed or is settled."""

from collections.abc import Iterator, Mapping, Sequence

from llmdrift.decision import explanations
from llmdrift.decision.evidence import Evidence, Verdict
from llmdrift.decision.items import broken_items
from llmdrift.decision.policy import FailOn, Gate
from llmdrift.notes import Note

_TRIPS: Mapping[FailOn, tuple[Verdict, ...]] = {
    "regression": ("regressed",),
    "change": ("regressed", "improved", "changed"),
    "inconclusive": ("inconclusive",),
}
_USAGE_RULES = ("seconds", "reply_tokens", "cost")


def reads(rule: FailOn, test: Evidence) -> bool:
    """Whether the rule depends on the test."""
    if rule in _TRIPS:
        return test.decides or test.kind == "part"
    return rule == ("slice" if test.kind == "slice" else test.name)


def trips(gate: Gate, verdict: Verdict) -> bool:
    """Whether the verdict alone fails the gate."""
    return any(verdict in _TRIPS.get(rule, ()) for rule in gate.fail_on)


def is_settled(rule: FailOn, findings: Sequence[Evidence]) -> bool:
    """Whether more items could not make it fail. A rule that has no test yet is not settled."""
    verdicts = {test.verdict for test in findings if reads(rule, test)}
    return bool(verdicts) and "inconclusive" not in verdicts


def failed_rules(gate: Gate, verdict: Verdict, findings: Sequence[Evidence]) -> Iterator[Note]:
    slices = [test for test in findings if test.kind == "slice" and "slice" in gate.fail_on]
    gated = [*(test for test in findings if test.decides), *slices]
    # Damaged replies are broken ones, though no single item's score shows it.
    is_damaged = any(test.kind == "behaviour" and test.verdict == "regressed" for test in findings)
    if trips(gate, verdict) or (is_damaged and "broken" in gate.fail_on):
        yield Note(verdict, verdict)
    elif gate and "invalid" in (verdict, *(test.verdict for test in gated)):
        yield Note("invalid", "invalid")  # what could not be measured has passed no gate
    falls = [t for t in findings if t.kind == "part" and t.verdict == "regressed" != verdict]
    for test in [*slices, *(falls if trips(gate, "regressed") else ())]:
        if test.verdict == test.direction and test.estimate and test.estimate.is_worse:
            yield explanations.slice_fell(test.estimate)
    yield from broken_items(findings, gate)
    for rule in (rule for rule in gate.fail_on if rule in _USAGE_RULES):
        verdicts = [t.verdict for t in findings if reads(rule, t) and t.p_value is not None]
        if not verdicts:
            yield Note("usage_unknown", "{name} is not known", name=rule)
        elif "regressed" in verdicts:
            yield Note("usage_rose", "{name} rose", name=rule)
