"""A comparison as one self-contained page."""

from llmdrift.reports.html.report import render_html, render_report
from llmdrift.reports.html.selection import Limits

__all__ = ["Limits", "render_html", "render_report"]
