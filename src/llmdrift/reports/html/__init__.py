"""Draws a document as one self-contained page."""

from pathlib import Path

from llmdrift.document import Document, document
from llmdrift.privacy import Privacy
from llmdrift.reports.html.page import render_page

__all__ = ["draw_page", "render_html"]


def render_html(result: object, show_sensitive: bool = False) -> str:
    """The page of a comparison, a run or a watch's timeline.

    >>> Path("report.html").write_text(render_html(result), encoding="utf-8")  # doctest: +SKIP
    """
    return draw_page(document(result, Privacy("team", show_sensitive)))


def draw_page(drawn: Document, home: str | None = None) -> str:
    """`home` is the address of the leaderboard that the page belongs to."""
    return render_page(Path(__file__).with_name("templates"), "report", document=drawn, home=home)
