"""The papers' own figures. They never share a board or a chart with measured ones.

A module `datasets_scripts/_boards/NAME.py` names its `VIEW`, and defines `boards()`, `charts()` or
both.
"""

from collections.abc import Iterator
from typing import Any

from llmdrift.content import content_dir, import_content
from llmdrift.decision.units import amount
from llmdrift.registry import public_modules
from llmdrift.reports.leaderboard.charts import Chart
from llmdrift.reports.leaderboard.parts import Board, Cell


def boards(view: str) -> Iterator[Board]:
    return _declared(view, "boards")


def charts(view: str) -> Iterator[Chart]:
    return _declared(view, "charts")


def rate_cell(rate: float, n: str) -> Cell:
    return Cell([rate], amount(rate), n, rate)


def _declared(view: str, function: str) -> Iterator[Any]:
    for name in public_modules([content_dir("datasets_scripts") / "_boards"]):
        paper = import_content("datasets_scripts", f"_boards.{name}")
        if view == paper.VIEW and hasattr(paper, function):
            yield from getattr(paper, function)()
