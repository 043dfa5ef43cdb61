"""A result's tables and plot, as CSV, Markdown, LaTeX and SVG."""

from llmdrift.figures.chart import Chart, Dot, Plot
from llmdrift.figures.formats import as_latex, as_markdown
from llmdrift.figures.saving import FigureFiles, save_plot, save_tables
from llmdrift.figures.table import Cell, Number, Table

__all__ = [
    "Cell",
    "Chart",
    "Dot",
    "FigureFiles",
    "Number",
    "Plot",
    "Table",
    "as_latex",
    "as_markdown",
    "save_plot",
    "save_tables",
]
