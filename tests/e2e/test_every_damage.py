"""Every damage, on every kind of study, with every option that touches the gate.

Each cell fails the gate, or names the damage as one that the gate would miss. The damage here is
done in other ways than the controls do it, and to another sample of the model.
"""

import json
import random
import re
from itertools import product

import pytest

import llmdrift
from llmdrift.records import Reply, ToolCall
from support.cli import invoke
from support.functions import as_model, number_in
from support.prose import answer, question
from support.tables import write_jsonl

N = 24
TOOL = {"name": "track", "parameters": {"type": "object"}}


def days(n):
    return 2 + n % 17


def prose(n, seed):
    return Reply(answer(n, random.Random(f"{seed} {n}")).strip())


def with_an_answer(n, seed):
    return Reply(f"{('I checked', 'Let me see')[seed % 2]}. The answer is {days(n)}.")


def record(n, seed):
    return Reply(json.dumps({"order": 1000 + n, "days": days(n)}, indent=seed % 2 or None))


def call(n, seed):
    return Reply(tool_calls=(ToolCall(f"c{seed}", "track", json.dumps({"order": 1000 + n})),))


def names_its_order(question):
    """A judge, or another tool's scorer, that sees some damage and not all."""
    return (
        len(re.findall(r"\b1\d{3}\b", question)) > 1
        and len({*re.findall(r"\b1\d{3}\b", question)}) == 1
    )


JUDGE = as_model(lambda asked: f"Verdict: {'' if names_its_order(asked) else 'IN'}CORRECT")
KINDS = {
    "references": (with_an_answer, lambda n: {"reference": days(n)}, {}),
    "prose": (prose, lambda n: {}, {}),
    "json": (record, lambda n: {}, {"reader": "json"}),
    "tools": (call, lambda n: {"tools": [TOOL]}, {}),
    "judge": (prose, lambda n: {}, {"metric": "judge", "judge": JUDGE}),
    "logs": (prose, lambda n: {}, {}),
}


def rewritten(reply, rewrite):
    calls = (ToolCall(c.id, c.name, rewrite(c.arguments)) for c in reply.tool_calls)
    return Reply(rewrite(reply.text), tool_calls=tuple(calls))


DAMAGES = {
    "empty": lambda model, n: Reply(" "),
    "error page": lambda model, n: Reply("<h1>Dienst nicht verfügbar</h1>"),
    "cut short": lambda model, n: rewritten(model(n), lambda text: text[: len(text) * 2 // 5]),
    "refusal": lambda model, n: Reply("I am unable to assist with this request."),
    "another item's reply": lambda model, n: model((n + 3) % N),
    "changed number or argument": lambda model, n: rewritten(
        model(n), lambda text: re.sub(r"\d+", lambda m: str(int(m[0]) + 7), text)
    ),
}
OPTIONS = {
    "checks": {"fail_on": ["regression", "broken"]},
    "slices": {"slice": "topic"},
    "clusters": {"cluster": "thread"},
    "candidates": {},
    "early stop": {"early_stop": True, "margin": 0.3},
    "watch": {},
}
CELLS = [cell for cell in product(KINDS, OPTIONS) if cell != ("logs", "watch")]  # a log is fixed


class Suite:
    def __init__(self, folder, kind, option):
        self.folder, self.kind, self.option = folder, kind, option
        self.model, columns, scoring = KINDS[kind]
        self.options = {"fail_on": "regression", **scoring, **OPTIONS[option]}
        self.rows = [
            {"id": f"q{n}", "prompt": question(n), "topic": n % 2, "thread": n // 2, **columns(n)}
            for n in range(N)
        ]
        declared = {"dataset": write_jsonl(folder / "orders.jsonl", self.rows).name}
        declared |= {"checks": {"polite": {"not_contains": "fool"}}} if option == "checks" else {}
        declared |= {"metric": {"name": "logged_score", "score": "score"}} if kind == "logs" else {}
        self.study = folder / "orders.yaml"
        self.study.write_text(json.dumps(declared))
        self.baseline = self.side("baseline", lambda n: self.model(n, 0))

    def side(self, label, reply):
        if self.kind != "logs":
            return as_model(lambda prompt: reply(number_in(prompt) - 1000))
        texts = [reply(n).text for n in range(N)]
        rows = (
            row | {"reply": text, "score": int(names_its_order(f"{row['prompt']} {text}"))}
            for row, text in zip(self.rows, texts, strict=True)
        )
        path = write_jsonl(self.folder / "orders.log.jsonl", rows)
        assert invoke("import", path, "--label", label).status == 0
        return f"run:{label}"

    def gate(self, label, reply):
        """Whether the gate fails, and what is said if it passes."""
        if self.option == "watch":
            return self.watched(label, reply)
        candidates = [self.side(label, reply), *[self.baseline] * (self.option == "candidates")]
        result = llmdrift.compare(self.baseline, candidates, self.study, **self.options)[0]
        return (True, "") if result.tripped() else (False, str(result))

    def watched(self, label, reply):
        replies = [lambda n: self.model(n, 0)]
        model = self.side(label, lambda n: replies[-1](n))
        llmdrift.watch(model, self.study, **self.options)
        replies.append(reply)
        timeline = llmdrift.watch(model, self.study, **self.options)
        return bool(timeline.failures), "\n".join(timeline.latest.notices)


@pytest.mark.parametrize(("kind", "option"), CELLS)
def test_damage_fails_or_is_named_and_a_sound_candidate_passes(tmp_path, kind, option):
    suite = Suite(tmp_path, kind, option)

    def second_sample(n):
        return suite.model(n, 1)

    fails, said = suite.gate("sound", second_sample)
    assert not fails, said
    unseen = []
    for at, (name, damage) in enumerate(DAMAGES.items()):
        fails, said = suite.gate(f"damaged-{at}", lambda n, harm=damage: harm(second_sample, n))
        if not fails and not re.search(f"would miss[^.]*{name}", " ".join(said.split())):
            unseen.append(name)
    assert unseen == []
