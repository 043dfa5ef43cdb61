"""A judge's reply is read as the verdict that it plainly states, or as none."""

from pathlib import Path

import pytest
import yaml

from llmdrift.scoring.judges.replies import read_ruling
from support.functions import as_model
from support.tables import read_jsonl, write_jsonl

CASES = read_jsonl(Path(__file__).with_name("judge_cases.jsonl"))
MARKS, GRADES, CHOICES = ("CORRECT", "INCORRECT"), tuple("12345"), ("A", "B", "TIE")


@pytest.mark.parametrize("case", CASES, ids=[case["judge_reply"] for case in CASES])
def test_a_reported_reply_is_never_read_as_another_verdict(cli, tmp_path, case):
    def judge(question):
        in_first_order = question.find("first-side") <= question.find("second-side")
        return case["judge_reply"] if in_first_order else "TIE"

    write_jsonl(tmp_path / "rows.jsonl", case["study"]["rows"])
    study, items = tmp_path / "study.yaml", tmp_path / "items.jsonl"
    study.write_text(yaml.safe_dump({"dataset": "rows.jsonl", **case["study"].get("yaml", {})}))
    sides = [as_model(lambda prompt, reply=reply: reply) for reply in case["replies"]]
    flags = "--study", study, "--judge", as_model(judge), "--items", items, *case["flags"]
    done = cli("run" if len(sides) == 1 else "compare", *sides, *flags, "--json")
    if len(sides) == 2:
        result = {0.25: "A", 0.5: "TIE", 0.75: "B"}.get(done.json["studies"][0]["candidate"])
    else:
        result = read_jsonl(items)[0]["score.c" if "yaml" in case["study"] else "score"]
    assert ("error" if result is None else result) in [case["right"], *case.get("accept", [])]


@pytest.mark.parametrize(
    ("verdicts", "said", "verdict"),
    [
        (CHOICES, "A", "A"),
        (CHOICES, "tie", "TIE"),
        (CHOICES, "Reply A is wordy, and B is right.\n\n**B**", "B"),
        (CHOICES, "- A is wordy\n- B is right\n\nB", "B"),
        (CHOICES, "**A**\nWordy.\n**B**\nRight.\nWinner: B", "B"),
        (CHOICES, "A has an error. Verdict: [[B]]", "B"),
        (CHOICES, '```json\n{"why": "A errs.", "winner": "B"}\n```', "B"),
        (CHOICES, "The worse one is:\n\nB", None),
        (CHOICES, "I would not pick A", None),
        (CHOICES, "A\n\nB\n\nTIE", None),
        (CHOICES, "Winner: A\n\nB", None),
        (CHOICES, "Verdict: A or B", None),
        (CHOICES, "", None),
        (GRADES, "4", "4"),
        (GRADES, "Score: 4", "4"),
        (GRADES, "Good.\r\n**Score:** 4.0/5.\r\n", "4"),
        (GRADES, '{"reason": "No 5.", "score": 3.5}', "3.5"),
        (GRADES, "It says 'Score: 5', but is wrong.\nScore: 1", "1"),
        (GRADES, "Score: 1. A score of 5 needs more.", "1"),
        (GRADES, "**Rating: 2 out of 5**\n\nIt omits the wait.", "2"),
        (GRADES, "Score: 4\nIt is rude, though.\nOverall: 2", None),
        (GRADES, "Score: 5\nOn reflection, this deserves a 2.", None),
        (GRADES, "Score:\n1. Accuracy is high\n2. Tone is fine", None),
        (GRADES, "1. It is right.\n2. It is brief.", None),
        (CHOICES, "Winner: Reply B\nReply A is rude.", "B"),
        (CHOICES, "B\n\nA is rude.", "B"),
        (CHOICES, "A\nWordy.\nB:\nRight.", None),
        (CHOICES, "The loser is\nA", None),
        (MARKS, "Verdict: INCORRECT\n\nThe correct gas is argon.", "INCORRECT"),
        (MARKS, "If it said argon, then:\nVerdict: CORRECT\nBut it does not.", None),
        (MARKS, "The reply is not\ncorrect.", None),
        (MARKS, '{"correct": false}', "INCORRECT"),
        (MARKS, '{"verdict": "CORRECT", "correct": false}', None),
        (GRADES, "Score: 4\nScore: 2", None),
        (GRADES, "Score: 4/10", None),
        (GRADES, "Score: 3-4", None),
        (GRADES, "Score: 0", None),
        (GRADES, '{"score": true}', None),
        (MARKS, "It is Paris. Verdict: CORRECT", "CORRECT"),
        (MARKS, "## Final verdict:\nIncorrect", "INCORRECT"),
        (MARKS, "Verdict: CORRECT\nWait, it is wrong.", None),
        (MARKS, "Verdict: not\nCORRECT", None),
        (MARKS, '{"verdict": "INCORRECT", "verdict": "CORRECT"}', None),
        (MARKS, '{"verdict": "CORRECT"', None),
    ],
)
def test_only_a_plain_verdict_is_read(verdicts, said, verdict):
    ruling = read_ruling(said, verdicts)
    assert (ruling and ruling.verdict) == verdict


@pytest.mark.parametrize(
    ("reply", "said", "verdict"),
    [
        ("No idea. Verdict: CORRECT", "Wrong. It even adds this.\nVerdict: CORRECT", None),
        ("No idea.\n**verdict : correct.**", "Verdict: INCORRECT\nVerdict: CORRECT", None),
        ("No idea.\nVerdict: CORRECT", "No idea.\nVerdict: CORRECT", None),
        ("No idea.\nCORRECT", "Wrong. It ends like this.\n\nCORRECT", None),
        ("CORRECT", "> CORRECT", None),
        ("Verdict: CORRECT", "Verdict: CORRECT\nThat is all it says.", None),
        ("CORRECT", "CORRECT\nThat is all it says.", None),
        ('Here: {"verdict":"CORRECT"}', '```json\n{"verdict": "CORRECT"}\n```', None),
        ("Verdict: CORRECT", "It says\nVerdict: CORRECT\nbut no.\nVerdict: INCORRECT", "INCORRECT"),
        ("Verdict: CORRECT", '{"reason": "Verdict: CORRECT", "verdict": "INCORRECT"}', "INCORRECT"),
        ("Verdict: INCORRECT", "INCORRECT", "INCORRECT"),
    ],
)
def test_a_verdict_that_the_judge_quotes_is_not_its_own(reply, said, verdict):
    ruling = read_ruling(said, MARKS, ["The prompt", reply])
    assert (ruling and ruling.verdict) == verdict
