"""Finds the expression that a reply ends on, and spells LaTeX in one way."""

import re

from llmdrift.answers.markup import boxes, plain_characters

_MATH = re.compile(
    r"\$\$([^$]{1,400}+)\$\$|(?<!\\)\$((?:[^$\\\n]|\\.){1,400}+)\$(?!\d)"
    r"|\\\(((?:[^\\]|\\[^)]){1,400}+)\\\)|\\\[((?:[^\\]|\\[^\]]){1,400}+)\\\]"
)
_ANNOUNCED = re.compile(r"(?i:\banswers?\**(?: is| are|\**:)[:*]{0,3}|####)[ \t\n]{0,6}")
_FINAL = re.compile(r"final answer", re.IGNORECASE)
_ONE_OF_SEVERAL = re.compile(
    r"[\s$,]*(?:\\[()])?[\s,]*(?:\\text\{ *)?(?:or|and|,)(?: *\})?[\s$]*(?:\\\()?\\*"
)
_PROSE = re.compile(
    r"(?<![\\a-zA-Z{])(?!(?:sqrt|sin|cos|tan|log|exp|inf)\b)(?:[a-zA-Z]{3,}|(?:is|so|as|of|in|to|it|we)\b)(?![^{}]{0,40}\})"
)
_DENIES = re.compile(r"(?:\bnot|n't|\bthan)[ $\\(]{0,4}$")
_SPELLINGS = [
    (re.compile(pattern), spelled)
    for pattern, spelled in [
        (
            r"\\(?:left|right|displaystyle|[Bb]igg?[lr]?)(?![a-zA-Z])|\\?\$|\\[!()\[\]]|\*\*(?![\w(])|^\*\*",
            "",
        ),
        (r"(?<!\\)\\(?:[,;: ]|q?quad\b)", " "),
        (r"\*\*", "^"),
        (r"\{,\}", ","),
        (r"\\[dtc]frac", r"\\frac"),
        (r"\\(?:text(?:bf|it|rm)|mathrm|mbox)\b", r"\\text"),
        (r"\^ ?\{?\\circ\}?|°", ""),
        (r"(?<!\\)%", r"\\%"),
        (r"π|(?<![\\a-z])pi\b", r"\\pi "),
        (r"(?:√|(?<!\\)sqrt) ?(?:\(([^()]{1,80})\)|(\d+|[a-z]))", r"\\sqrt{\1\2}"),
        (r"\\sqrt ?(\w)", r"\\sqrt{\1}"),
        (r"\\frac ?(\w)", r"\\frac{\1}"),
        (r"(\\frac ?\{[^{}]{1,80}\}) ?(\w)", r"\1{\2}"),
        (r"^(-?)(\d(?:\.\d+)?)[eE]\+?(-?\d\d?)$", r"\1\2\\times10^{\3}"),
        (r"²", "^2"),
        (r"³", "^3"),
        (r"\^\{(\w)\}", r"^\1"),
        (r"(?<![a-zA-Z\d])\s+|\s+(?![a-zA-Z\d])|(?<=\d)\s+(?=[a-zA-Z])", ""),
        (r"^\\text\{([^{}]*)\}$", r"\1"),
    ]
]


def spelled(expression: str) -> str:
    """Without spacing and sizing, and with every brace that may be left out."""
    text = " ".join(plain_characters(expression).split()).removesuffix(".")
    for pattern, replacement in _SPELLINGS:
        text = pattern.sub(replacement, text)
    return text.removesuffix(".")


def stated_expression(text: str) -> str | None:
    """What is boxed, or announced as the answer, or is the whole text."""
    boxed = [each for each in boxes(text) if each[1].strip(". ") and not _is_denied(text, each)]
    final = list(_FINAL.finditer(text, boxed[-1].end() if boxed else 0))
    announced = list(_ANNOUNCED.finditer(text, final[-1].start() if final else 0))
    if (
        announced
        and (final or not boxed)
        and (found := _opening(text[announced[-1].end() :][:800]))
    ):
        return found
    if boxed:
        return _with_neighbours(text, boxed)
    return text if len(text) < 400 and "\n" not in text and not _PROSE.search(text) else None


def closing_expression(text: str) -> str | None:
    """The last formula, where no digit follows it."""
    text = text[-2000:]
    spans = list(_MATH.finditer(text))
    if spans and not re.search(r"\d", text[spans[-1].end() :]) and not _is_denied(text, spans[-1]):
        return _with_neighbours(text, spans)
    last = re.split(r"\b(?:is|are|equals|get|gives)\b:? ", text.rpartition("\n")[2])
    return last[-1] if len(last) > 1 and not _PROSE.search(last[-1]) else None


def results_in(text: str) -> list[str]:
    """What each formula that is not denied comes to: the part after its last equals sign."""
    formulas = (_inside(found) for found in _MATH.finditer(text) if not _is_denied(text, found))
    return [formula.rpartition("=")[2] for formula in formulas][-50:]


def _opening(text: str) -> str | None:
    """The formula that starts a text, without the sentence that may follow."""
    sentence = re.split(r"\. |\n", text.lstrip("* "))[0]
    if first := _MATH.match(text.lstrip("* ")):
        spans = list(_MATH.finditer(sentence))
        several = spans and _with_neighbours(sentence, spans).startswith(f"{_inside(first)},")
        return _with_neighbours(sentence, spans) if several else _inside(first)
    sentence = re.sub(r",? (?:or|and) ", ",", sentence)
    prose = _PROSE.search(sentence)
    return sentence[: prose.start() if prose else None].strip(" ,*") or None


def _with_neighbours(text: str, found: list[re.Match[str]]) -> str:
    """The last one. "1 or 2" is a set of two, and so never one right answer."""
    taken = [found[-1]]
    for earlier in found[-2:-12:-1]:
        between = text[earlier.end() : taken[0].start()]
        if len(between) > 30 or not _ONE_OF_SEVERAL.fullmatch(between):
            break
        taken.insert(0, earlier)
    return ",".join(map(_inside, taken))


def _inside(found: re.Match[str]) -> str:
    return next(group for group in found.groups() if group is not None)


def _is_denied(text: str, found: re.Match[str]) -> bool:
    return bool(_DENIES.search(text[max(found.start() - 12, 0) : found.start()]))
