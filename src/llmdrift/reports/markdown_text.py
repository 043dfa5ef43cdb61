"""Markdown in which what a user or a model wrote stays text."""

import re
from collections.abc import Iterable, Sequence

from llmdrift.decision.units import NOTHING
from llmdrift.terminal import excerpt

_BREAK = "\u200b"
_MARKUP = re.compile(r"[\\`*_\[\]|~$]")
# GitHub finds mentions, references, addresses and emoji after it has undone any escapes.
_LIVE = re.compile(r"[@#]|:(?=\S)|www(?=\.)|gh(?=-\d)|\.(?=[a-z]{2})", re.IGNORECASE)
_MENTION = re.compile(r"(?<![A-Za-z0-9])@")


def folded(title: str, lines: Sequence[str]) -> str:
    return "\n".join([f"<details><summary>{title}</summary>", "", *lines, "", "</details>"])


def table(header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int) -> list[str]:
    rule = [":--"] * text_columns + ["--:"] * (len(header) - text_columns)
    return [f"| {' | '.join(row)} |" for row in (header, rule, *rows)]


def prose(text: str) -> str:
    """A sentence that may quote a user or a model, with nothing in it that Markdown acts on."""
    inert = _LIVE.sub(rf"\g<0>{_BREAK}", excerpt(text, 600))
    escaped = _MARKUP.sub(r"\\\g<0>", inert)
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def code(text: str, width: int) -> str:
    """Nothing is live inside a code span. Bots read the source, so mentions are broken anyway."""
    line = _MENTION.sub(f"@{_BREAK}", excerpt(text, width))
    if not line:
        return NOTHING
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    space = " " if len(fence) > 1 else ""
    return f"{fence}{space}{line}{space}{fence}"


def cell(text: str, width: int) -> str:
    # Parsers disagree on whether a pipe after two backslashes ends the cell.
    return code(text, width).replace("\\|", f"\\{_BREAK}|").replace("|", "\\|")
