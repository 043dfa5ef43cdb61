"""A comparison as one self-contained page."""

from llmdrift.reports.html.items import Limits
from llmdrift.reports.html.report import render_html, render_public, render_report

__all__ = ["Limits", "render_html", "render_public", "render_report"]
