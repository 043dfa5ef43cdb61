"""What all the prompts of a study have in common: its instructions, and the labels they offer."""

import re
from functools import cached_property
from os.path import commonprefix

from llmdrift.answers.labels import holds_label
from llmdrift.records import Row, text_of
from llmdrift.studies.study import Study
from llmdrift.terminal import excerpt

_SAMPLE = 20
_WORTH_HIDING = 40
"""Characters. A shorter opening or ending helps to read the rest."""


class SharedText:
    """Judged by rows that are spread evenly over the study. One row alone shares nothing."""

    def __init__(self, study: Study) -> None:
        self._questions = [question for question in study.questions[-1:] if not question.needs]
        size = min(len(study.items), _SAMPLE) if len(study.items) > 1 else 0
        self._rows: list[Row] = [
            study.items[at * len(study.items) // size].row for at in range(size)
        ]

    def offers(self, label: str) -> bool:
        return bool(self._chats) and all(holds_label(chat, label) for chat in self._chats)

    def says(self, pattern: re.Pattern[str]) -> bool:
        """`pattern` expects lower case."""
        return bool(self._chats) and all(pattern.search(chat.lower()) for chat in self._chats)

    def finds(self, pattern: re.Pattern[str]) -> str | None:
        """The group of the first match, if that is the same in every prompt."""
        matches = (pattern.search(chat) for chat in self._chats)
        found = {match[match.lastindex or 0] if match else None for match in matches}
        return found.pop() if len(found) == 1 else None

    @cached_property
    def ends(self) -> tuple[str, str]:
        """How every prompt opens and how it ends, in whole words. Each is empty if it is short."""
        prompts = list({question.text(row) for question in self._questions for row in self._rows})
        if len(prompts) < 2:
            return "", ""
        opening = _shared_opening(prompts)
        return opening, _shared_opening([prompt[len(opening) :][::-1] for prompt in prompts])[::-1]

    def varying(self, prompt: str) -> str:
        """The prompt, with an ellipsis for the opening and the ending that it shares."""
        opening, ending = self.ends
        if opening and prompt.startswith(opening):
            prompt = f"… {prompt.removeprefix(opening)}"
        return f"{prompt.removesuffix(ending)} …" if ending and prompt.endswith(ending) else prompt

    def excerpt(self, prompt: str, width: int) -> str:
        """One printable line. A prompt that is too long for it loses its shared text first."""
        return excerpt(self.varying(prompt) if len(prompt) > width else prompt, width)

    @cached_property
    def _chats(self) -> list[str]:
        """Every turn, since a system prompt may hold the labels."""
        chats = (question.messages(row) for question in self._questions for row in self._rows)
        return ["\n".join(text_of(turn["content"] or "") for turn in chat) for chat in chats]


def _shared_opening(texts: list[str]) -> str:
    shared = commonprefix(texts)  # noqa: RUF071 - these are no paths
    whole_words = shared[: max(map(shared.rfind, " \n")) + 1] or shared
    return whole_words if len(whole_words) >= _WORTH_HIDING else ""
