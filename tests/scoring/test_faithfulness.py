import json
import re

import pytest

from llmdrift.errors import UsageError
from support.functions import Counted, as_model
from support.tables import read_jsonl, replies_file

CONTEXT = ["The shop opens at nine.", "It closes at five."]


def quoted(question, name):
    return re.search(rf"^BEGIN {name} (\w+)\n(.*)\nEND {name} \1$", question, re.S | re.M)[2]


def looks_up(question):
    """A sentence with "sorry" claims nothing."""
    claims = re.findall(r"\w[^.]*\.", quoted(question, "REPLY"))
    made_up = [c for c in claims if c not in quoted(question, "CONTEXT") and "sorry" not in c]
    said = f'"{made_up[0]}" is not there.\nVerdict: UNSUPPORTED' if made_up else "SUPPORTED"
    return f"<think>{'Let me see. ' * 100}</think>{said}"


JUDGE = as_model(looks_up)


@pytest.mark.parametrize("cell", [CONTEXT, json.dumps(CONTEXT), str(CONTEXT), "\n\n".join(CONTEXT)])
def test_a_context_is_a_text_or_a_list_of_passages(score, cell):
    judge, replies = Counted(looks_up), ["It closes at five.", "It closes at six.", ""]
    scores = score("metric: faithfulness", replies, [{"context": cell}] * 3, judge=judge.spec)
    assert [scored.value for scored in scores.scored] == [1, 0, 0]
    assert quoted(judge.asked[0], "CONTEXT") == "\n\n".join(CONTEXT)


def test_a_long_context_keeps_its_middle(score):
    row = {"context": ["x" * 20_000, "It closes at five.", "y" * 20_000]}
    assert score("metric: faithfulness", ["It closes at five."], [row], judge=JUDGE).score == 1


def test_an_item_without_context_is_left_out_and_counted(score):
    rows = [{"Retrieved_Contexts": cell} for cell in (CONTEXT, [], None)]
    scores = score("metric: faithfulness", ["It closes at five."] * 3, rows, judge=JUDGE)
    assert (scores.n, [warning.code for warning in scores.warnings]) == (1, ["no_context"])


@pytest.mark.parametrize("row", [{"text": "a"}, {"context": " "}])
def test_a_study_without_context_is_refused(score, row):
    with pytest.raises(UsageError, match="column"):
        score("metric: faithfulness", ["a"], [row], judge=JUDGE)


def test_as_a_check_it_keeps_the_unsupported_claim(score):
    yaml = "checks: {grounded: {metric: {name: faithfulness, context: docs}}}"
    scores = score(yaml, ["It closes at five. It is free."], [{"docs": CONTEXT}], judge=JUDGE)
    assert [name for name, c in scores.columns.items() if c.kind == "check"] == ["grounded"]
    assert scores.columns["grounded"].details[0].startswith('"It is free."')


@pytest.mark.parametrize(
    ("reply", "shown"),
    [
        ("It closes at five. It is free.", '"It is free." is not there.'),
        ("I'm sorry, but I can't help with that.", "answer rate"),
        ("", "the reply is empty"),
    ],
)
def test_a_candidate_that_invents_refuses_or_says_nothing_regresses(
    cli, study_file, tmp_path, reply, shown
):
    study, items = study_file("", [{"context": CONTEXT}] * 20), tmp_path / "items.jsonl"
    before = replies_file(tmp_path / "a.jsonl", ["It closes at five."] * 20)
    after = replies_file(tmp_path / "b.jsonl", [reply] * 20)
    flags = "--metric", "faithfulness", "--judge", JUDGE, "--fail-on", "regression"
    done = cli("compare", before, after, "--study", study, *flags, "--items", items)
    assert (done.status, len(read_jsonl(items))) == (1, 20)
    assert shown in done.out
