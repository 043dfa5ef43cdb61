"""Each kind of result reaches the leaderboard with the figures that its command gave."""

import random
import re

import llmdrift
from llmdrift.detectors.data import families, importing
from llmdrift.reports.leaderboard.detectors import current_results, measured_detectors
from support.chat_server import ChatServer
from support.samples import quiz, right_on, store_run, study_of
from support.sites import Shown, index_of, store_detection, text_of


def rows(count):
    return [
        {"prompt": f"Is {i} a number?", "reference": "yes", "vital": "yes" * (i % 100 == 7)}
        for i in range(count)
    ]


def agrees(prompt):
    return "Yes"


def echoes(prompt):
    return "Yes"


def wavers(prompt):
    return "Yes" if int(prompt.split()[1]) % 2 else "No"


def long_ago(reply):
    return 1900 + 100 * (reply == "Yes")


def lengths(texts):
    return list(map(len, texts))


def name_of(shown, function):
    return next(r.model for r in shown.results if r.model.endswith(function.__name__))


def test_a_new_system_prompt_has_its_own_column_and_its_comparison(tmp_path):
    with ChatServer(lambda body: "No" if "PRIVATE" in str(body) else "Yes") as server:
        llmdrift.compare(server.spec("m"), server.spec("m"), rows(20), candidate_system="PRIVATE")
    [board] = Shown().boards
    before, after = board.rows[0].cells
    assert (before.text, after.text) == ("100.0%", "0.0%")
    assert after.links[0].against.endswith("under other settings")
    index_of(tmp_path)
    assert "PRIVATE" not in text_of(tmp_path)


def test_a_measure_keeps_its_scale():
    for model in (agrees, wavers):
        llmdrift.run(model, rows(40), metric=long_ago, family="bot")
    shown = Shown()
    cell = shown.cell(name_of(shown, wavers))
    assert (cell.text, cell.rate, cell.links[0].tag.change) == ("1,950", None, "-50.0")
    [chart] = shown.charts
    assert not any("%" in chart.tick_text(tick) for tick in chart.value_axis.ticks)


def test_a_check_is_shown_and_named_where_it_decides():
    study = quiz(checks={"short": {"max_words": 3}})
    store_run("openai:m-v1", study, "Yes")
    store_run("openai:m-v2", study, "Yes, and more than that.")
    shown = Shown()
    cell = shown.cell("openai:m-v2")
    assert [sort.name for sort in shown.boards[0].columns[0].sorts] == ["accuracy", "short"]
    assert (cell.values, cell.lines) == ([1.0, 0.0], ["short 0.0%"])
    assert shown.tags("openai:m-v2") == ["short -100.0 regressed"]
    assert cell.links[0].tag.findings == ["short regressed: 100.0% → 0.0%"]


def test_free_text_shows_how_it_changed_without_quoting_it(tmp_path):
    study = study_of([{"prompt": f"Write {i}"} for i in range(60)], reference=None)
    words = lambda i: " ".join(random.Random(i).choices(["red", "fox", "ran", "far"], k=12))  # noqa: E731
    store_run("openai:m-v1", study, lambda i, _: words(i))
    store_run("openai:m-v2", study, lambda i, _: f"Zanzibar says hello! {words(i)}")
    shown = Shown()
    cell = shown.cell("openai:m-v2")
    assert (cell.text, cell.unit, shown.tags("openai:m-v2")) == ("15.0", "words", ["text changed"])
    assert re.fullmatch(r"told apart on (9\d|100)% of 60 items", cell.links[0].tag.findings[0])
    assert "answer rate" not in index_of(tmp_path)
    assert "zanzibar" not in text_of(tmp_path).lower()


def test_a_judges_stored_verdicts_score_a_run_and_it_is_not_asked_again():
    def grade(body):
        return "CORRECT" if "Yes" in str(body["messages"]) else "INCORRECT"

    with ChatServer(grade) as server:
        for model, judge in ((agrees, "kind"), (wavers, "kind"), (echoes, "stern")):
            llmdrift.run(model, rows(20), reader="judge", judge=server.spec(judge))
        asked, shown = len(server.calls), Shown()
        assert len(server.calls) == asked
    assert shown.cell(name_of(shown, wavers)).text == "50.0%"
    judges = [re.search("judged by (.*) ", c.settings)[1] for c in shown.boards[0].columns]
    assert judges == ["openai:kind", "openai:stern"]


def test_a_preference_shows_the_win_rate_and_not_the_answer_rate():
    def prefer(body):
        return "A" if re.search(r"(?s)\bYes\b.*\bNo\b", body["messages"][0]["content"]) else "B"

    prompts = [{"prompt": each["prompt"]} for each in rows(40)]
    with ChatServer(prefer) as server:
        judged = {"metric": "preference", "judge": server.spec("judge")}
        [found] = llmdrift.compare(agrees, wavers, prompts, **judged).studies
        asked, shown = len(server.calls), Shown()
        assert len(server.calls) == asked
    assert found.difference.candidate == 0.25
    assert shown.cell(name_of(shown, agrees)).text == "baseline"
    assert shown.cell(name_of(shown, wavers)).text == "25.0%"


def test_an_import_that_may_not_call_its_scorer_says_so():
    study = quiz(reader="withheld:py:theirs:read")
    store_run("py:a:f", study, "Yes", options={"baseline_file": True})
    assert "an imported run may not call" in Shown().omissions[0]


def test_the_users_columns_come_first_and_fit_a_screen():
    for number in range(8):
        store_run("py:a:f", quiz(name=f"quiz{number}"), right_on(number))
    first, second = Shown().boards
    assert [column.topic for column in first.columns] == [f"quiz{n}" for n in range(7, 1, -1)]
    assert second.title == "Your runs: quiz1, quiz0"


def detector_parts():
    return measured_detectors(current_results())


def test_a_removed_family_leaves_the_site():
    families.declare_family("mine", ["gpt-4o-2024-05-13", "gpt-4o-2024-08-06"])
    store_detection("hf:small", 50, {"likelihood": (0.9, 0.8, -10.0)}, family="mine")
    assert [column.topic for column in detector_parts()[0][0].columns] == ["mine"]
    families.remove_family("mine")
    assert detector_parts() == ([], [])


def test_a_removed_version_leaves_the_site(cli, tmp_path):
    lines = (f"{v},human text {i},machine {v} {i}" for v in ("a", "b", "c") for i in range(4))
    (tmp_path / "texts.csv").write_text("\n".join(["version,human,machine", *lines]))
    importing.import_texts(str(tmp_path / "texts.csv"), "mine", None, None, None, None)
    assert cli("detect", "--family", "mine", "--detector", f"py:{__name__}:lengths").status == 0
    assert detector_parts()[0]
    families.remove_version("c")
    assert detector_parts() == ([], [])


def test_two_selections_of_versions_have_two_headings():
    for later in (1, 2):
        store_detection("hf:small", 50, {"rank": (0.9, 0.8, -10.0)}, "gpt-4o", later)
    [board], charts = detector_parts()
    assert len({column.settings for column in board.columns}) == 2
    assert len({chart.settings for chart in charts}) == 2
