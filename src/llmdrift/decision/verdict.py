"""The one function that gives a verdict and a gate result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from llmdrift.decision import explanations
from llmdrift.decision.controls import Control, blindness
from llmdrift.decision.evidence import Evidence, Verdict
from llmdrift.decision.items import unconfirmed_losses, unnamed_regression
from llmdrift.decision.policy import Policy
from llmdrift.decision.rules import failed_rules
from llmdrift.decision.unmeasured import ungraded_change
from llmdrift.notes import Note, as_note

WORST_FIRST = ("regressed", "invalid", "changed", "improved", "inconclusive", "equivalent")
_DOUBTS = ungraded_change, unconfirmed_losses, unnamed_regression
"""Each says why a gate that fails no rule could still not measure."""


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    reason: Note | None
    """Why the verdict is not the one that the score's difference alone would give."""
    findings: Sequence[Evidence]
    """The evidence in its order, each with its own verdict."""
    moved_slices: Sequence[Evidence]
    """Clearest first."""
    failures: Sequence[Note]
    """The gate's rules that failed."""
    policy: Policy
    controls: Sequence[Control] = ()
    """The damaged copies of the baseline that were tried."""
    unmeasured: bool = False
    """True if the gate fails only because it cannot tell whether the candidate is worse."""


def decide(
    evidence: Sequence[Evidence],
    policy: Policy,
    unmet: Sequence[Note] = (),
    controls: Sequence[Control] = (),
) -> Decision:
    """A study's verdict is the worst of its tests' verdicts. The score's evidence comes first.

    `unmet` are the failed rules that need no test, such as `--min-score`.

    >>> from llmdrift.decision import Measure
    >>> fall = Evidence(measure=Measure("accuracy"), kind="score", direction="regressed", p_value=0)
    >>> decision = decide([fall], Policy(gate=Gate(["regression"])))
    >>> decision.verdict, decision.failures
    ('regressed', ['regressed'])
    """
    findings = [_with_verdict(test, policy.alpha) for test in evidence]
    deciding = [test for test in findings if test.decides]
    verdict = min((test.verdict for test in deciding), key=WORST_FIRST.index)
    reason = explanations.of_verdict([test for test in deciding if test.verdict == verdict])
    if blind := blindness(controls, bool(policy.gate)):
        verdict, reason = "invalid", blind
    moved = [test for test in findings if test.kind == "slice" and test.verdict == test.direction]
    moved.sort(key=lambda test: test.p_adjusted or 0)
    failures = [*dict.fromkeys(failed_rules(policy.gate, verdict, findings)), *unmet]
    unmeasured = (doubt(findings, policy.gate) for doubt in _DOUBTS)
    doubts = [] if failures else [*filter(None, unmeasured)]
    return Decision(
        verdict, reason, findings, moved, failures or doubts, policy, controls, bool(doubts)
    )


def _with_verdict(test: Evidence, alpha: float) -> Evidence:
    """The first claim that the figures support and no caveat bars. With none, it is `invalid`."""
    significant = test.is_significant(alpha)
    claims: list[Verdict] = []
    if test.is_within_margin or (test.interval is None and not significant):
        claims.append("equivalent")
    if test.direction and significant:
        claims.append(test.direction)
    reason = None if claims else explanations.lost_to_correction(test, alpha)
    for claim in (*claims, "inconclusive"):
        barring = [caveat.note for caveat in test.caveats if claim in caveat.bars]
        if not barring:
            return replace(test, verdict=claim, reason=reason)
        reason = as_note(barring[0])
    return replace(test, verdict="invalid", reason=reason)
