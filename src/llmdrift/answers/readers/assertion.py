"""Whether a reply passes the promptfoo assertion that is its item's reference."""

from llmdrift.answers.assertions import parse_assertion
from llmdrift.answers.base import NO_ANSWER, Reader
from llmdrift.answers.reasoning import final_text
from llmdrift.records import Item, Reading

_PASSED, _FAILED = Reading("passed"), Reading("failed")


class Assertion(Reader):
    takes_any_text = True

    def read(self, reply: str, *, prompt: str = "", truncated: bool = False) -> Reading:
        return NO_ANSWER

    def read_item(
        self, reply: str, item: Item, *, prompt: str = "", truncated: bool = False
    ) -> Reading:
        text = final_text(reply).strip()
        if not text or item.reference is None:  # an empty reply would pass every `not-`
            return NO_ANSWER
        if parse_assertion(item.reference)(text):
            return _PASSED
        return NO_ANSWER if truncated else _FAILED

    def canonical(self, reference: str, *, prompt: str = "") -> str | None:
        parse_assertion(reference)
        return _PASSED.answer


READER = Assertion
