"""The forms of the text test that are looked at again and again."""

import hashlib
import json
import random

import numpy as np

from llmdrift.text.sequential import SequentialTest
from llmdrift.text.sketch import FORMAT, MOST_ITEMS, Sketch, compare_sketches
from support.prose import broken, copied, sampled


def fed(cases, step=10):
    test = SequentialTest()
    for start in range(0, len(cases), step):
        test.add(cases[start : start + step])
    return test


def sketches(cases):
    return (
        Sketch.of({case.id: (case.prompt, case.baseline[0]) for case in cases}),
        Sketch.of({case.id: (case.prompt, case.candidate[0]) for case in cases}),
    )


def test_a_clear_change_stops_soon():
    assert fed(broken(sampled(30), 30, "Sure! {}".format)).p_value < 1e-3


def test_looking_often_raises_no_more_false_alarms():
    assert np.mean([fed(sampled(40, seed=seed)).p_value <= 0.2 for seed in range(30)]) <= 0.2


def test_only_enough_unbroken_replies_are_within_the_margin():
    assert fed(copied(300), 50).within_margin(0.05)
    assert not fed(copied(50), 50).within_margin(0.05)
    cases = broken(copied(300), 12, lambda reply: reply.replace("days", "weeks"))
    assert not fed(random.Random(0).sample(cases, 300), 50).within_margin(0.05)


def test_a_cluster_is_one_bet():
    test = SequentialTest()
    test.add(broken(sampled(60), 60, "Sure! {}".format), [n % 3 for n in range(60)])
    assert test.p_value > 0.2


def test_a_stored_sketch_finds_a_change_at_a_tiny_alpha_and_quotes_nothing():
    before, now = sketches(broken(sampled(80), 60, "## Secret\n{}".format))
    stored = before.dumps()
    assert "order" not in stored
    found = compare_sketches(Sketch.loads(stored), now, 1e-7)
    assert found.p_value < 1e-7
    assert found.size > 0.5
    assert found.summary.endswith("Markdown headings: 0% → 75%.")
    assert compare_sketches(Sketch.loads(stored), before, 0.05)[:3] == (1, 80, 0)


def test_a_look_sees_replies_dealt_to_the_wrong_prompts():
    cases = sampled(60)
    dealt = [case._replace(candidate=cases[at - 1].candidate) for at, case in enumerate(cases)]
    assert compare_sketches(*sketches(dealt), 1e-4).p_value < 1e-4


def test_false_alarms_of_a_look():
    found = [compare_sketches(*sketches(sampled(24, seed=seed)), 0.2) for seed in range(60)]
    assert np.mean([each.p_value <= 0.2 for each in found]) <= 0.25


def test_looks_are_joined_on_the_items_that_both_have():
    cases = copied(2 * MOST_ITEMS)
    whole, (most, _), none = sketches(cases)[0], sketches(cases[50:]), Sketch.of({})
    found = compare_sketches(whole, most, 0.05)
    assert MOST_ITEMS - 50 <= found.n < MOST_ITEMS
    assert found.p_value == 1
    assert compare_sketches(Sketch.loads(none.dumps()), whole, 0.05).n == 0


def test_a_change_in_any_view_needs_a_new_format():
    reply = "## Plan\n\n1. **Rest**: it’s 30 days, 好的! \n- Sorry, see https://a.org."
    sketch = Sketch.of({"a": ("What is the plan?", reply)})
    values = json.dumps([table.astype(float).round(2).tolist() for table in sketch.tables])
    digest = hashlib.sha256(f"{values}{sketch.traits}".encode()).hexdigest()[:12]
    assert (FORMAT, digest) == (1, "58733c996989")
    assert Sketch.loads(json.dumps({"format": FORMAT + 1})) is None
