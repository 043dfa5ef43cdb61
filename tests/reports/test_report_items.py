"""What an item's card shows, in a real browser."""

import json
import random
from dataclasses import replace

from playwright.sync_api import expect

from llmdrift.document import Limits, document
from llmdrift.records import Reply, ToolCall
from llmdrift.reports.html import draw_page
from llmdrift.scoring import Measure
from llmdrift.scoring.pairs import Pair
from llmdrift.scoring.summary import Summary, TokenTrace, TracedToken
from support.samples import compared, study_of

FILLER = "".join(f"Clause {n} of the terms applies.\n" for n in range(60))
IN_ITS_BOX = """node => {
    const [own, box] = [node, node.closest(".text")].map((each) => each.getBoundingClientRect());
    return own.top >= box.top && own.bottom <= box.bottom;
}"""
IS_WHOLE = "box => box.scrollHeight <= box.clientHeight"


def terms(days):
    return f"{FILLER}Return it within {days} days.\n{FILLER}"


def open_ended(*prompts):
    return study_of([{"prompt": each} for each in prompts], reference=None)


def test_the_changed_word_of_a_long_reply_is_marked_and_in_view(show, page):
    page.set_viewport_size({"width": 360, "height": 700})
    show((open_ended("Terms?"), terms(30), terms(14)))
    for tag, word in (("del", "30"), ("ins", "14")):
        expect(page.locator(tag)).to_have_text([word])
        assert page.locator(tag).evaluate(IN_ITS_BOX)
    expect(page.locator(".prompt .more")).to_be_hidden()
    page.locator(".candidate").get_by_role("button", name="There is more").click()
    assert page.locator(".candidate .text").evaluate(IS_WHOLE)
    assert not page.locator(".baseline .text").evaluate(IS_WHOLE)
    page.emulate_media(media="print")
    assert page.locator(".baseline .text").evaluate(IS_WHOLE)


def test_a_reply_that_is_cut_keeps_its_change(page, tmp_path):
    comparison = compared((open_ended("Terms?"), terms(30), terms(7)))
    path = tmp_path / "cut.html"
    path.write_text(draw_page(document(comparison, "team", Limits(characters=1000))), "utf-8")
    page.goto(path.as_uri())
    expect(page.locator("ins").first).to_have_text("7")
    expect(page.locator(".candidate .cut")).to_have_count(2)


def test_the_word_diff_is_a_shortest_edit(show):
    page, rng = show((open_ended("a"), "b", "c")), random.Random(0)
    pairs = [[" ".join(rng.choices("abc", k=rng.randint(8, 16))) for _ in "12"] for _ in range(200)]
    found = page.evaluate("pairs => pairs.map((pair) => wordDiff(...pair))", pairs)
    assert sum(each is not None for each in found) > 150
    for pair, ranges in zip(pairs, found, strict=True):
        if ranges:
            first, second = map(unmarked, pair, ranges)
            assert first == second
            assert len(first) == longest_in_common(*(text.split() for text in pair))
    assert page.evaluate("wordDiff('退货期为三十天', '退货期为十四天')") == [[[4, 5]], [[5, 6]]]
    assert page.evaluate("wordDiff('a b 3.50', 'a b 3.55')") == [[[4, 8]], [[4, 8]]]
    assert page.evaluate("wordDiff('a b c', 'a b  c')") == [[[3, 5]], [[3, 6]]]


def unmarked(text, ranges):
    return [c for at, c in enumerate(text) if c != " " and not any(a <= at < b for a, b in ranges)]


def longest_in_common(first, second):
    row = [0] * (len(second) + 1)
    for word in first:
        above, row = row, [0]
        for at, other in enumerate(second):
            row.append(above[at] + 1 if word == other else max(above[at + 1], row[at]))
    return row[-1]


