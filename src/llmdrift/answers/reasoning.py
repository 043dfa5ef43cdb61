"""Reasoning blocks, which hold a model's scratch work and never its answer."""

import re

_NAMES = "think|thinking|thought|reasoning|reflection|scratchpad|seed:think"
_TAG = re.compile(
    rf"<(?P<slash>/?)(?:{_NAMES})>"
    r"|(?P<opens>\[THINK\]|◁think▷|<\|begin_of_thought\|>|<\|channel\|>analysis<\|message\|>)"
    r"|\[/THINK\]|◁/think▷|<\|end_of_thought\|>|<\|channel\|>final<\|message\|>",
    re.IGNORECASE,
)
# gpt-oss, where a server decodes without special tokens: "analysisWe add.assistantfinal5".
_BARE_CHANNEL = re.compile(r"analysis(?:[A-Z][a-z ]|.*assistantfinal)", re.DOTALL)


def final_text(reply: str) -> str:
    """The reply without its reasoning blocks."""
    return _split(reply)[0]


def thinking_unclosed(reply: str) -> bool:
    """Whether the reply ends inside a reasoning block."""
    return _split(reply)[1]


def _split(reply: str) -> tuple[str, bool]:
    if reply.startswith("analysis") and _BARE_CHANNEL.match(reply):
        _, closed, final = reply.rpartition("assistantfinal")
        return (final.strip(), False) if closed else ("", True)
    if "<" not in reply and "THINK]" not in reply and "◁" not in reply:
        return reply, False
    kept: list[str] = []
    start, inside, seen = 0, False, False
    for tag in _TAG.finditer(reply):
        if _is_mentioned(reply, tag):
            continue
        if tag["opens"] or tag["slash"] == "":
            if not inside:
                kept.append(reply[start : tag.start()])
            inside = True
        else:
            # A first tag that closes was opened by the chat template, before the reply began.
            if seen and not inside:
                kept.append(reply[start : tag.start()])
            start, inside = tag.end(), False
        seen = True
    if not seen:
        return reply, False
    if not inside:
        kept.append(reply[start:])
    return "".join(kept).strip(), inside


def _is_mentioned(reply: str, tag: re.Match[str]) -> bool:
    """A tag in quotes or inline code is talked about, not used."""
    before = reply[max(tag.start() - 1, 0) : tag.start()]
    return before in ("`", '"', "'") and reply.startswith(before, tag.end())
