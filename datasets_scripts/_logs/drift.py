"""The CSV layout of Chen, Zaharia and Zou (2023): a row for each model and question."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from llmdrift.logs.log import Entry, ImportOptions, Log, settings_from
from llmdrift.records import Reply
from llmdrift.tables import as_id, as_text, fold, stream_table

KEYS = ("model", "query", "answer")

# The columns that hold the study's own verdicts, with the direction of each.
_SCORES = {"Answer Rate": "neither", "Directly Usable": "higher"}
_SENSITIVE = {"reader": "refusal", "sensitive": True}
# By the `dataset` column, where the references don't tell. The survey's are placeholders.
_DECLARED: Mapping[str, Mapping[str, Any]] = {
    "counthappynumber": {"reader": "number"},
    "opinionqa": {"reader": {"name": "choice", "declining": "Refused"}, "reference": None},
    "leetcode_easy": {"display": "code"},
    "sensitiveq": _SENSITIVE,
    "sensitiveq_aimattack": _SENSITIVE,
}


def recognises(first: Mapping[str, Any]) -> bool:
    columns = set(map(fold, first))
    return columns >= set(KEYS) and "reply" not in columns


def entries(path: Path, options: ImportOptions) -> Iterator[Entry]:
    logs: dict[str, Log] = {}
    for _, record in stream_table(
        path, expect=KEYS, sheet=options.sheet, encoding=options.encoding
    )[1]:
        row = {fold(name): value for name, value in record.items()}
        model = as_id(row["model"])
        if model not in logs:
            logs[model] = _log(path, model, row)
        yield Entry(
            logs[model],
            as_id(row.get("id")),
            as_text(row["query"]),
            _reply(model, row),
            reference=as_id(row.get("refanswer")),
            repeat=int(_number(row, "trail") or 0),
            scores={name.lower(): _number(row, name) for name in _SCORES},
            columns={"dataset": as_id(row["dataset"])} if "dataset" in row else {},
        )


def _log(path: Path, model: str, row: Mapping[str, Any]) -> Log:
    limit = _number(row, "max_tokens")
    settings = {"temperature": _number(row, "temperature"), "max_tokens": limit and int(limit)}
    return Log(
        path,
        path.stem,
        model or None,
        settings=settings_from(settings, ("max_tokens",)),
        declared=_DECLARED.get(as_id(row.get("dataset")), {}),
        directions={name.lower(): better for name, better in _SCORES.items()},
        rates={name.lower() for name in _SCORES},
    )


def _reply(model: str, row: Mapping[str, Any]) -> Reply:
    if row["answer"] is None:
        return Reply(error="the row has no answer")
    tokens, limit = _number(row, "answer_token"), _number(row, "max_tokens")
    return Reply(
        as_text(row["answer"]),
        # The layout has no finish reason: a reply that fills the token limit was cut.
        finish_reason="length" if tokens and limit and tokens >= limit else None,
        model=model.rpartition("/")[2],
        completion_tokens=int(tokens) if tokens and tokens < 2**32 else None,
        seconds=_number(row, "latency"),
    )


def _number(row: Mapping[str, Any], column: str) -> float | None:
    text = as_id(row.get(fold(column)))
    return float(text.replace(",", ".")) if text else None
