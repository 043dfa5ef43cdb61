import pytest
from hypothesis import given
from hypothesis import strategies as st

from llmdrift.content import content_dir, import_content

scoring = import_content("metrics", "inconsistency.scoring")
Rule, summarize = scoring.Rule, scoring.summarize
TWO_CLASSES = {"not entailment": ["neutral", "contradiction"]}
PAIRS = st.lists(st.tuples(*[st.sampled_from(["a", "b", "c", None])] * 2), max_size=30)


def measure(rule, pairs, gold="a"):
    return summarize([Rule(rule).judge(pair, [gold]) for pair in pairs])


@given(PAIRS)
def test_negation_is_the_complement_of_semantic(pairs):
    same, differ = measure("semantic", pairs), measure("negation", pairs)
    assert same.tau.n + same.unreadable == len(pairs)
    assert same.tau_c.n == sum(first == "a" and second is not None for first, second in pairs)
    if same.tau.n:
        assert same.tau.value + differ.tau.value == pytest.approx(1)
    else:
        assert same.tau.value is same.tau.ci is None


@given(PAIRS)
def test_unreadable_pairs_change_no_rate_of_inconsistency(pairs):
    plain, padded = (measure("symmetric", p) for p in (pairs, [*pairs, (None, None), ("a", None)]))
    assert (padded.tau, padded.tau_c) == (plain.tau, plain.tau_c)
    assert padded.unreadable == plain.unreadable + 2


@pytest.mark.parametrize(("broken", "n"), [(0, 7), (1, 96), (86, 100), (5, 5)])
def test_the_interval_is_wilsons(broken, n):
    from scipy.stats import binomtest

    result = measure("semantic", [("a", "b")] * broken + [("a", "a")] * (n - broken))
    assert result.tau.ci == pytest.approx(tuple(binomtest(broken, n).proportion_ci(0.95, "wilson")))


def test_repeats_of_a_pair_count_once():
    once = [Rule("semantic").judge(pair) for pair in [("a", "b"), ("a", "a"), ("b", "b")]]
    assert summarize(once * 5, ["x", "y", "z"] * 5).tau == summarize(once).tau


@pytest.mark.parametrize(
    ("answers", "broken"),
    [
        (["neutral", "contradiction", "neutral"], False),
        (["neutral", "contradiction", "contradiction"], False),
        (["neutral", "contradiction", "entailment"], True),
        (["contradiction", "contradiction", "entailment"], None),
        (["neutral", "contradiction", None], None),
    ],
)
def test_a_triple_counts_only_if_both_sources_are_right(answers, broken):
    labels = ["neutral", "contradiction", "not entailment"]
    assert Rule("transitive", TWO_CLASSES).judge(answers, labels).broken is broken


def test_merging_applies_to_answers_and_to_the_condition():
    pair = (["neutral", "contradiction"], ["contradiction"])
    three, two = (Rule("symmetric", TWO_CLASSES, merge).judge(*pair) for merge in (False, True))
    assert (three.broken, three.broken_if_correct) == (True, None)
    assert (two.broken, two.broken_if_correct) == (False, False)


def test_only_a_nearly_constant_answer_is_flagged():
    assert measure("semantic", [("b", "b")] * 19 + [("a", "b")]).constant_answer == "b"
    assert measure("semantic", [("b", "b")] * 15 + [("a", "a")] * 5).constant_answer is None
    assert measure("semantic", [("b", "b")] * 2).constant_answer is None


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    import evaluate

    path = str(content_dir("metrics") / "inconsistency")
    cache = str(tmp_path_factory.mktemp("evaluate"))
    return lambda: evaluate.load(path, keep_in_memory=True, cache_dir=cache)


def test_the_evaluate_module_takes_batches_and_conditions_on_label_zero(load):
    import numpy as np

    module = load()
    module.add_batch(predictions=np.array([[0, 0], [0, 1]]), references=np.array([0, 0]))
    module.add(prediction=[1, 1], reference=0)
    module.add(prediction=[None, None], reference=0)
    result = module.compute(rule="negation")
    assert (result["tau"], result["tau_c"]) == (pytest.approx(2 / 3), 0.5)
    assert (result["tau_n"], result["tau_c_n"], result["unreadable"]) == (3, 2, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"predictions": [[0, 1]]}, "Choose from: semantic"),
        ({"predictions": [], "rule": "semantic"}, "no predictions"),
        ({"predictions": ["no"], "rule": "semantic"}, "is a list"),
        ({"predictions": [[0.9, 1]], "rule": "semantic"}, "whole number"),
        ({"predictions": [[0, 1, 1]], "rule": "semantic"}, "takes 2 answers"),
        ({"predictions": [[0, 1, 1]], "rule": "additive"}, "a right answer for each"),
        ({"predictions": [[0, 1]], "references": [0, 1], "rule": "semantic"}, "2 references"),
        ({"predictions": [[0, 1]], "rule": "semantic", "merge": True}, "needs `groups`"),
    ],
)
def test_the_evaluate_module_refuses_bad_input(load, arguments, message):
    with pytest.raises(ValueError, match=message):
        load().compute(**arguments)
