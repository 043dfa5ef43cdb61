"""Draws a document as a pull-request comment, in which what a user or a model wrote stays text."""

import re
from collections.abc import Iterable, Iterator, Sequence

from llmdrift.comparison import Comparison, Comparisons
from llmdrift.decision.units import NOTHING
from llmdrift.document import (
    Badge,
    Block,
    Cell,
    Differences,
    Document,
    Finding,
    Findings,
    Limits,
    Paragraph,
    Passage,
    Section,
    Size,
    Table,
    document,
)
from llmdrift.privacy import Privacy
from llmdrift.terminal import excerpt

_MOST_BYTES = 60_000
"""GitHub refuses a comment of more than 65,536 characters."""
_MARKS = {
    "invalid": "⛔",
    "regressed": "🔴",
    "changed": "🟠",
    "improved": "🟢",
    "inconclusive": "⚪",
    "equivalent": "✅",
}
_FAILED = "❌"
_FIGURES = ("Items", "Score", "Change", "Interval", "Evidence")
_BREAK = "\u200b"
_MARKUP = re.compile(r"[\\`*_\[\]|~$]")
# GitHub finds mentions, references, addresses and emoji after it has undone any escapes.
_LIVE = re.compile(r"[@#]|:(?=\S)|www(?=\.)|gh(?=-\d)|\.(?=[a-z]{2})", re.IGNORECASE)
_MENTION = re.compile(r"(?<![A-Za-z0-9])@")


def render_markdown(comparison: Comparison | Comparisons, show_sensitive: bool = False) -> str:
    """A comment that GitHub accepts, with the most urgent studies first.

    >>> Path("comment.md").write_text(render_markdown(result), encoding="utf-8")  # doctest: +SKIP
    """
    limits = Limits(is_page=False, rows=7, examples=3, excerpt=160, size=Size(_MOST_BYTES, _draw))
    return _draw(document(comparison, Privacy("team", show_sensitive), limits))


def _draw(drawn: Document) -> str:
    first, *others = drawn.status
    status = first.text + ("; " if first.is_failure else ", ") * bool(others)
    lines = [
        f"## {_mark(first)} llmdrift: {status}{', '.join(badge.text for badge in others)}",
        f"{_code(drawn.baseline)} → {', '.join(map(_code, drawn.candidates))}",
        *(_block(block) for summary in drawn.summaries for block in summary.blocks),
        *(line for part in drawn.sections for line in _section(part, len(drawn.candidates) > 1)),
        f"<sub>{' '.join(map(_prose, drawn.footnotes))}</sub>\n",
    ]
    return "\n\n".join(filter(None, lines))


def _section(section: Section, names_the_candidate: bool) -> Iterator[str]:
    if section.title:
        of = f" of {_code(section.candidate)}" if names_the_candidate else ""
        proviso = section.proviso and f" ({section.proviso})"
        yield f"### {_code(section.title)}{of}{section.qualifier}: {section.verdict}{proviso}"
    yield from map(_block, [*section.lead, *section.alerts])
    yield "\\\n".join(map(_prose, section.account))
    yield from map(_block, section.blocks)


def _block(block: Block) -> str:
    body = "\n".join(_lines(block))
    if not block.title:
        return body
    if block.weight == "main":
        return f"**{block.heading}**\n\n{body}"
    return f"<details><summary>{block.heading}</summary>\n\n{body}\n\n</details>"


def _lines(block: Block) -> Iterator[str]:
    match block:
        case Paragraph(role="failure"):
            yield f"{_FAILED} **{block.label}:** {_prose(block.text)}"
        case Paragraph(role="headline"):
            yield f"**{_prose(block.text)}**"
        case Paragraph():
            yield {"notice": "⚠️ ", "warning": "> "}.get(block.role, "") + _prose(str(block))
        case Findings():
            yield from map(_finding, block.rows)
        case Differences():
            yield from _differences(block)
        case Table():
            rows = (
                [_table_cell(cell, at < block.names) for at, cell in enumerate(row.cells)]
                for row in block.rows
            )
            yield from _table(block.header or (), rows, block.figures)


def _finding(row: Finding) -> str:
    size = row.size and f" ({row.size})"
    label = f"**{_prose(row.label)}**{size}: " if row.label else row.size and f"{row.size}: "
    return f"- {label}{_prose(row.text)}{row.p_value and f' ({_prose(row.p_value)})'}"


def _differences(block: Differences) -> Iterator[str]:
    judged, remarked = any(r.badges for r in block.rows), any(r.remark for r in block.rows)
    header = [block.subject, *["Verdict"] * judged, *_FIGURES, *[""] * remarked]
    rows = (
        [
            _cell(row.name),
            *[_badges(row.badges)] * judged,
            *map(_prose, row.figures or [NOTHING] * len(_FIGURES)),
            *[_prose(row.remark)] * remarked,
        ]
        for row in block.rows
    )
    yield from _table(header, rows, range(1 + judged, 1 + judged + len(_FIGURES)))
    yield from (f"\n{_code(r.name)}: {_prose(r.caution)}" for r in block.rows if r.caution)


def _table_cell(cell: Cell, is_name: bool) -> str:
    if isinstance(cell, Passage):
        return _passage(cell)
    if not isinstance(cell, str):
        return _badges(cell)
    return _cell(cell) if is_name else _prose(cell)


def _passage(passage: Passage) -> str:
    note = [f"<sub>{_prose(passage.note)}</sub>"] if passage.note else []
    return "<br>".join([*map(_cell, (*passage.lines, *passage.remarks)), *note])


def _badges(badges: Sequence[Badge]) -> str:
    return " ".join(f"{_mark(badge)} {badge.text}".strip() for badge in badges)


def _mark(badge: Badge) -> str:
    return _FAILED if badge.is_failure else _MARKS.get(badge.tone, "")


def _table(header: Sequence[str], rows: Iterable[Sequence[str]], right: Sequence[int]) -> list[str]:
    rule = ["--:" if at in right else ":--" for at in range(len(header))]
    return [f"| {' | '.join(row)} |" for row in (header, rule, *rows)]


def _prose(text: str) -> str:
    """A sentence that may quote a user or a model, with nothing in it that Markdown acts on."""
    inert = _LIVE.sub(rf"\g<0>{_BREAK}", excerpt(text, 600))
    escaped = _MARKUP.sub(r"\\\g<0>", inert)
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _code(text: str) -> str:
    """Nothing is live inside a code span. Bots read the source, so mentions are broken anyway."""
    line = _MENTION.sub(f"@{_BREAK}", excerpt(text, 300))
    if not line:
        return NOTHING
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    space = " " if len(fence) > 1 else ""
    return f"{fence}{space}{line}{space}{fence}"


def _cell(text: str) -> str:
    # Parsers disagree on whether a pipe after two backslashes ends the cell.
    return _code(text).replace("\\|", f"\\{_BREAK}|").replace("|", "\\|")
