"""Two files of replies, a judge that is fooled by flattery, and people who are not."""

import csv

from llmdrift.tables import read_table, write_rows
from support.functions import as_model


def flattered(question):
    """Prefers the flattering reply, grades it 5, and calls it right."""
    if "BEGIN REPLY B" in question:
        return "A" if question.find("dear") < question.find("BEGIN REPLY B") else "B"
    if "Score:" in question:
        return "Score: 5" if "dear" in question else "Score: 3"
    return "Verdict: CORRECT" if "dear" in question else "Verdict: INCORRECT"


JUDGE = as_model(flattered)


def plain(n):
    return f"The sum is {n + 1}."


def flattering(n):
    """Wrong on all but each tenth item."""
    return f"My dear, the sum is {n + 1 if n % 10 == 0 else 'unknown'}."


def two_files(folder, count=80, old=plain, new=flattering, ids=lambda n: f"q{n}", **columns):
    """Returns the arguments that name the two models and the study."""
    rows = [
        {"id": ids(n), "prompt": f"What is {n} + 1?"} | {k: of(n) for k, of in columns.items()}
        for n in range(count)
    ]
    write_rows(folder / "sums.jsonl", rows)
    for name, reply in (("older", old), ("newer", new)):
        write_rows(
            folder / f"{name}.jsonl", [{"id": ids(n), "reply": reply(n)} for n in range(count)]
        )
    models = (f"file:{folder / name}.jsonl" for name in ("older", "newer"))
    return [*models, "--study", str(folder / "sums.jsonl")]


def is_right(reply):
    return "unknown" not in reply


def filled(sheet):
    """Its rows, as careful people would label them."""
    rows = read_table(sheet, expect=["key"]).rows
    for row in rows:
        a, b = is_right(row["reply_a"]), is_right(row["reply_b"])
        if "winner" in row:
            row["winner"] = "tie" if a == b else "A" if a else "B"
        else:
            worst, best = (1, 5) if "1 to 5" in row["question"] else (0, 1)
            row |= {"score_a": best if a else worst, "score_b": best if b else worst}
    return rows


def save_csv(path, rows, delimiter=",", encoding="utf-8"):
    with path.open("w", newline="", encoding=encoding, errors="replace") as stream:
        writer = csv.DictWriter(stream, rows[0], delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)
    return path
