"""`import` of a plain table: the scale of its scores, its ids and its repeats."""

from statistics import fmean

import pytest

from support.tables import write_jsonl


def scored_table(path, scores, column="score"):
    rows = [{"prompt": f"{n}?", "reply": "Fine.", column: s} for n, s in enumerate(scores)]
    return write_jsonl(path, rows)


@pytest.mark.parametrize(
    ("old", "new", "flags", "verdict"),
    [
        ([4, 5, 3, 5], [2, 4, 1, 3], [], "regressed"),
        ([4, 5, 3, 5], [4, 5, 3, 5], ["--scale", "1:5"], "equivalent"),
        ([0.002, 0.003], [0.006, 0.008], ["--better", "lower"], "regressed"),
        ([-120, -80], [-60, -50], [], "improved"),
        ([0, 1], [3, 7], ["--better", "lower"], "regressed"),
    ],
)
def test_imported_scores_may_be_on_any_scale(cli, tmp_path, old, new, flags, verdict):
    for label, scores in (("a", old), ("b", new)):
        table = scored_table(tmp_path / "t.jsonl", scores * 60, "rating")
        cli("import", table, "--label", label, "--score", "rating", *flags)
    [study] = cli("compare", "run:a", "run:b", "--json").json["studies"]
    assert (study["baseline"], study["candidate"]) == pytest.approx((fmean(old), fmean(new)))
    assert (study["measure"], study["verdict"]) == ("rating", verdict)


@pytest.mark.parametrize(("scale", "cause"), [("1:4", "runs from 1 to 5"), ("5:1", "lowest")])
def test_a_scale_must_hold_the_scores(cli, tmp_path, scale, cause):
    done = cli("import", scored_table(tmp_path / "t.jsonl", [1, 5]), "--scale", scale)
    assert (done.status, cause in done.err) == (2, True)


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        ("question,answer,output\nCafé?,yes,Yes\nTea?,no,Yes\n", ["--encoding", "cp1252"]),
        (
            '{"input": "A?", "gold": "yes", "label": "x", "got": {"text": "Yes"}}\n'
            '{"input": "B?", "gold": "no", "label": "x", "got": {"text": "Yes"}}\n',
            ["--reply-column", "got.text"],
        ),
        ("id,reply,right\n1,Yes,yes\n2,Yes,no\n", ["--reference-column", "right"]),
    ],
)
def test_tables_as_published(items, tmp_path, content, flags):
    (tmp_path / "table.txt").write_bytes(content.encode("cp1252"))
    rows = items(tmp_path / "table.txt", *flags)
    assert [(row["reply"], row["score"]) for row in rows] == [("Yes", 1), ("Yes", 0)]


def test_repeats_that_list_a_repeated_id_in_another_order_keep_their_prompts(items, tmp_path):
    asked = [(0, "A"), (0, "B"), (0, "C"), (1, "C"), (1, "A"), (2, "B"), (2, "D"), (2, "A")]
    rows = [{"id": "x", "repeat": repeat, "prompt": text, "reply": text} for repeat, text in asked]
    answered = [row for row in items(write_jsonl(tmp_path / "t.jsonl", rows)) if row["reply"]]
    assert len(answered) == len(asked)
    assert all(row["reply"] == row["prompt"] for row in answered if row["reply"] != "D")


@pytest.mark.parametrize(
    ("column", "values", "is_id"),
    [("task_id", "ab", True), ("task_id", "aa", False), ("uid", "ab", False)],
)
def test_a_usual_id_column_counts_beside_the_prompt(items, tmp_path, column, values, is_id):
    rows = [{column: key, "prompt": f"Task {n}", "reply": "ok"} for n, key in enumerate(values)]
    assert (items(write_jsonl(tmp_path / "t.jsonl", rows))[0]["id"] == "a") == is_id


@pytest.mark.parametrize(("score", "status"), [("1,200", 2), ("1,25", 0), ("0,125", 0)])
def test_a_score_whose_comma_may_mark_thousands_is_refused(cli, tmp_path, score, status):
    (tmp_path / "t.csv").write_text(f"id;reply;score\n1;a;950\n2;b;{score}\n")
    done = cli("import", tmp_path / "t.csv")
    assert (done.status, "thousands or decimals" in done.err) == (status, bool(status))
