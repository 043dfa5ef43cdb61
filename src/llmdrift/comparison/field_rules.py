"""Settles, for both sides of a comparison at once, how each field is compared."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from llmdrift.answers.structured.diff import failures
from llmdrift.answers.structured.free_text import is_reworded
from llmdrift.answers.structured.rules import FieldRules
from llmdrift.scoring import Attempt, Scored, StudyScores
from llmdrift.scoring.fields import FieldMetric, with_free_text

_SAMPLE = 1_000
_FEWEST_ITEMS = 5


def with_shared_rules(
    baseline: StudyScores, candidate: StudyScores
) -> tuple[StudyScores, StudyScores]:
    """The scores under one set of rules. Those of other metrics come back as they are.

    Alone, a model is scored with the free text that shows in the references. Together, a field that
    both keep wording differently is free text too, so that it does not sink every item.
    """
    if not isinstance(metric := baseline.metric, FieldMetric):
        return baseline, candidate
    before, after = _attempts(baseline), _attempts(candidate)
    rules, other = metric.rules_for(before), metric.rules_for(after)
    if not other.lists_are_alternatives:
        rules = replace(rules, lists_are_alternatives=False)
    if metric.has_references and rules.free_text is None:
        rules = _with_reworded(metric, rules, before, after)
    baseline, candidate = under_rules(baseline, rules), under_rules(candidate, rules)
    if metric.has_references or not rules.tolerance:
        return baseline, candidate
    return _with_close_answers_equal(metric, rules, baseline, candidate)


def under_rules(scores: StudyScores, rules: FieldRules) -> StudyScores:
    assert isinstance(scores.metric, FieldMetric)
    metric, attempts = scores.metric.under(rules), _attempts(scores)
    if scores.metric.rules_for(attempts) == rules:
        return replace(scores, metric=metric)
    again = iter(metric.score(attempts))
    scored = [s if s.outcome == "error" else s._replace(score=next(again)) for s in scores.scored]
    return replace(scores, metric=metric, scored=scored)


def _attempts(scores: StudyScores) -> list[Attempt]:
    return [each.attempt for each in scores.scored if each.outcome != "error"]


def _with_reworded(metric: FieldMetric, rules: FieldRules, *sides: Iterable[Attempt]) -> FieldRules:
    seen: list[Counter[str]] = [Counter() for _ in sides]
    missed: list[dict[str, list[str]]] = [defaultdict(list) for _ in sides]
    for count, texts, attempts in zip(seen, missed, sides, strict=True):
        firsts = [each for each in attempts if not each.repeat]
        for attempt in firsts[:: 1 + len(firsts) // _SAMPLE]:
            for match in metric.diff(attempt, rules) or ():
                count[match.path] += 1
                in_words = isinstance(match.expected, str) or match.status == "extra"
                if match.fails and in_words and isinstance(match.actual, str):
                    texts[match.path].append(match.actual)

    def reworded(path: str) -> bool:
        # A field that only one side adds is a change, whatever it holds.
        most = max(count[path] for count in seen)
        return most >= _FEWEST_ITEMS and all(
            is_reworded(path, texts[path], len(texts[path]) / most) for texts in missed
        )

    return with_free_text(rules, filter(reworded, list(missed[0])), set[str]().union(*seen))


def _with_close_answers_equal(
    metric: FieldMetric, rules: FieldRules, baseline: StudyScores, candidate: StudyScores
) -> tuple[StudyScores, StudyScores]:
    """No canonical form can express a tolerance: an answer within it takes the earlier one's."""

    def snapped(repeats: Iterable[Scored], earlier: list[str]) -> Iterator[Scored]:
        for each in repeats:
            if (answer := each.answer) is not None:
                diffs = ((e, metric.reader.diff(answer, e, rules, {})) for e in earlier)
                if close := next((e for e, diff in diffs if not failures(diff)), None):
                    each = each._replace(score=replace(each.score, answer=close))
                else:
                    earlier.append(answer)
            yield each

    before: list[Scored] = []
    after: list[Scored] = []
    for first, second in zip(baseline.by_item(), candidate.by_item(), strict=True):
        earlier: list[str] = []
        before += snapped(first, earlier)
        after += snapped(second, earlier)
    return replace(baseline, scored=before), replace(candidate, scored=after)
