"""Models, judges, metrics and readers that are passed as objects."""

import gc
import time
import weakref

import pytest

import llmdrift

ROWS = [{"prompt": f"Say {n}.", "reference": "old"} for n in range(20)]
KEY = "made-up-0123456789-abcdefghij"


class Client:
    """Each instance looks the same from outside."""

    def __init__(self, word):
        self._word, self._key, self._asked = word, KEY, []

    def __call__(self, prompt):
        self._asked.append(prompt)
        return self._word


class Matches(Client):
    def __call__(self, reply) -> bool:
        return reply == self._word


def judged_by(judge):
    return llmdrift.run(Client("old"), ROWS, reader="judge", judge=judge).studies[0].score


def test_the_judge_is_not_taken_for_the_baseline():
    old, new, judge = Client("old"), Client("new"), Client("CORRECT")
    result = llmdrift.compare(old, new, ROWS, reader="judge", judge=judge)
    assert old._asked == new._asked == [row["prompt"] for row in ROWS]
    assert len(judge._asked) == 40
    assert result.baseline != result.candidate
    assert result.studies[0].difference.candidate == 1


def test_judges_that_look_alike_share_no_verdicts_and_equal_ones_do():
    assert [judged_by(Client("CORRECT")), judged_by(Client("INCORRECT"))] == [1, 0]
    again = Client("CORRECT")
    assert (judged_by(again), again._asked) == (1, [])


def test_a_judge_is_asked_again_only_once_it_is_edited():
    judge = Client("CORRECT")
    assert (judged_by(judge), judged_by(judge), len(judge._asked)) == (1, 1, 20)
    judge._word = "INCORRECT"
    assert judged_by(judge) == 0


def test_a_metric_and_a_reader_are_not_taken_for_the_model_or_each_other():
    assert llmdrift.run(Client("new"), ROWS, metric=Matches("new")).studies[0].score == 1
    assert llmdrift.run(Client("new"), ROWS, metric=Matches("old")).studies[0].score == 0
    [row, *_] = llmdrift.run(Client("new"), ROWS, reader=Client("read")).item_rows()
    assert (row["reply"], row["answer"]) == ("new", "read")


def test_a_run_is_resumed_by_passing_its_objects_again():
    with pytest.raises(llmdrift.MeasurementError):
        llmdrift.run(Client("old"), ROWS, metric=Matches("old"), max_requests=5)
    with pytest.raises(llmdrift.UsageError, match="cannot mix"):
        llmdrift.run(lambda prompt: "new", resume="latest", metric=Matches("old"))
    with pytest.raises(llmdrift.UsageError, match="Pass the function again"):
        llmdrift.run(Client("old"), resume="latest")
    same = Client("old")
    assert llmdrift.run(same, resume="latest", metric=Matches("old")).studies[0].score == 1
    assert len(same._asked) == 15


def test_a_watch_carries_on_when_private_data_changes():
    timelines = [llmdrift.watch(Client(word), ROWS) for word in ("old", "old", "new")]
    assert [timeline.latest.status for timeline in timelines] == ["baseline", "steady", "alarm"]
    assert len(llmdrift.watch(Client("new"), ROWS, label="other").looks) == 1


def test_sides_that_are_equal_are_still_two_models():
    class AllEqual(Client):
        def __eq__(self, other):
            return True

    result = llmdrift.compare(AllEqual("old"), AllEqual("new"), ROWS)
    assert (result.studies[0].difference.delta, result.baseline != result.candidate) == (-1, True)


@pytest.mark.parametrize(
    "scoring",
    [
        {"metric": Matches("old")},
        {"reader": lambda reply: reply.upper()},
        {"reader": "judge", "judge": lambda text: "INCORRECT" if "new" in text else "CORRECT"},
    ],
    ids=["metric", "reader", "judge"],
)
def test_results_of_run_bring_the_functions_that_scored_them(scoring):
    old, new = (llmdrift.run(Client(word), ROWS, **scoring) for word in ("old", "new"))
    assert llmdrift.compare(old, new).studies[0].difference.delta == -1
    by_id = llmdrift.compare(f"run:{old.id}", f"run:{new.id}", **scoring)
    assert by_id.studies[0].difference.delta == -1


def test_a_stored_runs_reader_is_not_taken_for_the_judge():
    scoring = {"reader": Client("old"), "judge": Client("ANSWERED")}
    run = llmdrift.run(Client("other"), ROWS, **scoring)
    assert llmdrift.compare(run, run).studies[0].difference.candidate == 1


def test_no_attribute_is_stored(home):
    llmdrift.compare(Client("old"), Client("new"), ROWS, judge=Client("NO"), metric=Matches("a"))
    files = [path for path in home.rglob("*") if path.is_file()]
    assert files
    assert not any(KEY.encode() in path.read_bytes() for path in files)


class AsyncClient(Client):
    async def __call__(self, prompt):
        return self._word


def is_freed(reference):
    for _ in range(100):  # the thread that called it ends a moment after the call
        gc.collect()
        if reference() is None:
            return True
        time.sleep(0.05)
    return False


@pytest.mark.parametrize("call", ["run", "compare", "watch"])
def test_no_object_outlives_the_call_and_its_result(call):
    given = {"judge": Client("ANSWERED"), "metric": Matches("old"), "reader": Client("read")}
    models = [AsyncClient("old"), Client("new")][: 1 + (call == "compare")]
    of_models, of_scoring = ([*map(weakref.ref, held)] for held in (models, given.values()))
    result = getattr(llmdrift, call)(*models, ROWS, **given)
    del models, given
    assert all(map(is_freed, of_models))
    del result  # it may still score its replies again
    assert all(map(is_freed, of_scoring))
