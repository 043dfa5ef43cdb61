"""Finds a name or phrase in a reply, also in other words: "the Pacific" for "Pacific Ocean".

Other words count only in reply to a question. Where the prompt sets a task, such as to translate
or to sort, every word counts, and so does their order.
"""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from llmdrift.answers.base import Match
from llmdrift.answers.passage import Passage, Span

_ARTICLES = frozenset(("the", "a", "an"))
_SMALL_WORDS = _ARTICLES | frozenset(
    Passage(
        "of and in on at to for by from with his her its their your is are was were it sir dame "
        "lord dr mr mrs ms king queen president general captain pope"
    ).forms
)
_ASKS_FOR_ORDER = re.compile(
    r"\b(?:sort|order|rank|sequence|revers|arrang|respectiv|alphabet|chronolog|\w+est to"
    r"|path|route)"
)
_ASKS_FOR_WORDING = re.compile(r"\b(?:spel[lt]|translat|plural|tense|you say|full name|verbatim)")
_ASIDE = re.compile(r" ?\([^()]{1,80}\)")
_EXPLANATION = re.compile(
    r", (?:who|which|where|when|as|because|after|an?|the) | - |; |(?<=\w{3})\. "
)
_OPENING = re.compile(
    r"^(?:(?:it|he|she|they)(?:'s|'re| is| are| was| were| has| have)?|in|on|at|by|from|to) ", re.I
)
_CODE = re.compile(r"[a-z]\S*\d\S*")
_DENIAL = re.compile(r"\b(?:not|no|never|or)\b|n't")
_ALIKE = 0.75
_MOST_WORDS = 0.6
"""A reply with this share of a phrase's words probably gives it."""
_WORDS_BETWEEN = 2
"""So many words may stand between two of an answer's, as a middle name does."""


def spellings(answer: str) -> list[str]:
    """Without the asides and explanations of an answer key, and each of its alternatives."""
    bare = _ASIDE.sub("", answer).strip() or answer
    head = _OPENING.sub("", _EXPLANATION.split(bare)[0])
    return [answer, bare, head, *re.split(r",? (?:or|OR) ", head)]


def exact_places(answer: Passage, reply: Passage) -> Iterator[Span]:
    has_article = len(answer.forms) > 1 and answer.text.split()[0].strip("'(") in _ARTICLES
    return reply.places(answer.forms[has_article:])


def near_place(answer: Passage, reply: Passage, prompt: Passage) -> tuple[Span, Match] | None:
    """Where most of the answer's own words stand together: those that the question lacks."""
    if not prompt.question or not answer.forms or _CODE.fullmatch(answer.text):
        return None
    content = [form for form in answer.forms[:-1] if form not in _SMALL_WORDS] + answer.forms[-1:]
    wanted = [form for form in dict.fromkeys(content) if form not in prompt.question] or content
    found = _together(wanted, reply)
    if not found or found.keys() <= _SMALL_WORDS or _ASKS_FOR_WORDING.search(prompt.text):
        return None
    span = reply.spans[min(found.values())][0], reply.spans[max(found.values())][1]
    missing = [form for form in wanted if form not in found]
    if any(not form.isalpha() or form in ("not", "no") for form in missing):
        return None  # a number is never left out
    in_order = list(found.values()) == sorted(found.values())
    numbers = [at for form, at in found.items() if not form.isalpha()]
    if numbers != sorted(numbers) or (not in_order and _ASKS_FOR_ORDER.search(prompt.text)):
        return None
    if len(_DENIAL.findall(reply.text, *span)) > len(_DENIAL.findall(answer.text)):
        return span, Match.CLOSE
    return span, _closeness(answer, wanted, found, reply, prompt, span)


def _together(wanted: Sequence[str], reply: Passage) -> dict[str, int]:
    """The position of each word, in the stretch of the reply that holds most of them."""
    stems = {form[:3] for form in wanted}
    hits = [
        (at, word)
        for at, said in enumerate(reply.forms)
        if said[:3] in stems
        for word in wanted
        if said == word or (said not in wanted and _is_alike(said, word))
    ][:40]
    reach = 4 * len(wanted)
    stretches = ({w: at for at, w in hits[::-1] if 0 <= at - first < reach} for first, _ in hits)
    best = max(stretches, key=len, default={})
    return {form: best[form] for form in wanted if form in best}


def _is_alike(said: str, wanted: str) -> bool:
    """Colombian and Colombia, or Trueman and Truman."""
    if said[:3] != wanted[:3] or len(wanted) < 5 or not wanted.isalpha():
        return False
    return SequenceMatcher(None, said[:40], wanted[:40]).ratio() >= _ALIKE


def _closeness(
    answer: Passage,
    wanted: Sequence[str],
    found: dict[str, int],
    reply: Passage,
    prompt: Passage,
    span: Span,
) -> Match:
    is_name = all(word[0].isupper() or word in _SMALL_WORDS for word in answer.cased.split())
    is_list = "," in answer.text or "and" in answer.forms
    as_spelled = [form for form, at in found.items() if reply.forms[at] == form]
    if is_name and len(found) == 1 and not _stands_alone(reply, span):
        return Match.CLOSE
    if len(found) == len(wanted):
        gaps = max(found.values()) - min(found.values()) + 1 - len(found)
        is_whole = is_list or gaps <= _WORDS_BETWEEN * (len(found) - 1)
        if not as_spelled:
            return Match.LIKELY if "nationality" in prompt.question else Match.CLOSE
        return Match.RIGHT if is_whole and len(as_spelled) == len(found) else Match.LIKELY
    if is_list:
        return Match.CLOSE
    if is_name and as_spelled == answer.forms[-1:] and prompt.question & {"who", "whom"}:
        return Match.RIGHT
    if len(wanted) == 2 and as_spelled == wanted[:1] and not wanted[0].isalpha() and not is_name:
        names_no_unit = reply.text[span[1] : span[1] + 1] in ".,;)\n"  # "12", for "12 apples"
        return Match.RIGHT if names_no_unit else Match.CLOSE
    return Match.LIKELY if len(found) >= _MOST_WORDS * len(wanted) else Match.CLOSE


def _stands_alone(reply: Passage, span: Span) -> bool:
    """Whether it is a name in itself, and not part of a longer one."""
    before = reply.cased[max(span[0] - 30, 0) : span[0]]
    follows_a_name = re.search(r"\b(?!The |An? )[A-Z][\w.]* $", before)
    return not follows_a_name and not re.match(r"[ -][A-Z]", reply.cased[span[1] : span[1] + 2])
