import numpy as np
import pytest

from llmdrift.decision import Measure
from llmdrift.stats.column import Column
from llmdrift.stats.prediction_powered import PredictionPoweredTest, labels_to_settle
from llmdrift.stats.tests import Design, PairedTest

RATE, GRADE = Measure("accuracy"), Measure("grade", unit="", bounds=(1, 5))


def corrected(scorer, people, labelled, measure=RATE, clusters=None):
    """`scorer` and `people` hold a row for each side."""
    hidden = np.full(np.shape(people), np.nan)
    hidden[:, labelled] = np.array(people)[:, labelled]
    before, after, *labels = (Column.of(measure, "score", row) for row in (*scorer, *hidden))
    return PredictionPoweredTest(before, after, Design(clusters=clusters), tuple(labels))


def grades(seed, noise):
    rng = np.random.default_rng(seed)
    people = rng.integers(1, 6, (2, 100))
    return np.clip(people + rng.integers(-noise, noise + 1, (2, 100)), 1, 5), people


@pytest.mark.parametrize(
    ("noise", "expected"), [(0, 0.1789881593), (1, 0.2061719397), (3, 0.0748272744)]
)
def test_the_estimate_is_that_of_ppi_python(noise, expected):
    """The values are from its `ppi_mean_pointestimate`, in version 0.2.3."""
    estimate = corrected(*grades(0, noise), range(30), GRADE).estimate()
    assert estimate.delta == pytest.approx(expected, abs=1e-9)
    assert estimate.candidate - estimate.baseline == pytest.approx(estimate.delta)


@pytest.mark.parametrize("measure", [RATE, GRADE])
def test_labels_on_every_item_give_their_own_paired_test(measure):
    scorer, people = (side % 2 if measure is RATE else side for side in grades(1, 1))
    own = PairedTest(*(Column.of(measure, "score", row) for row in people), Design())
    assert corrected(scorer, people, range(100), measure).estimate() == own.estimate()


SCORERS = {
    "perfect": lambda people, rng: people,
    "noisy": lambda people, rng: people ^ (rng.random(people.shape) < 0.15),
    "backwards": lambda people, rng: ~people,
    "kind to the candidate": lambda people, rng: people | [[False], [True]],
}


@pytest.mark.parametrize("scorer", SCORERS)
@pytest.mark.parametrize(("count", "fall"), [(5, 0), (30, 0), (30, 0.06), (30, 0.85)])
def test_the_interval_holds_the_truth_whatever_the_scorer(scorer, count, fall):
    rng, held = np.random.default_rng(0), 0
    for _ in range(200):
        people = rng.random((2, 150)) < [[0.9], [0.9 - fall]]
        low, high = corrected(SCORERS[scorer](people, rng), people, range(count)).estimate().ci
        held += low <= -fall <= high
    assert held >= 184


def test_a_good_scorer_narrows_the_interval():
    test = corrected(*grades(2, 0), range(30), GRADE)
    assert np.ptp(test.estimate().ci) < 0.7 * np.ptp(test.labels.estimate().ci)


@pytest.mark.parametrize("count", [1, 5, 30])
def test_equal_labels_leave_doubt(count):
    same = np.ones((2, 500))
    low, high = corrected(same, same, range(count)).estimate().ci
    assert low < -min(1, 2.5 / count) + 1e-9 and high == -low


def test_five_labels_show_no_direction_and_seven_do():
    people = [np.ones(100), np.zeros(100)]
    five, seven = (corrected(people, people, range(count)).estimate() for count in (5, 7))
    assert five.p_value > 0.05 and five.ci[1] >= 0
    assert seven.p_value <= 0.05 and seven.ci[1] < 0


def test_copies_of_one_item_count_once():
    scorer, people = (np.repeat(side[:, :20], 10, axis=1) for side in grades(3, 3))
    clustered, alone = (
        corrected(scorer, people, range(100), GRADE, clusters).estimate()
        for clusters in (np.arange(200) // 10, None)
    )
    assert np.ptp(clustered.ci) > 2.5 * np.ptp(alone.ci)


def test_the_corrected_scores_stay_on_the_scale():
    people = np.ones((2, 100))
    people[0, :3] = people[1, 3] = 0
    scorer = people.copy()
    scorer[1, 3:10] = 0
    estimate = corrected(scorer, people, range(10)).estimate()
    assert 0 <= estimate.baseline <= 1 and 0 <= estimate.candidate <= 1


def test_the_corrected_difference_stays_on_the_scale():
    people, scorer = (
        np.array([np.ones(100), np.zeros(100)]),
        np.array([np.ones(100), np.zeros(100)]),
    )
    people[1, 0] = scorer[1, :3] = 1
    estimate = corrected(scorer, people, range(10)).estimate()
    assert (estimate.delta, estimate.baseline, estimate.candidate) == (-1, 1, 0)


def test_picking_by_the_scores_shows_and_drawing_does_not():
    rng = np.random.default_rng(0)
    scorer = rng.random((2, 300)) < 0.9
    moves = np.diff(scorer.astype(int), axis=0)[0]
    for picked in (moves < 0, moves != 0, ~scorer[1]):
        assert corrected(scorer, scorer, np.flatnonzero(picked)[:12]).looks_hand_picked()
    scorer = rng.random((2, 300))
    draws = (rng.choice(300, 30, replace=False) for _ in range(300))
    assert sum(corrected(scorer, scorer, drawn).looks_hand_picked() for drawn in draws) <= 2


def test_a_smaller_change_needs_more_labels():
    def needed(*moves):
        return labels_to_settle(np.array(moves), span=1, margin=0.03, alpha=0.05, most=1000)

    assert 7 == needed(1, 1) < needed(1, 1, 1, -1) < needed(1, 1, 1, -1, -1)
    assert needed(0, 0) > 90
    assert needed(1, -1) is None
