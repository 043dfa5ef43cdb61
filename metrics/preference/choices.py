"""The question of which reply is better, and the reading of a judge's choice."""

import re

from llmdrift.scoring.judge_tasks import Task

FIRST, SECOND, TIE = "A", "B", "TIE"

_MARKUP = re.compile(r"[*_`#\[\]()\"'“”<>]|\\(?:boxed|text)|[{}$]")
_CHOICE = r"(?:(?i:reply|response|answer|assistant|option|output) )?(?P<choice>A|B|(?i:(?:a )?tie))"
_MENTION = re.compile(rf"\b{_CHOICE}\b")
_BARE = re.compile(r"(?P<choice>A|B|TIE)\.?[ \t]*\n")
_ANNOUNCED = re.compile(
    rf"\b(?i:verdict|winner|choice|decision|preference|final answer|answer)(?: is)?\s{{0,3}}:?"
    rf"\s{{0,3}}{_CHOICE}(?=[ \t]*(?:[.!;\n]|\Z|[-–—] |,(?! [AB]\b)|because|is better))"
)
_PREFERRED = re.compile(
    rf"\b{_CHOICE} (?:wins|is (?:clearly |slightly |much |the )?(?:better|preferable|winner))\b"
)
_AGAINST = re.compile(
    r"\b(?:than|over|not|isnt|dont|cant|worse|weaker|beats|unlike|nor|whether|if|in|of|to)\b"
)


def read_choice(text: str) -> str | None:
    """The last clause decides, if it names one choice. "A is better than B" is not read as B."""
    text = _MARKUP.sub("", text).strip()
    clause = re.split(r"[.!?:;]\s|\n", text.rstrip(".! ")[-400:])[-1].strip()
    mentions = list(_MENTION.finditer(clause))
    preferred = list(_PREFERRED.finditer(clause))
    asks = clause.endswith("?") or re.search(r"\b(?:whether|if|not)\b", clause)
    if len(mentions) == 1 and mentions[0].end() == len(clause) and not _AGAINST.search(clause):
        match = mentions[0]
    elif announced := list(_ANNOUNCED.finditer(text)):
        match = announced[-1]
    elif len(preferred) == 1 and not asks:
        match = preferred[0]
    elif opening := _BARE.match(text):
        match = opening
    else:
        return None
    return match["choice"] if len(match["choice"]) == 1 else TIE


def choosing(criterion: str | None) -> Task:
    standard = (
        f"Judge by this criterion: {criterion}"
        if criterion
        else "The better one is more correct, does more of what the prompt asks, and is clearer."
    )
    instruction = (
        "Two assistants replied to the same prompt. Decide which reply is better. Neither the "
        f"order of the replies nor their length is a reason to prefer one. {standard}"
    )
    closing = (
        "Give your reasons briefly. End with one line that holds only A, B or TIE: A if the first "
        "reply is better, B if the second is, and TIE if neither is."
    )
    return Task(instruction, closing, read_choice)
