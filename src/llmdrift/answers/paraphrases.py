"""The ways to give a short answer in other words: "the Pacific" for "Pacific Ocean".

Most hold only in reply to a question. Where the prompt sets a task, such as to translate or to
sort, every word counts, and so does their order.
"""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from llmdrift.answers.passage import Passage, Span

_ARTICLES = frozenset(("the", "a", "an"))
_SMALL_WORDS = _ARTICLES | frozenset(
    Passage("of and in on at to for by from with his her its their your is are was were it").forms
)
_TITLES = frozenset(
    [
        "sir",
        "dame",
        "lord",
        "dr",
        "mr",
        "mrs",
        "ms",
        "king",
        "queen",
        "president",
        "general",
        "captain",
        "pope",
    ]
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
_ENOUGH_WORDS = 0.75
"""Of an answer that describes something, this share of the words must be there."""


def spellings(answer: str, to_a_question: bool) -> list[str]:
    """Without the asides and explanations of an answer key, and each of its alternatives."""
    bare = _ASIDE.sub("", answer).strip() or answer
    if not to_a_question:
        return [answer]
    head = _OPENING.sub("", _EXPLANATION.split(bare)[0])
    return [answer, bare, head, *re.split(r",? (?:or|OR) ", head)]


def places_of(answer: Passage, reply: Passage, prompt: Passage) -> Iterator[Span]:
    """The closest wordings first."""
    forms = answer.forms[len(answer.forms) > 1 and answer.forms[0] in _ARTICLES :]
    if not forms:
        return
    yield from reply.places(forms)
    if not prompt.question or _ASKS_FOR_WORDING.search(prompt.text):
        return
    content = [form for form in forms[:-1] if form not in _SMALL_WORDS] + forms[-1:]
    content = content[len(content) > 2 and content[0] in _TITLES :]
    if len(content) == 1:
        yield from _nationality(content[0], reply, prompt)
    elif "," not in answer.text and "and" not in forms:
        yield from reply.spread_places(_as_spelled_in(reply, content))
        yield from _shortened(content, answer, reply, prompt)
        yield from _described(content, answer, reply, prompt)
    elif not _ASKS_FOR_ORDER.search(prompt.text):
        yield from _in_any_order(content, reply)


def _nationality(country: str, reply: Passage, prompt: Passage) -> Iterator[Span]:
    """Colombian, for Colombia."""
    if "nationality" in prompt.question and len(country) > 4:
        ending = re.compile(rf"{re.escape(country[:-1])}\w?(?:i?an|ish|es|n|e|i)")
        yield from (token[1:] for token in reply.tokens if ending.fullmatch(token.form))


def _as_spelled_in(reply: Passage, content: Sequence[str]) -> list[str]:
    """One long word of a name may be off by a letter: Neurone, for Neuron."""
    missing = [form for form in content if form not in reply.forms]
    if len(missing) != 1 or len(missing[0]) < 6 or not missing[0].isalpha():
        return list(content)
    alike = [form for form in reply.forms if form[:3] == missing[0][:3]]
    close = get_close_matches(missing[0], alike, n=1, cutoff=0.85)
    return [close[0] if close and form in missing else form for form in content]


def _shortened(
    content: Sequence[str], answer: Passage, reply: Passage, prompt: Passage
) -> Iterator[Span]:
    """Without the words that the question supplies, a first name, or a number's unit."""
    rest = [form for form in content if form not in prompt.question]
    shorter = [rest] if rest != content else []
    is_name = len(content) < 4 and all(word[0].isupper() for word in answer.cased.split())
    if is_name and not prompt.question.isdisjoint(("who", "whom")) and len(content[-1]) > 3:
        shorter.append(list(content[-1:]))
    for forms in shorter:
        if not set(forms) <= {*prompt.forms, *_SMALL_WORDS}:
            yield from (span for span in reply.places(forms) if _stands_alone(reply, span))
    if len(content) == 2 and content[0][0] == "(" and content[1].isalpha() and not is_name:
        ends = re.compile(r"[.,;)\n]|$")
        yield from (span for span in reply.places(content[:1]) if ends.match(reply.text, span[1]))


def _stands_alone(reply: Passage, span: Span) -> bool:
    """Whether it is a name in itself, and not part of a longer one."""
    before = reply.cased[max(span[0] - 30, 0) : span[0]]
    follows_a_name = re.search(r"\b(?!The |An? )[A-Z][\w.]* $", before)
    return not follows_a_name and not re.match(r"[ -][A-Z]", reply.cased[span[1] : span[1] + 2])


def _described(
    content: Sequence[str], answer: Passage, reply: Passage, prompt: Passage
) -> Iterator[Span]:
    """Most words of a phrase that is no name, in one sentence. Its names and numbers must be."""
    later = (token for token in answer.tokens[1:] if token.form in content)
    needed = {
        t.form for t in later if answer.cased[t.start].isupper() and not answer.cased.isupper()
    }
    wanted = set(content) - prompt.question
    if len(wanted) < 2 or needed >= set(content[1:]):
        return
    needed = (
        needed | {form for form in content if not form.isalpha() or form in ("not", "no")}
    ) & wanted
    for sentence in reply.sentences():
        found = [token for token in sentence if token.form in wanted]
        forms = {token.form for token in found}
        if forms >= needed and len(forms) >= _ENOUGH_WORDS * len(wanted):
            yield from _unless_denied(reply, answer, (found[0].start, found[-1].end))


def _in_any_order(content: Sequence[str], reply: Passage) -> Iterator[Span]:
    """All the members of a list, close together."""
    found = [token for token in reply.tokens if token.form in content]
    for first in range(min(len(found), 20)):
        near = [t for t in found[first:] if t.start - found[first].start < 20 * len(content)]
        if {token.form for token in near} >= set(content):
            yield from _unless_denied(reply, Passage(""), (near[0].start, near[-1].end))


def _unless_denied(reply: Passage, answer: Passage, span: Span) -> Iterator[Span]:
    denials = re.compile(r"\b(?:not|no|never|or)\b|n't")
    if len(denials.findall(reply.text, *span)) == len(denials.findall(answer.text)):
        yield span
