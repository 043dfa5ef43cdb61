"""What the readers of JSON and of tool calls share: their answers are compared field by field."""

from abc import abstractmethod
from collections.abc import Iterator

from llmdrift.answers.base import Reader
from llmdrift.answers.structured.calls import Tools
from llmdrift.answers.structured.diff import Diff, failures
from llmdrift.answers.structured.rules import FieldRules, Strings
from llmdrift.answers.structured.values import Json
from llmdrift.errors import UsageError


class StructuredReader(Reader):
    """Its methods take canonical answers, and the rules, to which a metric may add free text."""

    in_calls = False

    def __init__(
        self,
        ignore: list[str] | str | None = None,
        tolerance: dict[str, str] | str | None = None,
        free_text: list[str] | str | None = None,
        unordered: list[str] | str | None = None,
        strings: Strings = "exact",
    ) -> None:
        try:
            self.rules = FieldRules.of(
                ignore or (), tolerance, free_text, unordered or (), strings, self.in_calls
            )
        except ValueError as error:
            raise UsageError(str(error)) from None

    def canonical(self, reference: str, *, prompt: str = "") -> str | None:
        try:
            return self.expected(reference)
        except ValueError:
            return None

    def matches(self, answer: str, expected: str) -> bool:
        plain = '"$' not in expected and (self.in_calls or not expected.startswith("["))
        if answer == expected or (plain and self.rules.are_exact and (answer + expected).isascii()):
            return answer == expected
        return not failures(self.diff(answer, expected, self.rules, {}))

    @abstractmethod
    def expected(self, reference: str) -> str:
        """The reference in canonical form, or a ValueError that says what to write."""

    @abstractmethod
    def diff(self, answer: str, expected: str, rules: FieldRules, tools: Tools) -> Diff: ...

    @abstractmethod
    def comparable(self, answer: str, rules: FieldRules, tools: Tools) -> str:
        """The answer without what the rules pass over."""

    @abstractmethod
    def leaves(self, answer: str) -> Iterator[tuple[str, Json]]:
        """The path and value of each field, of an answer or of a reference."""
