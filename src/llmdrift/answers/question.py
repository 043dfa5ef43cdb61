"""Reads prose as the answer to a yes-or-no question: "91 is not prime" to "Is 91 prime?"."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from llmdrift.answers import wording
from llmdrift.answers.markup import EDGE, plain_characters
from llmdrift.answers.statements import Force, Mention, is_asserted

_AUXILIARIES = "is|are|was|were|do|does|did|can|could|will|would|should|has|have|had|must"
_ASKED = re.compile(
    rf"(?:^|[.?!:,\n]) {{0,3}}[*\"]{{0,2}}(?:{_AUXILIARIES}) ((?:[^.?!\n]|\.\w){{1,200}}+)(?:\?|$)"
    r"|\b(?:whether|(?:determine|decide|say|tell me|check) if) (?:or not )?([^.?!,:\n]{1,200}+)",
    re.MULTILINE,
)
_WORD = re.compile(r"\d+(?:[.,]\d+)*+|[^\W\d_]+(?:'t)?")
_CLAUSE_BREAK = re.compile(
    r"(,(?!\d)|[;:(–—]| - |\b(?:and|but|because|since|as|so|that(?! is)|with|which means|meaning"
    r"|making|makes)\b)"
)
_INTERJECTED = re.compile(r", (?:in fact|indeed|therefore|thus|then|however|of course),")
_DENIAL = re.compile(
    r"(?:(?P<undone>(?:not|n't|\bno|little|without a) (?:\w{3,12}ly )?)?"
    r"(?:unlikely|doubtful|improbable|implausible|impossible|inconceivable|false|untrue|doubt)"
    r"|(?:not|n't) (?:\w{3,12}ly |very |at all )?(?:likely|probable|plausible|possible|true"
    r"|the case)|\b(?:no|little) (?:chance|way)|hard to (?:imagine|believe))(?: that|(?<=doubt)) "
)
"""Turns the claim that follows into its contrary: "It is unlikely that"."""
_CONTRARY = {"yes": "no", "no": "yes"}
_FILLERS = frozenset(
    f"{_AUXILIARIES}|a|an|the|be|been|s|indeed|actually|definitely|certainly|clearly|really|also"
    "|therefore|thus|hence|consequently|likely|probably|most|still|truly|considered|itself|number"
    "|integer|yes|however|overall|then|generally|following|to|very|highly".split("|")
)
_NEGATORS = frozenset(("not", "cannot", "never", "non", "no", "unlikely", "hardly"))
_PRONOUNS = frozenset(("it", "they", "he", "she", "this", "these", "that", "you", "i", "there"))
_PAIRS = {"prime": "composite", "even": "odd", "true": "false", "same": "different"}
_OPPOSITES = _PAIRS | {right: left for left, right in _PAIRS.items()}
_ELIDED = re.compile(rf"\W*(?:(?:therefore|thus|hence) )?(?:{_AUXILIARIES}|not|cannot|the number)")
_SHORT_ANSWER = re.compile(
    r"\W{0,3}(?:(?:hmm+|well|actually), )?(?:(?:it|they|he|she|you|there)(?: \w{3,12}ly)?"
    rf"(?: (?:{_AUXILIARIES}|ca|wo)|'s|'re)"
    r"(?: indeed)?|i (?:do(?=n't| not)|think so|believe so))"
    r"(?P<no>n't| ?not)?(?: think so| believe so)?(?:[.!,;]|$)"
)


@dataclass(frozen=True)
class Question:
    words: tuple[str, ...]
    """What is asked, without articles and auxiliaries: ("91", "prime")."""

    def is_repeated_in(self, sentence: str) -> bool:
        """Whether a question in the reply is this one, and not one of its steps."""
        words = _content(sentence)[0]
        return bool(self.words) and all(word in words for word in self._predicate)

    def claims(self, text: str) -> list[Mention]:
        """The text's last claim that answers the question, if there is one."""
        lowered = text.lower()
        for start, sentence in reversed(list(_sentences(lowered))):
            if (answer := self._answer_in(sentence)) is not None:
                end = start + len(sentence)
                concluding = wording.CONCLUDES.search(sentence) and len(text) - end < 80
                force = Force.CONCLUDED if concluding else Force.IMPLIED
                return [Mention(answer, end - 1, end, Force.IMPLIED, force)]
        if short := _SHORT_ANSWER.match(lowered):
            answer = "no" if short["no"] else "yes"
            return [Mention(answer, 0, short.end(), Force.IMPLIED, Force.IMPLIED)]
        return []

    @property
    def _predicate(self) -> tuple[str, ...]:
        return self.words[len(self.words) // 2 :]

    def _answer_in(self, sentence: str) -> str | None:
        if not self.words or "?" in sentence or len(sentence) > 600:
            return None
        last, digits_joined = self.words[-1], sentence.replace(",", "")
        if last not in digits_joined and _OPPOSITES.get(last, last) not in sentence:
            return None
        if denial := _DENIAL.search(sentence):
            claimed = self._answer_in(sentence[denial.end() :])
            if claimed and is_asserted(sentence[: denial.start()]):
                return claimed if denial["undone"] else _CONTRARY[claimed]
        clauses = _CLAUSE_BREAK.split(_INTERJECTED.sub("", sentence))
        for at in range(len(clauses) - 1, -1, -2):
            # The question may itself hold an "and" or an "as", so clauses are also tried joined.
            for first in range(at, max(at - 5, -1), -2):
                answer = self._answer_of("".join(clauses[first : at + 1]), len(clauses) == 1)
                if answer and is_asserted("".join(clauses[:first])):
                    supposed = at + 2 < len(clauses) and clauses[at + 2].startswith(" if ")
                    return None if supposed else answer
        return None

    def _answer_of(self, clause: str, is_whole: bool) -> str | None:
        words, negated = _content(clause)
        is_terse = is_whole and len(self.words) == 2 and len(clause.split()) == 1  # "Prime."
        refers_back = bool(words) and words[0] in _PRONOUNS
        words = words[refers_back:]
        if not words or len(words) > len(self.words):
            return None
        asked = self.words[-len(words) :]
        if len(words) < len(self.words):
            has_subject = refers_back or _ELIDED.match(clause) or is_terse
            if not has_subject or len(words) < len(self.words) // 2:
                return None
        elif words[0] != asked[0] and asked[0] in words:  # "The capital of France is Paris"
            turn = words.index(asked[0])
            words = words[turn:] + words[:turn]
        for said, wanted in zip(words, asked, strict=True):
            if said != wanted:
                if not _is_opposite(said, wanted):
                    return None
                negated = not negated
        return "no" if negated else "yes"


@lru_cache(maxsize=2048)
def question_of(prompt: str) -> Question:
    """The last yes-or-no question in the prompt. It has no words if there is none."""
    found = list(_ASKED.finditer(plain_characters(prompt[-EDGE:]).lower()))
    asked = next((each for each in reversed(found) if each[0].endswith("?")), None)
    if not (asked := asked or (found[-1] if found else None)):
        return Question(())
    words, negated = _content((asked[1] or asked[2]).removesuffix(" or not"))
    if negated or "or" in words:  # "yes" to these is ambiguous
        return Question(())
    return Question(words[1:] if words[:1] and words[0] in _PRONOUNS else words)


def _content(clause: str) -> tuple[tuple[str, ...], bool]:
    """The words that carry meaning, and whether they are negated."""
    words, negated = [], False
    for word in _WORD.findall(clause.replace("no,", "")):
        if word in _NEGATORS or word.endswith("n't"):
            negated = not negated
        elif (stem := _stem(word)) not in _FILLERS and word not in _FILLERS:
            words.append(stem)
    return tuple(words), negated


def _stem(word: str) -> str:
    if len(word) > 3 and word not in _PRONOUNS:
        return word.removesuffix("s").replace(",", "")
    return word


def _is_opposite(said: str, wanted: str) -> bool:
    prefixed = (f"{prefix}{wanted}" for prefix in ("un", "in", "im", "il", "ir", "non"))
    return _OPPOSITES.get(wanted) == said or said in prefixed


def _sentences(text: str) -> Iterator[tuple[int, str]]:
    start = 0
    for end in wording.SENTENCE_END.finditer(text):
        yield start, text[start : end.end()]
        start = end.end()
    yield start, text[start:]
