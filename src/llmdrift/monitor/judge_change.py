"""Has the judge changed? It is asked again about old replies, whose verdicts are stored.

Old replies keep their verdicts, so a stricter judge would pass for a worse model.
"""

import random
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, zip_longest
from math import ceil

from llmdrift.monitor.scores import ScoreHistory
from llmdrift.monitor.timeline import Alarm, Event, Snapshot, since_accepted
from llmdrift.scoring.judges.model_judge import ModelJudge
from llmdrift.scoring.judges.tasks import Case
from llmdrift.stats import paired

SAMPLE = 10
"""How many old verdicts each look asks for again."""
_LEVEL, _LEVEL_AT_AN_ALARM = 0.005, 0.05
"""The sign test's alpha. It is low, as a changed judge is paid for every verdict again."""

_Judged = tuple[Case, str]
"""A case and its stored verdict."""
_Move = tuple[str, float]
"""A task's instruction, and how far a verdict moved along that task's verdicts."""


def judge_change(judge: ModelJudge, scores: ScoreHistory, now: Snapshot) -> Event | None:
    """If two verdicts of the sample differ, all the old look's replies are judged again."""
    cases = chain.from_iterable(map(scores.cases, _old_runs(scores)))
    judged = _mixed(judge.stored(cases), seed=now.run)
    alarms = [alarm for alarm in now.alarms if alarm.study == scores.study]
    size = max([SAMPLE, *(_sample_for(alarm, scores) for alarm in alarms)])
    moves = _moves(judge, judged[:size])
    if _count(moves) < 2:
        return None
    moves += _moves(judge, judged[size:])
    if not _is_a_change(moves, _LEVEL_AT_AN_ALARM if alarms else _LEVEL):
        return None
    return Event(
        "judge",
        f"The judge has changed: asked again about old replies to {scores.study}, it changed "
        f"{_count(moves):,} of {len(moves):,} verdicts. All looks are now scored by the new judge.",
    )


def _old_runs(scores: ScoreHistory) -> list[str]:
    """The baseline's oldest look that has its replies, and the look of each open alarm."""
    looks = since_accepted(scores.earlier)
    kept = [look.run for look in looks if look.valid and scores.has_replies(look.run)]
    pending = looks[-1].pending if looks else ()
    return [*kept[:1], *(alarm.level_run for alarm in pending if alarm.study == scores.study)]


def _mixed(judged: Sequence[_Judged], seed: str) -> list[_Judged]:
    """In random order, with each verdict in turn: a lenient judge shows only on old failures."""
    groups = defaultdict(list)
    for case, verdict in random.Random(seed).sample(judged, len(judged)):
        groups[case.task.instruction, verdict].append((case, verdict))
    return [pair for turn in zip_longest(*groups.values()) for pair in turn if pair]


def _sample_for(alarm: Alarm, scores: ScoreHistory) -> int:
    """Enough to hold `SAMPLE` changed verdicts, if the judge is the cause of the alarm."""
    column = scores.now.columns.get(alarm.measure, scores.now.score_column)
    if column.measure.name != alarm.measure or not (bounds := column.measure.bounds):
        return 0
    return ceil(SAMPLE * (bounds[1] - bounds[0]) / max(abs(alarm.after - alarm.before), 1e-9))


def _moves(judge: ModelJudge, judged: Sequence[_Judged]) -> list[_Move]:
    again = judge.judge_again([case for case, _ in judged])
    return [
        (case.task.instruction, _rank(case, judgment.verdict) - _rank(case, before))
        for (case, before), judgment in zip(judged, again, strict=True)
        if judgment.verdict
    ]


def _rank(case: Case, verdict: str) -> float:
    return float(verdict) if verdict[0].isdigit() else case.task.verdicts.index(verdict)


def _count(moves: Sequence[_Move]) -> int:
    return sum(1 for _, move in moves if move)


def _is_a_change(moves: Sequence[_Move], level: float) -> bool:
    """A judge that is only noisy moves few verdicts, and as many one way as the other."""
    directions: dict[str, list[bool]] = defaultdict(list)
    for task, move in moves:
        directions[task] += [move > 0] if move else []
    p_values = (paired.mcnemar_p(sum(up), len(up) - sum(up)) for up in directions.values())
    return _count(moves) > max(2, len(moves) / 2) or min(p_values) <= level
