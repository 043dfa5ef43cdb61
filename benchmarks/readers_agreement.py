"""How often the inferred reader agrees with published labels, and how often it is unsure.

python benchmarks/readers_agreement.py
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple
from zipfile import ZipFile

from llmdrift.options import ScoringOptions, StudyOptions
from llmdrift.records import Reply, Slot
from llmdrift.scoring import Scorer
from llmdrift.sources.download import Source, fetch
from llmdrift.studies import Study, load_studies
from llmdrift.studies.from_table import study_from_rows

EVOUNA = Source(
    "wangcunxiang/QA-Eval",
    "90007d39d4ef0720984f80d56a586c66d6241e70",
    "EVOUNA/TQ.json",
    "sha256:e01709ec6b979d3976f2f8f676dab2e2aea50e0a07f3c66d70dae358e5360d23",
)
_GSM8K = "openai/grade-school-math", "3101c7d5072418e28b9008a6636bde82a006892c"
GSM8K = Source(
    *_GSM8K,
    "grade_school_math/data/test.jsonl",
    "sha256:3730d312f6e3440559ace48831e51066acaca737f6eabec99bccb9e4b3c39d14",
)
GSM8K_REPLIES = Source(
    *_GSM8K,
    "grade_school_math/data/example_model_solutions.jsonl",
    "sha256:4bc62db838f8418365d51c627bd66294cbdca9fb7f01519cb13f0dce8c51580b",
)
FINANCEBENCH = {
    setting: Source(
        "patronus-ai/financebench",
        "cc39aeb4afdf33909ee1412188bf89035950c2eb",
        f"results/gpt-4-1106-preview_{setting}.jsonl",
        f"sha256:{checksum}",
    )
    for setting, checksum in {
        "closedBook": "166e4ca04ea4c96dd360ca0618af20873dda361ccad0a8d74af4736dd49e523c",
        "inContext": "28a35b93b9f92e0b095c38f63e778f7b5a510def8f37e2d49e4504711059e222",
        "inContext_reverse": "6cec692b591a1c18d58590ccdcbbb9d54eef61fcb04597c49b3c884b2f3a4e5e",
        "oracle": "b07efa7daa2adfe706515ea6c05e207ff59d790e0161fd3f9f9208489ec9b3b2",
        "oracle_reverse": "53fff466396bb0d41bde247c2ca54c2367a5f5b87f9dbedbc7823a0c2512fe6d",
        "sharedStore": "c9eff87569a517fe5df8b23ea2ae0ad031dff21b1e944f3180abe0be11498f43",
        "singleStore": "551308ab7990343d334df678fa82c4743495732f8329c573853bb0627ed7fb5f",
    }.items()
}
MMLU_PRO = {
    model: Source(
        "TIGER-AI-Lab/MMLU-Pro",
        "f418b116db00b065c2aea046518d8fcf74d39872",
        f"eval_results/model_outputs_{model}_5shots.zip",
        f"sha256:{checksum}",
    )
    for model, checksum in {
        "Phi-3-mini-4k-instruct": (
            "7f45083108479ef586cc6c855325294c1220a9fcb614066abf22234a26d7037e"
        ),
        "Yi-34B": "17e44df39275a324a250fee8b98f96d8cddcdc00e68f171f07996db9012c5f27",
    }.items()
}
EVOUNA_MODELS = ("fid", "gpt35", "chatgpt", "gpt4", "newbing")
GSM8K_MODELS = ("6b_finetuning", "6b_verification", "175b_finetuning", "175b_verification")
HELD_OUT = slice(1, None, 2)


class Labelled(NamedTuple):
    """One system's replies to a study, and whether the source marks each as right."""

    study: Study
    texts: Sequence[Any]
    labels: Sequence[bool]

    @property
    def replies(self) -> dict[Slot, Reply]:
        pairs = zip(self.study.items, self.texts, strict=True)
        return {(item.id, "", 0): Reply("" if text is None else str(text)) for item, text in pairs}


class Agreement(NamedTuple):
    replies: int
    agreed: float
    too_kind: int
    too_strict: int
    unsure: float
    disagreements_unsure: float


