"""How many of LeetCode's 400 recorded verdicts the judge agrees with.

python benchmarks/sandbox_agreement.py [docker|bubblewrap ...]
"""

import re
import sys
from collections import Counter
from dataclasses import dataclass

from llmdrift.answers import make_reader
from llmdrift.content import import_content
from llmdrift.execution import Judge, Problem, find_problem
from llmdrift.execution.backends import SANDBOXES


@dataclass(frozen=True)
class Submission:
    name: str
    problem: Problem
    code: str
    leetcode: str
    """What LeetCode said. The judge never gets it."""


def submissions() -> list[Submission]:
    study = import_content("datasets_scripts", "leetcode_easy").FILE
    reader, found = make_reader("code"), []
    for model, rows in study.by_model.items():
        for key, row in rows.items():
            reply = row["answer"]
            for form, code, column in (
                ("as sent", reply, "Code_Submit"),
                ("extracted", reader.read(reply).answer or "", "Clean_Code_Submit"),
            ):
                said = re.findall(r"[✔✘] ([A-Za-z ]+)", row[column])[0].lower()
                found.append(
                    Submission(f"{model} {key} {form}", find_problem(key, key), code, said)
                )
    return found


def main() -> None:
    recorded = submissions()
    for sandbox in sys.argv[1:] or SANDBOXES:
        verdicts = Judge(sandbox).run([(each.problem, each.code) for each in recorded])
        pairs = list(zip(recorded, verdicts, strict=True))
        differ = [
            (each, ours) for each, ours in pairs if ours.accepted != (each.leetcode == "accepted")
        ]
        print(f"{sandbox}: {len(pairs) - len(differ)} of {len(pairs)} agree on accepted or not")
        kinds = Counter((each.leetcode, ours.kind) for each, ours in pairs)
        for (theirs, kind), count in kinds.most_common():
            print(f"  {count:3}  LeetCode: {theirs:<24}here: {kind}")
        for each, ours in differ:
            print(f"  {each.name}: LeetCode: {each.leetcode}; here: {ours}")


if __name__ == "__main__":
    main()
