"""A dataset's configs as typed tables."""

import json
from collections.abc import Sequence

import pyarrow as pa

from llmdrift.errors import UsageError, unknown
from llmdrift.records import Reply, Row
from llmdrift.sources import Dataset, Recorded

RECORDED = "recorded"
RECORDED_FIELDS = {
    "id": "The item that was asked.",
    "model": "The model that replied.",
    "released": "That model's release date.",
    "reply": "The reply, as published.",
    "tool_calls": 'Its calls, as JSON text: a list of `{"name", "arguments"}`.',
    "prompt_tokens": "The request's length in tokens.",
    "finish_reason": "`length` where the reply was cut at the token limit; else null.",
    "completion_tokens": "The reply's length in tokens, where the study recorded it.",
    "seconds": "How long the reply took, where the study recorded it.",
    "label": "The study's own verdict on the reply.",
}
# These may be null in every row, which would leave them without a type.
_RECORDED_TYPES = {"completion_tokens": pa.int64(), "seconds": pa.float64()}


def config_names(dataset: Dataset) -> list[str]:
    """The first is the default."""
    return [*dataset.configs, RECORDED] if dataset.recorded else list(dataset.configs)


def table_of(dataset: Dataset, config: str | None = None, seed: int = 0) -> pa.Table:
    if config is not None and config not in config_names(dataset):
        raise unknown(f"config of {dataset.name}", str(config), config_names(dataset))
    if config == RECORDED and dataset.recorded:
        return _table(_replies(dataset.recorded), _RECORDED_TYPES)
    return _table(dataset.rows(config, seed), {})


def parquet(table: pa.Table) -> bytes:
    import pyarrow.parquet as pq

    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="zstd")
    return bytes(sink.getvalue())


def _replies(recorded: Recorded) -> list[Row]:
    replies = recorded.load()
    with_calls = any(reply.tool_calls for by_item in replies.values() for reply in by_item.values())
    return [
        {
            "id": item,
            "model": model,
            "released": released,
            "reply": reply.text,
            **({"tool_calls": _calls(reply)} if with_calls else {}),
            **({} if reply.prompt_tokens is None else {"prompt_tokens": reply.prompt_tokens}),
            "finish_reason": reply.finish_reason,
            "completion_tokens": reply.completion_tokens,
            "seconds": reply.seconds,
            **(reply.extra or {}),
        }
        for model, released in recorded.models.items()
        for item, reply in replies[model].items()
    ]


def _calls(reply: Reply) -> str:
    return json.dumps([{"name": c.name, "arguments": c.arguments} for c in reply.tool_calls])


def _table(rows: Sequence[Row], types: dict[str, pa.DataType]) -> pa.Table:
    columns = {}
    for name in dict.fromkeys(name for row in rows for name in row):
        try:
            column = pa.array([row.get(name) for row in rows], types.get(name))
        except (pa.ArrowException, OverflowError, UnicodeError) as error:
            raise UsageError(f"The column '{name}' does not have one type: {error}.") from error
        columns[name] = column.cast(pa.string()) if pa.types.is_null(column.type) else column
    return pa.table(columns)
