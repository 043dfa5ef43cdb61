"""Checks that a reply is JSON that follows a schema."""

import json
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

from llmdrift.answers import make_reader
from llmdrift.answers.structured.schemas import worst_error
from llmdrift.errors import UsageError
from llmdrift.records import Row
from llmdrift.scoring.checks.base import RuleCheck
from llmdrift.studies.checks import check_schema
from llmdrift.studies.template import as_text
from llmdrift.terminal import excerpt


class SchemaCheck(RuleCheck[str]):
    """A program would choke on a code fence, so one fails the check unless `extract` is set."""

    def templates(self, value: Any) -> Sequence[str]:
        return [value] if isinstance(value, str) else []

    @cached_property
    def _fixed(self) -> str:
        return json.dumps(self.declared.value)

    @cached_property
    def _read(self) -> Any:
        return make_reader("json").read

    def value_for(self, row: Row) -> str | None:
        if not self.sources:
            return self._fixed
        cell = self.sources[0].of(row)
        return None if cell is None else _checked(as_text(cell))

    def fault(self, text: str, value: str) -> str | None:
        from referencing.exceptions import Unresolvable

        reading = self._read(text)
        if reading.answer is None:
            return "is not JSON"
        if not reading.as_asked and not self.declared.extract:
            return "has a code fence or prose around its JSON"
        try:
            error = worst_error(json.loads(reading.answer), value, formats=True)
        except Unresolvable as unknown:
            raise UsageError(
                f"{self.title} refers to {unknown.ref}, and no schema is fetched. "
                "Put it under `$defs`."
            ) from None
        except RecursionError:
            return "is nested too deeply"
        return excerpt(f"{error.json_path}: {error.message}", 200) if error else None


@lru_cache(maxsize=256)
def _checked(text: str) -> str:
    try:
        schema = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"is not JSON: {error}") from None
    check_schema(schema)
    return text
