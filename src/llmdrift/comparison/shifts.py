"""Shifts in behaviour that a score hides: a favourite answer, reply length, reply layout."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from llmdrift.answers import final_text
from llmdrift.comparison.findings import Cause, MeasureComparison
from llmdrift.comparison.pairs import Pair
from llmdrift.scoring import RATE, Scored, StudyScores
from llmdrift.stats import mean_interval, paired
from llmdrift.terminal import excerpt

LEAST_SHIFT_IN_SHARE = 0.15
LEAST_LENGTH_RATIO = 1.2
LEAST_LENGTH_CHANGE = 5
_HABIT = 0.9

_MARKDOWN = re.compile(r"^[ \t]{0,3}(?:[-*•] |\d{1,3}[.)] |#{1,6} |\|)|\*\*\w", re.MULTILINE)
_USUAL = ("as asked", "in plain text")
Traits = Callable[[Scored], Iterable[str]]


def answer_bias(pairs: Sequence[Pair], hide_answers: bool = False) -> Cause | None:
    """One answer became much more or less common, and not because it is the right one."""
    shift = _largest_shift(pairs, _answers)
    if shift is None:
        return None if hide_answers else _new_favourite(pairs)
    answer, before, after, p_value = shift
    shown = "one answer" if hide_answers else f'"{excerpt(answer, 30)}"'
    summary = f"The share of {shown} went from {before:.0%} to {after:.0%} of answers"
    expected = Counter(pair.before[0].attempt.expected for pair in pairs)
    if None not in expected and len(pairs[0].before[0].attempt.exchanges) == 1:
        right = expected[answer] / len(pairs)
        if max(abs(before - right), abs(after - right)) < LEAST_SHIFT_IN_SHARE:
            return None
        summary += f"; it is right on {right:.0%} of items"
    return Cause("answer_bias", f"{summary}.", p_value=p_value)


def _new_favourite(pairs: Sequence[Pair]) -> Cause | None:
    """A model that has begun to answer may only have begun to guess."""
    if any(answer for pair in pairs for each in pair.before for answer in _answers(each)):
        return None
    given = [each for pair in pairs if (each := pair.after[0]).outcome == "ok"]
    if not given or any(each.attempt.expected is None for each in given):
        return None
    answer, count = Counter(each.answer for each in given).most_common(1)[0]
    wrongly = sum(each.answer == answer != each.attempt.expected for each in given)
    missed = sum(each.answer != answer == each.attempt.expected for each in given)
    if wrongly - missed < LEAST_SHIFT_IN_SHARE * len(given):
        return None
    summary = (
        f'"{excerpt(answer or "", 30)}" makes up {count / len(given):.0%} of the new answers; '
        f"it is right on {(count - wrongly + missed) / len(given):.0%} of those items."
    )
    return Cause("answer_bias", summary, p_value=paired.mcnemar_p(wrongly, missed))


def constant_answers(
    pairs: Sequence[Pair], baseline: StudyScores, main: MeasureComparison
) -> Iterator[str]:
    """A side that one answer to every item would match has shown no skill, whatever its verdict."""
    found, spec = main.difference, baseline.study.spec
    expected = Counter(pair.before[0].attempt.expected for pair in pairs)
    is_accuracy = (main.measure.unit, main.measure.better) == (RATE, "higher")
    if not found or not is_accuracy or spec.prompts or None in expected or main.at_worst:
        return
    count = max(expected.values())
    constant = count / len(pairs)
    sides = {
        "baseline": (found.baseline, (pair.before[0].answer for pair in pairs)),
        "candidate": (found.candidate, (pair.after[0].answer for pair in pairs)),
    }
    for side, (score, answers) in sides.items() if count > 1 else ():
        given = Counter(answers)
        given.pop(None, 0)
        habit = bool(given) and max(given.values()) >= _HABIT * len(pairs)
        unproven = habit and mean_interval([score] * len(pairs))[0] <= constant
        if unproven or (score <= constant + main.margin and len(expected) > 1):
            answer = max(expected, key=lambda each: (expected[each], given[each]))
            shown = "giving it" if spec.sensitive else f'"{excerpt(answer or "", 30)}"'
            yield (
                f"The {side} is no better than one constant answer: "
                f"always {shown} would score {constant:.1%}."
            )


def layout_shift(pairs: Sequence[Pair], open_ended: bool) -> Cause | None:
    """Where an answer is read, only the layout that was asked for matters. Else any does."""
    shift = _largest_shift(pairs, _layout if open_ended else _form)
    if shift is None:
        return None
    layout, before, after, p_value = shift
    summary = f"Replies {layout} went from {before:.0%} to {after:.0%}."
    return Cause("format", summary, p_value=p_value)


def mean_lengths(pairs: Sequence[Pair]) -> tuple[list[float], list[float]]:
    return [_length(pair.before) for pair in pairs], [_length(pair.after) for pair in pairs]


def verbosity(before: Sequence[float], after: Sequence[float]) -> Cause | None:
    first, second = sum(before) / len(before), sum(after) / len(after)
    shortest, longest = sorted((first, second))
    if longest < max(LEAST_LENGTH_RATIO * shortest, shortest + LEAST_LENGTH_CHANGE):
        return None
    # A sign test: one runaway reply must not pass for a change of habit.
    shorter = sum(b < a for a, b in zip(before, after, strict=True))
    longer = sum(b > a for a, b in zip(before, after, strict=True))
    agrees = (longer > shorter) == (second > first)
    verb = "grew" if second > first else "collapsed" if second < first / 4 else "shrank"
    summary = f"Reply length {verb} from {first:,.0f} to {second:,.0f} characters on average."
    return Cause("verbosity", summary, p_value=paired.mcnemar_p(shorter, longer) if agrees else 1.0)


def _length(repeats: Sequence[Scored]) -> float:
    return repeats[0].length if len(repeats) == 1 else sum(s.length for s in repeats) / len(repeats)


def _answers(scored: Scored) -> Iterator[str]:
    for exchange in scored.attempt.exchanges:
        if exchange.outcome == "ok" and exchange.reading.answer is not None:
            yield exchange.reading.answer


def _form(scored: Scored) -> Iterator[str]:
    for exchange in scored.attempt.exchanges:
        if exchange.outcome == "ok":
            yield (
                _USUAL[0]
                if exchange.reading.as_asked
                else "that wrap the answer in a fence or prose"
            )


def _layout(scored: Scored) -> Iterator[str]:
    last = scored.attempt.exchanges[-1]
    if last.outcome != "ok":
        return
    text = final_text(last.reply.text).strip()
    if "```" in text:
        yield "in a code fence"
    elif text[:1] + text[-1:] == "{}" or text[:2] in ("[{", '["'):
        yield "in bare JSON"
    else:
        yield "in Markdown" if _MARKDOWN.search(text) else _USUAL[1]


def _largest_shift(pairs: Sequence[Pair], traits: Traits) -> tuple[str, float, float, float] | None:
    """The trait whose share moved most, its two shares, and a p-value allowing for the choice."""
    before = Counter(trait for pair in pairs for each in pair.before for trait in traits(each))
    after = Counter(trait for pair in pairs for each in pair.after for trait in traits(each))
    total_before, total_after = before.total(), after.total()
    if not total_before or not total_after:
        return None
    shifts = {t: after[t] / total_after - before[t] / total_before for t in before | after}
    # Of two that mirror each other, name the one that is further from an even split.
    trait = max(
        shifts,
        key=lambda t: (
            round(abs(shifts[t]), 9),
            t not in _USUAL,
            max(before[t] / total_before, after[t] / total_after),
        ),
    )
    if abs(shifts[trait]) < LEAST_SHIFT_IN_SHARE:
        return None
    shares = ((_share(p.before, traits, trait), _share(p.after, traits, trait)) for p in pairs)
    moves = [b - a for a, b in shares if a is not None and b is not None]
    p_value = min(1.0, paired.permutation_p(moves) * max(1, len(shifts) - 1))
    return trait, before[trait] / total_before, after[trait] / total_after, p_value


def _share(repeats: Sequence[Scored], traits: Traits, trait: str) -> float | None:
    found = [each for scored in repeats for each in traits(scored)]
    return found.count(trait) / len(found) if found else None
