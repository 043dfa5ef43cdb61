"""The whole reply, for `--judge` to grade."""

from llmdrift.answers.readers.exact import Exact
from llmdrift.records import Item, Reading, Reply


class Judge(Exact):
    """`rubric` is for the `judge` metric, which does the grading. No format is asked for."""

    needs_reference = False
    metric = "judge"

    def __init__(self, rubric: str | None = None) -> None:
        self.rubric = rubric

    def read_reply(
        self, reply: Reply, item: Item, *, prompt: str = "", truncated: bool = False
    ) -> Reading:
        return Reading(super().read_reply(reply, item, prompt=prompt, truncated=truncated).answer)


READER = Judge
