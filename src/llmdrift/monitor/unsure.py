"""No alarm rests on unsure replies, so a look in which they could hide a change is invalid."""

from collections.abc import Iterator

from llmdrift.decision import Policy, decide
from llmdrift.monitor.scores import ScoreHistory
from llmdrift.monitor.timeline import Event, since_accepted
from llmdrift.stats.changepoint import alpha_at
from llmdrift.stats.measures import compare_measure
from llmdrift.stats.missing import UNSURE_LEAN
from llmdrift.stats.tests import Design, PairedTest


def unsure_events(scores: ScoreHistory, alpha: float, margin: float | None) -> Iterator[Event]:
    """Decides as `compare` would, against the first and the last valid look since `--accept`."""
    today = scores.now.score_column
    if not today.doubts or today.measure.aggregate:
        return
    looks = [look for look in since_accepted(scores.earlier) if look.valid]
    policy = Policy(alpha_at(max(1, len(looks)), alpha), margin)
    for look in scores.usable([*looks[:1], *looks[1:][-1:]]):
        test = PairedTest(scores.score_column(look), today, Design(policy.alpha))
        decision = decide([compare_measure(test, policy, today.measure)], policy)
        if (
            decision.verdict == "invalid"
            and decision.reason
            and decision.reason.code == UNSURE_LEAN
        ):
            advice = "This look is the candidate. --accept takes such replies for the usual ones."
            yield Event("unsure", f"{scores.study}: {decision.reason} {advice}")
            return