def agreement(systems: Iterable[Labelled]) -> Agreement:
    rows = [
        (bool(scored.value), bool(label), scored.attempt.exchanges[-1].reading.unsure)
        for system in systems
        for scored, label in zip(
            Scorer(system.study).score(system.replies).scored, system.labels, strict=True
        )
    ]
    differing = [(right, unsure) for right, label, unsure in rows if right != label]
    too_kind = sum(right for right, _ in differing)
    return Agreement(
        len(rows),
        1 - len(differing) / len(rows),
        too_kind,
        len(differing) - too_kind,
        sum(unsure for *_, unsure in rows) / len(rows),
        sum(unsure for _, unsure in differing) / max(len(differing), 1),
    )


def evouna(questions: slice = slice(None), reader: str | None = None) -> Iterator[Labelled]:
    """The references are as published, with a slash between the accepted answers."""
    rows = [row for row in json.loads(fetch(EVOUNA).read_bytes()) if not row["improper"]][questions]
    study = _study(rows, "golden_answer", reader)
    for model in EVOUNA_MODELS:
        yield Labelled(
            study, *([row[f"{key}_{model}"] for row in rows] for key in ("answer", "judge"))
        )


def financebench(questions: slice = slice(None)) -> Iterator[Labelled]:
    """The rows whose answer is a number."""
    for source in FINANCEBENCH.values():
        rows = [row for row in _lines(source) if not isinstance(row["gold_answer"], str)]
        rows = sorted(rows, key=lambda row: row["financebench_id"])[questions]
        labels = [row["label"] == "Correct Answer" for row in rows]
        yield Labelled(_study(rows, "gold_answer"), [row["model_answer"] for row in rows], labels)


def gsm8k(in_prose: bool = False) -> Iterator[Labelled]:
    """`in_prose` takes off each reply's last line, `A: 18`, and its calculator notes."""
    [study] = load_studies([str(fetch(GSM8K))])
    rows = _lines(GSM8K_REPLIES)
    for model in GSM8K_MODELS:
        texts = [row[model]["solution"] for row in rows]
        texts = [re.sub(r"<<.*?>>|\nA: .*", "", text) for text in texts] if in_prose else texts
        yield Labelled(study, texts, [row[model]["is_correct"] for row in rows])


def mmlu_pro() -> Iterator[Labelled]:
    """The labels are the source's own reading, which is a pattern's and not a person's."""
    for source in MMLU_PRO.values():
        with ZipFile(fetch(source)) as archive:
            rows = json.loads(archive.read(archive.namelist()[0]))
        asked = []
        for row in rows:
            options = map("{}. {}".format, "ABCDEFGHIJ", row["options"])
            prompt = "\n".join([row["question"], *options])
            asked.append({"id": row["question_id"], "prompt": prompt, "answer": row["answer"]})
        labels = [row["pred"] == row["answer"] for row in rows]
        yield Labelled(_study(asked, "answer"), [row["generated_text"] for row in rows], labels)


def _lines(source: Source) -> list[Any]:
    return [json.loads(line) for line in fetch(source).read_bytes().splitlines()]


def _study(rows: Sequence[Any], reference: str, reader: str | None = None) -> Study:
    options, scoring = StudyOptions(reference_column=reference), ScoringOptions(reader=reader)
    return load_studies([study_from_rows(rows, options, scoring)], scoring=scoring)[0]


if __name__ == "__main__":
    results = {
        "FinanceBench": agreement(financebench()),
        "  held-out half": agreement(financebench(HELD_OUT)),
        "EVOUNA TriviaQA": agreement(evouna()),
        "  held-out half ": agreement(evouna(HELD_OUT)),
        "  --reader exact": agreement(evouna(reader="exact")),
        "GSM8K": agreement(gsm8k()),
        "  without its answer lines": agreement(gsm8k(in_prose=True)),
        "MMLU-Pro": agreement(mmlu_pro()),
    }
    print(f"{'':28} replies  agree  too kind  too strict  unsure  unsure, of disagreements")
    for name, result in results.items():
        print(f"{name:28}" + "{:8,}{:7.1%}{:10,}{:12,}{:8.1%}{:8.0%}".format(*result))