def test_a_chat_shows_every_turn_and_direction_marks_stay_in_hebrew(show):
    hebrew = "שלום \u2067עולם\u2069"
    chat = [("system", "Be brief"), ("user", hebrew), ("assistant", "a\u202bb"), ("user", "And?")]
    page = show((open_ended([{"role": r, "content": c} for r, c in chat]), "One", "Two"))
    expect(page.locator(".turn > b")).to_have_text([role for role, _ in chat])
    said = page.locator(".turn > div").all_text_contents()
    assert said == ["Be brief", hebrew, r"a\u202bb", "And?"]
    page.fill("#search", "be brief")
    expect(page.locator(".turn mark")).to_have_text("Be brief")


def test_fields_of_json_and_of_calls_are_set_side_by_side(show):
    right = {"total": 5, "unit": "EUR"}
    invoices = study_of([{"prompt": f"{n}", "reference": right} for n in range(9)], reader="json")

    def calls(city):
        return Reply(tool_calls=(ToolCall("1", "weather", json.dumps({"city": city, "days": 2})),))

    page = show(
        (invoices, json.dumps(right), '{"total": 500, "unit": "EUR", "note": null}'),
        (study_of([{"prompt": "?"}], "calls", reference=None), calls("Oslo"), calls("Bergen")),
    )
    graded, called = page.locator(".item").first, page.locator(".item").last
    cells = ["total", "5", "500", "5", "note", "absent", "null", "absent"]
    expect(graded.locator(".fields tbody :is(th, td)")).to_have_text(cells)
    expect(graded.locator(".wrong")).to_have_text(["500", "null"])
    cells = ["weather.city", '"Oslo"', '"Bergen"']
    expect(called.locator(".fields tbody :is(th, td)")).to_have_text(cells)
    expect(called.locator("ins")).to_have_text("Bergen")
    page.locator("#study-1").get_by_role("link", name="total", exact=True).click()
    expect(page.locator("#count")).to_have_text("9 of 10 items")


def test_grids_have_one_scale_and_wrong_cells_are_outlined(show):
    puzzle = {"prompt": f"Input: {[[0] * 10] * 10}", "reference": "[[1, 2], [3, 4]]"}
    study = study_of([puzzle] * 2, reader="grid", display="grid")
    page = show((study, puzzle["reference"], lambda i, _: ("[[1, 2], [3, 5]]", "[[1, 2]]")[i]))
    captions = ["2 × 2, 1 cell unlike the reference", "1 × 2, but the reference is 2 × 2"]
    expect(page.locator(".candidate figcaption")).to_have_text(captions)
    wrong = page.locator(".candidate canvas").first
    pixel = "(c, at) => [...c.getContext('2d').getImageData(at, at, 1, 1).data]"
    width = wrong.evaluate("c => c.width")
    assert wrong.evaluate(pixel, width - 2) == [255] * 4 != wrong.evaluate(pixel, 1)
    assert page.locator(".prompt canvas").first.evaluate("c => c.width") - 1 == 5 * (width - 1)


def test_tokens_that_moved_are_coloured_and_the_worst_item_is_first(show):
    comparison = compared((study_of([{"prompt": "?", "reference": "a"}] * 3), "a", "a"))
    [study] = comparison.studies
    distance = Measure("KL", "lower", "nats", None, distance=True)
    vars(study.baseline_scores)["main"] = distance
    study = study.with_score(replace(study.main, measure=distance))
    moved = zip(study.pairs, (0.1, 0.9, 0), strict=True)
    tokens = [TracedToken("It", 0, None), TracedToken(" is", 2.0, " <b>was")]
    study = replace(
        study,
        pairs=[Pair(pair.before, pair.after, 0, kl) for pair, kl in moved],
        pair_summary=Summary(traces=[TokenTrace("q1", 0, 0.9, tokens)]),
    )
    page = show(replace(comparison, studies=[study]))
    expect(page.locator(".item h3")).to_have_text(["quiz · q1", "quiz · q0"])
    expect(page.locator(".text .token.level-4 sup")).to_have_text("<b>was")
    expect(page.locator(".candidate")).to_have_count(0)
