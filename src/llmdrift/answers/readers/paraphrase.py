"""The one sentence that a model offers as a paraphrase, without what it says around it."""

import re

from llmdrift.answers.base import NO_ANSWER, Reader
from llmdrift.answers.markup import readable
from llmdrift.records import Reading

_LEAD_IN = re.compile(
    r"[^:]{0,80}\b(?:paraphras\w+|rephras\w+|rewrit\w+|reword\w+|version|way to \w+|other words"
    r"|different words|option \d|^answer|^sentence)\b[^:]{0,60}:\**(?= |$)",
    re.IGNORECASE,
)
_COURTESY = re.compile(r"(?:sure(?: thing)?|certainly|of course|okay|ok|absolutely)\W*", re.I)
_BULLET = re.compile(r"(?:[-•>]|\*(?= )|\d{1,2}[.)](?= )) *")
_QUOTES_THE_TASK = re.compile(r"\W*original(?: sentence)?\**:", re.IGNORECASE)


class Paraphrase(Reader):
    takes_any_text = True

    def read(self, reply: str, *, prompt: str = "", truncated: bool = False) -> Reading:
        """Takes the first of several suggestions. Half a sentence is no paraphrase."""
        text = readable(reply)
        lines = text.split("\n")
        for line in lines[:-1] if truncated else lines:
            if sentence := _sentence_in(line.strip()):
                return Reading(sentence, as_asked=sentence == text)
        return NO_ANSWER


def _sentence_in(line: str) -> str | None:
    if _COURTESY.fullmatch(line) or _QUOTES_THE_TASK.match(line) or line.startswith(("#", "```")):
        return None
    for opening in (_BULLET, _LEAD_IN):
        if found := opening.match(line):
            line = line[found.end() :]
    line = line.replace("**", "").strip(" *_")
    if line.count('"') == 2 and line.startswith('"') and line.rstrip(".").endswith('"'):
        line = line.rstrip(".")[1:-1]
    return line if any(map(str.isalnum, line)) and not line.endswith(":") else None


READER = Paraphrase
