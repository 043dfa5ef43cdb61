"""A result's tables and plot, as text, CSV, Markdown, LaTeX and SVG."""

from llmdrift.figures.formats import as_latex, as_markdown, as_plain_text
from llmdrift.figures.plot import Dot, Panel, Plot, as_svg
from llmdrift.figures.saving import FigureFiles, save_plot, save_tables
from llmdrift.figures.table import Cell, Number, Table

__all__ = [
    "Cell",
    "Dot",
    "FigureFiles",
    "Number",
    "Panel",
    "Plot",
    "Table",
    "as_latex",
    "as_markdown",
    "as_plain_text",
    "as_svg",
    "save_plot",
    "save_tables",
]
