"""How often the inferred reader agrees with published labels, on EVOUNA and GSM8K.

python benchmarks/readers_agreement.py
"""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from llmdrift.options import ScoringOptions, StudyOptions
from llmdrift.records import Reply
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
EVOUNA_MODELS = ("fid", "gpt35", "chatgpt", "gpt4", "newbing")
GSM8K_MODELS = ("6b_finetuning", "6b_verification", "175b_finetuning", "175b_verification")

Tally = Counter[tuple[bool, bool]]
"""By the reader's verdict and the published one."""


def agreement(tally: Tally) -> float:
    return (tally[True, True] + tally[False, False]) / tally.total()


def evouna(rows: slice = slice(None), reader: str | None = None) -> dict[str, Tally]:
    """The references are as published, with a slash between the accepted answers."""
    proper = [row for row in json.loads(fetch(EVOUNA).read_bytes()) if not row["improper"]][rows]
    options, scoring = StudyOptions(reference_column="golden_answer"), ScoringOptions(reader=reader)
    [study] = load_studies([study_from_rows(proper, options, scoring)], scoring=scoring)
    return {
        model: _tally(
            study, [(i.row[f"answer_{model}"], i.row[f"judge_{model}"]) for i in study.items]
        )
        for model in EVOUNA_MODELS
    }


def gsm8k() -> dict[str, Tally]:
    [study] = load_studies([str(fetch(GSM8K))])
    rows = [json.loads(line) for line in fetch(GSM8K_REPLIES).read_bytes().splitlines()]
    return {
        model: _tally(study, [(row[model]["solution"], row[model]["is_correct"]) for row in rows])
        for model in GSM8K_MODELS
    }


def _tally(study: Study, labelled: Sequence[tuple[Any, bool]]) -> Tally:
    pairs = zip(study.items, labelled, strict=True)
    replies = {(item.id, "", 0): Reply(str(text or "")) for item, (text, _) in pairs}
    scored = zip(Scorer(study).score(replies).scored, labelled, strict=True)
    return Counter((bool(each.value), bool(label)) for each, (_, label) in scored)


def _show(title: str, tallies: Mapping[str, Tally]) -> None:
    print(f"{title:<34}{'replies':>8}{'agree':>8}{'too kind':>10}{'too strict':>12}")
    for name, tally in {**tallies, "all": sum(tallies.values(), Tally())}.items():
        print(
            f"  {name:<32}{tally.total():>8,}{agreement(tally):>8.1%}"
            f"{tally[True, False]:>10}{tally[False, True]:>12}"
        )


if __name__ == "__main__":
    _show("EVOUNA TriviaQA", evouna())
    _show("EVOUNA TriviaQA, held-out half", evouna(slice(1, None, 2)))
    _show("EVOUNA TriviaQA, --reader exact", evouna(reader="exact"))
    _show("GSM8K", gsm8k())
