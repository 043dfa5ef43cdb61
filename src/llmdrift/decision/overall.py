"""One verdict over a candidate's studies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, get_args

from llmdrift.decision.evidence import SMALL_SHARE, Difference, Evidence, Verdict
from llmdrift.decision.measure import Direction
from llmdrift.decision.policy import REGRESSION_RULES, Gate
from llmdrift.decision.verdict import Decision, decide, worst
from llmdrift.notes import Note, joined


@dataclass(frozen=True, kw_only=True)
class PooledTest(Evidence):
    """The items of several studies in one test, each scored as a share of its study's scale."""

    studies: Sequence[str]


@dataclass(frozen=True)
class Overall:
    """The verdict over a suite."""

    verdict: Verdict
    p_value: float | None
    """Of the pooled test alone, or of the score of the only study."""
    pooled: PooledTest | None = None
    """None unless two or more scores can be pooled. The verdict is then the worst study's."""
    reason: Note | None = None
    """Why the verdict is not the one that the pooled difference alone would give."""
    failures: Sequence[Note] = ()
    """The gate's rules that the pooled test fails, where no single study fails any."""

    @property
    def difference(self) -> Difference | None:
        if not (self.pooled and self.pooled.estimate and self.pooled.p_adjusted is not None):
            return None
        return replace(self.pooled.estimate, p_adjusted=self.pooled.p_adjusted)

    def to_dict(self) -> dict[str, Any]:
        keys = ("p_adjusted", "n", "delta", "ci", "regressed", "improved")
        return {
            "verdict": self.verdict,
            "p_value": self.p_value,
            **{key: getattr(self.difference, key, None) for key in keys},
            "margin": self.pooled and self.pooled.margin,
            "studies": list(self.pooled.studies) if self.pooled else [],
            "reason": self.reason,
            "failures": list(self.failures),
        }


def pooled_weight(studies: int) -> float:
    """The pooled test's claim on alpha, where each study's score has a weight of 1."""
    return SMALL_SHARE * studies if studies > 1 else 0


def decide_overall(pooled: PooledTest | None, studies: Mapping[str, Decision]) -> Overall:
    """The pooled test's verdict, unless one study implies a worse one. `studies` are by name."""
    first, *others = studies.values()
    if pooled is None:
        verdict = worst(study.verdict for study in studies.values())
        return Overall(verdict, None if others else first.findings[0].p_value)
    gates = [study.policy.gate for name, study in studies.items() if name in pooled.studies]
    rules = [rule for rule in REGRESSION_RULES if all(rule in gate.fail_on for gate in gates)]
    has_failed = any(study.failures for study in studies.values())
    decision = decide([pooled], replace(first.policy, gate=Gate(() if has_failed else rules)))

    implied = {name: _implied_verdict(name, study, pooled) for name, study in studies.items()}
    verdict = worst([decision.verdict, *implied.values()])
    named = [
        Note("study", "{name} is {verdict}.", name=name, verdict=studies[name].verdict)
        for name in implied
        if implied[name] == verdict != decision.verdict
    ]
    reason = joined("studies", named) if named else decision.reason
    return Overall(verdict, pooled.p_value, pooled, reason, decision.failures)


def _implied_verdict(name: str, study: Decision, pooled: PooledTest) -> Verdict:
    """The verdict that one study implies for the suite."""
    if study.verdict in get_args(Direction):
        return study.verdict if study.verdict == pooled.direction else "changed"
    # Pooling makes up for too few items, and for no other doubt.
    lacks_only_items = study.verdict == "inconclusive" and not study.reason
    return "equivalent" if lacks_only_items and name in pooled.studies else study.verdict
