"""The reply as text, forgiving case, spacing, quotes and a final stop."""

import re
import unicodedata

from llmdrift.answers.base import NO_ANSWER, ValueReader
from llmdrift.answers.markup import EDGE, boxes, plain_characters, without_end_tokens, without_latex
from llmdrift.answers.reasoning import final_text
from llmdrift.answers.statements import first_turn
from llmdrift.records import Item, Reading, Reply

_WRAPPERS = ("```", "**", "__", "*", "_", "`", '"', "'", "$$", "$")
_FENCE = re.compile(r"```[\w+-]{0,20}\r?\n")
_ANNOUNCED = re.compile(
    r"(?:^|(?<=[.!] ))[*#> ]{0,6}(?:(?:so|therefore|thus),? )?(?:the |my )?(?:final |correct )?"
    r"answer(?:\**:| is\b:?)(?:\*\*(?=\s))?\s{0,4}(?P<line>[^\n]{1,300})$"
    r"|<answer>\s{0,9}(?P<tagged>[^<]{1,300})</answer>",
    re.IGNORECASE | re.MULTILINE,
)
_LATEX = re.compile(r"\\(?:text|math|mbox|left\b|displaystyle|[%$!,]|[(\[].{1,400}\\[)\]]$)")
_COMBINING_RUN = re.compile(r"[^\w\x00-\x7f]{100}")


class Exact(ValueReader):
    """Where a reply marks its answer, as in "Answer: Paris", only that is taken."""

    takes_any_text = True

    def read(self, reply: str, *, prompt: str = "", truncated: bool = False) -> Reading:
        if reply.isascii() and reply.isalnum() and not reply.startswith("analysis"):
            return Reading(reply.lower())
        text = without_end_tokens(final_text(reply)).strip()
        marked = marked_answer(text[-EDGE:])
        return Reading(_tidy(marked or text) or None, as_asked=marked is None)

    def read_item(
        self, reply: str, item: Item, *, prompt: str = "", truncated: bool = False
    ) -> Reading:
        reading = self.read(reply, prompt=prompt)
        if not item.reference:
            return reading
        if (first := first_turn(reply)) != reply and first_turn(item.reference) == item.reference:
            reading = Reading(self.read(first).answer, as_asked=False)
        # Text that was cut short of its reference is a truncation, and not a wrong answer.
        if truncated and reading.answer not in map(self.canonical, self.accepted(item.reference)):
            return NO_ANSWER
        return reading

    def read_reply(
        self, reply: Reply, item: Item, *, prompt: str = "", truncated: bool = False
    ) -> Reading:
        reading = self.read_item(reply.text, item, prompt=prompt, truncated=truncated)
        if not reply.tool_calls:
            return reading
        if item.reference and reading.answer in map(self.canonical, self.accepted(item.reference)):
            return reading
        from llmdrift.answers.readers.tool_calls import raw_calls_text

        return Reading(f"{reading.answer or ''} {raw_calls_text(reply.tool_calls)}".strip())


def marked_answer(text: str) -> str | None:
    if boxed := boxes(text):
        return boxed[-1][1]
    if "answer" in text.lower() and (found := list(_ANNOUNCED.finditer(text))):
        last = found[-1]
        # In **Answer: Paris**, the emphasis began before the marker.
        opened = last[0].removesuffix(last["line"] or "").count("**") % 2
        return last["tagged"] or (last["line"].replace("**", "", 1) if opened else last["line"])
    return None


def _tidy(text: str) -> str:
    if fence := _FENCE.match(text):
        text = text[fence.end() :].removesuffix("```")
    if "\\" in text and _LATEX.search(text):
        text = without_latex(text)
    if not text.isascii() and not _COMBINING_RUN.search(text):  # sorting such a run is quadratic
        text = unicodedata.normalize("NFC", text)
    text = " ".join(plain_characters(text).casefold().split())
    for _ in range(3):
        text = _unwrapped(text.rstrip(".! ") or text)
    return text


def _unwrapped(text: str) -> str:
    if text[:1].isalnum():
        return text
    for mark in _WRAPPERS:
        inside = text[len(mark) : -len(mark)]
        if text.startswith(mark) and text.endswith(mark) and inside.strip():
            is_name = mark == "__" and " " not in inside  # as in __init__
            return text if is_name or (mark != "'" and mark in inside) else inside.strip()
    return text


READER = Exact
