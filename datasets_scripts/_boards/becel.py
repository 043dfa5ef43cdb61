"""The figures of Jang and Lukasiewicz (2023)."""

from collections.abc import Iterator

from llmdrift.reports.leaderboard.parts import Board, Column, Row, Sort, rate_cell

from ..becel import published as paper

VIEW = "consistency"

_NOTE = "Jang and Lukasiewicz, 2023, arXiv 2303.06273. The paper gives no intervals."
_PROMPTED = "ChatGPT"
_GROUPS = {
    True: "Prompted; the version of 30 January 2023; sets of over 1,000 pairs sampled to 200",
    False: "Fine-tuned on each task; whole sets, as in BECEL",
}
_SAMPLED_OVER, _SAMPLE = 1000, 200


def boards() -> Iterator[Board]:
    for table in paper.TABLES:
        columns = [
            Column(
                printed.study, [Sort(printed.heading.split()[-1], "lower")], "the paper's settings"
            )
            for printed in table.columns
        ]
        rows = [
            Row(
                model,
                "",
                [
                    None if value is None else rate_cell(value / 100, _pairs(column, model))
                    for column, value in zip(table.columns, values, strict=True)
                ],
                _GROUPS[model == _PROMPTED],
            )
            for model, values in table.rows.items()
        ]
        yield Board(table.title, "published", _NOTE, "Model", columns, rows)


def _pairs(column: paper.Column, model: str) -> str:
    size = paper.SET_SIZES.get(column.study.replace("snli2c", "snli"))
    if size is None:
        return "not stated"
    size = _SAMPLE if model == _PROMPTED and size > _SAMPLED_OVER else size
    return f"{size:,}" if column.measure == "tau" else f"at most {size:,}"
