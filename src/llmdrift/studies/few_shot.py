"""Few-shot examples: other items of the study, with their answers, put before an item's prompt."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

from llmdrift.answers.references import accepted_answers
from llmdrift.errors import UsageError
from llmdrift.records import Item, Message, Row
from llmdrift.studies.choices import continuations_of, right_options
from llmdrift.studies.spec import StudySpec
from llmdrift.studies.study import Question, Study
from llmdrift.studies.template import as_text

EXAMPLES = "few_shot_examples"
"""The column that holds an item's examples, since `--limit` may leave their own items out."""

_OPENING_ROLES = ("system", "developer")


def with_examples(study: Study, whole: Study, seed: int) -> Study:
    """Draws each item's own examples from `whole`, by the seed and the ids alone."""
    spec, wanted = study.spec, study.spec.few_shot
    if not wanted or all(len(item.row.get(EXAMPLES) or ()) == wanted for item in study.items):
        return study
    if spec.reference is None or spec.prompts:
        raise UsageError(
            f"Few-shot examples need one prompt and a reference for each item, and {study.name} "
            "is no such study. Leave out --few-shot."
        )
    solved = sorted((item for item in whole.items if item.reference), key=lambda item: item.id)
    question = whole.questions[0]
    prompts = {item.id: question.text(item.row) for item in whole.items}

    def gives_away(example: Item, item: Item) -> bool:
        related = spec.cluster and example.row.get(spec.cluster) == item.row.get(spec.cluster)
        return bool(related) or prompts[example.id] == prompts[item.id]

    def examples_for(item: Item) -> list[Row]:
        rows: list[Row] = []
        for example in _drawn(solved, f"{seed}:{item.id}"):
            if not gives_away(example, item):
                rows.append({k: v for k, v in example.row.items() if k != EXAMPLES})
            if len(rows) == wanted:
                return rows
        raise UsageError(
            f"{study.name} has only {len(rows)} other items to show before item {item.id}. "
            f"Lower --few-shot from {wanted}."
        )

    items = [replace(item, row={**item.row, EXAMPLES: examples_for(item)}) for item in study.items]
    return study.with_items(items)


def after_examples(
    messages: Sequence[Message], spec: StudySpec, question: Question, row: Row
) -> tuple[Message, ...]:
    """The item's messages, with a turn of the user's and of the assistant's for each example."""
    if not (spec.few_shot and spec.reference):
        return tuple(messages)
    turns: list[Message] = []
    for example in row.get(EXAMPLES) or ():
        turns += (turn for turn in question.messages(example) if turn["role"] not in _OPENING_ROLES)
        turns.append({"role": "assistant", "content": _answer(spec, example)})
    start = next((at for at, m in enumerate(messages) if m["role"] not in _OPENING_ROLES), 0)
    return (*messages[:start], *turns, *messages[start:])


def _answer(spec: StudySpec, example: Row) -> str:
    if right := right_options(spec, example):
        return continuations_of(spec, example)[right[0]]
    reference = as_text(example.get(spec.reference or ""))
    is_the_answer = spec.reader.name in ("json", "grid")  # even as a list
    return reference if is_the_answer else accepted_answers(reference)[0]


def _drawn(items: Sequence[Item], key: str) -> Iterator[Item]:
    """A Fisher-Yates shuffle, made only as far as it is read, and the same in every Python."""
    moved: dict[int, int] = {}
    for at in range(len(items)):
        digest = hashlib.sha256(f"{key}:{at}".encode(errors="surrogatepass")).digest()
        chosen = at + int.from_bytes(digest[:8]) % (len(items) - at)
        yield items[moved.get(chosen, chosen)]
        moved[chosen] = moved.get(at, at)
