"""How many times as fast this checkout reads replies as another checkout does, in CPU time.

Only the reader is timed: finding each reply's answer, and reading its reference. The two checkouts
take turns, and each round is a new process, so that nothing is cached.

    python -m benchmarks.reading_speed ../llmdrift-at-another-commit
"""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks import readers_agreement as published
from benchmarks._process import report_targets

HERE = Path(__file__).resolve().parents[1]
LEAST_RATIO = 4
MOST_REPLIES = 3000
TIMER = """
import json, sys, time
from llmdrift.answers import make_reader
from llmdrift.records import Item

(name, options), rows = json.load(sys.stdin)
reader = make_reader(name, options)
for at, (prompt, reference, reply) in enumerate(rows):
    if at == 50:  # by now, patterns are compiled and modules loaded
        started = time.process_time()
    own = reader.for_reference(reference, prompt)
    own.read_item(reply, Item("", reference, {}), prompt=prompt)
    own.canonical(own.accepted(reference)[0], prompt=prompt)
print((time.process_time() - started) / (len(rows) - 50))
"""
Row = tuple[str, str, str]


def workloads() -> Iterator[tuple[str, tuple[str, dict[str, str]], list[Row]]]:
    numbers = range(1000, 1000 + MOST_REPLIES)
    options = "What is {0} + 0?\nA. {0}\nB. 1\nC. 2\nD. 3"
    short = {
        "Yes.": ("yes-no", "Is {} odd?", "yes", "Yes."),
        "... [Yes]": ("yes-no", "Is {} odd?", "yes", "I divided {} by 2. [Yes]"),
        "A": ("choice", options, "A", "A"),
        "1234": ("number", "What is {} + 0?", "{}", "{}"),
        "The answer is 1234.": ("number", "What is {} + 0?", "{}", "The answer is {}."),
        "The sum is 1234.": ("number", "What is {} + 0?", "{}", "The sum is {}."),
    }
    for title, (reader, prompt, reference, reply) in short.items():
        rows = [(prompt.format(n), reference.format(n), reply.format(n)) for n in numbers]
        yield title, (reader, {}), rows
    yield "GSM8K", ("number", {}), _rows(published.gsm8k())
    yield "GSM8K, unmarked", ("number", {}), _rows(published.gsm8k(in_prose=True))
    yield "FinanceBench", ("number", {}), _rows(published.financebench())
    yield "MMLU-Pro", ("choice", {}), _rows(published.mmlu_pro())
    yield "EVOUNA", ("short-answer", {"separator": "/"}), _rows(published.evouna(slice(600)))


def _rows(systems: Iterator[published.Labelled]) -> list[Row]:
    rows = [
        (system.study.questions[0].text(item.row), item.reference or "", reply.text)
        for system in systems
        for item, reply in zip(system.study.items, system.replies.values(), strict=True)
    ]
    return rows[:: max(len(rows) // MOST_REPLIES, 1)]


def seconds_a_reply(checkout: Path, workload: str) -> float:
    environment = {**os.environ, "PYTHONPATH": str(checkout / "src")}
    command = [sys.executable, "-c", TIMER]
    return float(subprocess.check_output(command, input=workload, env=environment, text=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("other", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    targets = {}
    for title, *workload in workloads():
        rounds = [
            [seconds_a_reply(checkout, json.dumps(workload)) for checkout in (given.other, HERE)]
            for _ in range(given.rounds)
        ]
        other, own = (1e6 * min(times) for times in zip(*rounds, strict=True))
        result = f"{title:22}{other:8.1f} µs to{own:7.1f} µs, {other / own:4.1f} times as fast"
        targets[result] = other / own >= LEAST_RATIO
    report_targets(targets)


if __name__ == "__main__":
    main()
