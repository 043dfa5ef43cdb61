"""The report in a real browser. `page` fails on a console error or an outside request."""

from playwright.sync_api import expect

from llmdrift.records import Reply
from llmdrift.reports.html import render_html
from support.browser import overflows_sideways
from support.samples import (
    FAILED,
    MARKUP,
    compared,
    flips_on,
    paraphrases,
    quiz,
    right_on,
    study_of,
)

PIXEL = "(c, [x, y]) => [...c.getContext('2d').getImageData(x * c.width, y * c.height, 1, 1).data]"


def worsened(index, role):
    if index < 3:
        return Reply("Let me think about", "length")
    return "No (a+b)" if index == 7 else "No" if index < 30 else "Yes"


def test_verdicts_plot_causes_slices_and_an_invalid_study(show):
    page = show(
        (quiz(), "Yes", worsened),
        (quiz(200, "same"), "Yes", "Yes"),
        (quiz(name="down"), "Yes", FAILED),
    )
    expect(page.locator("#verdicts .pill")).to_have_text(["regressed", "equivalent", "invalid"])
    fell, same = (
        page.locator(f"#verdicts tr.{verdict}") for verdict in ("regressed", "equivalent")
    )
    assert ends(fell, ".interval")[0] < ends(fell, "circle")[0] < ends(fell, ".interval")[1]
    assert ends(fell, ".interval")[1] < ends(fell, ".margin")[0]
    assert ends(same, ".margin")[0] < ends(same, ".rule")[0] < ends(same, ".margin")[1]
    page.locator("#verdicts").get_by_role("link", name="quiz").click()
    expect(page.locator("#study-1 .part b")).to_have_text(["-67.5", "-7.5"])
    expect(page.locator("#study-1 .differences tbody th")).to_have_text(
        ["topic = even", "topic = odd"]
    )
    expect(page.locator("#study-3")).to_contain_text("40 × HTTP 500")


def ends(row, selector):
    box = row.locator(selector).bounding_box()
    return box["x"], box["x"] + box["width"]


def test_filters_search_and_pages(show):
    page = show((quiz(), "Yes", worsened), (quiz(name="rose"), right_on(35), "Yes"))
    count, items = page.locator("#count"), page.locator(".item")
    expect(count).to_have_text("35 of 35 items")
    page.get_by_role("button", name="Next").click()
    expect(items).to_have_count(15)
    for name, value, found in (
        ("study", "rose", 5),
        ("direction", "regressed", 30),
        ("cause", "truncation", 3),
        ("slice", "topic = odd", 18),
    ):
        page.select_option(f"#{name}", value)
        expect(count).to_have_text(f"{found} of 35 items")
        page.select_option(f"#{name}", "")
    page.fill("#search", "(A+B")
    expect(items.locator("h3")).to_have_text(["quiz · q7"])
    expect(items.locator("mark")).to_have_text(["(a+b"])
    assert ends(items, ".baseline")[1] < ends(items, ".candidate")[0]
    expect(page.locator("#study option")).to_have_text(["All", "quiz (1)"])


def test_markup_and_unprintable_characters_show_as_text(show):
    rows = [{"id": MARKUP, "prompt": MARKUP, "reference": MARKUP, "topic": MARKUP}]
    study = study_of(rows, MARKUP, slices=["topic"])
    page = show((study, MARKUP, f"no {MARKUP}\0\ud800😀"), names=(MARKUP, "a\0\ud800"))
    expect(page.locator("h1")).to_contain_text(MARKUP)
    expect(page.locator("h1")).to_contain_text(r"a\x00\ud800")
    expect(page.locator(".candidate .text")).to_have_text(rf"no {MARKUP}\x00\ud800😀")
    expect(page.locator(".prompt .text")).to_have_text(MARKUP)
    expect(page.locator("img")).to_have_count(0)
    assert MARKUP in page.title()


def test_the_policy_stops_a_script_that_is_not_the_pages_own(browser, tmp_path):
    html = render_html(compared((quiz(), "Yes", "No")))
    path = tmp_path / "report.html"
    path.write_text(
        html.replace("</main>", "<script>document.title = 'ran'</script></main>"), "utf-8"
    )
    with browser.new_page() as page:
        page.goto(path.as_uri())
        assert page.title() == "old → new · llmdrift"
        expect(page.locator(".item")).to_have_count(20)


def test_grids_are_drawn_in_colour_and_code_is_monospace(show):
    puzzle = {"prompt": "Input: [[0, 0], [0, 0]] Output:", "reference": "[[1, 2], [3, 4]]"}
    grids = study_of([puzzle] * 3, "grids", reader="grid", display="grid")
    wrong = ["It is [[2, 2], [2, 2]].", "3 3\n3 3", "[[1, 2], [3]]"]
    code = study_of([{"prompt": "Add", "reference": "a + b"}], "code", display="code")
    page = show((grids, puzzle["reference"], lambda i, _: wrong[i]), (code, "a + b", "a - b"))
    nested, bare, ragged, coded = (page.locator(".item").nth(index) for index in range(4))
    right = nested.locator(".baseline canvas")
    assert right.evaluate(PIXEL, [0.25, 0.25]) == [0, 116, 217, 255]
    assert right.evaluate(PIXEL, [0.75, 0.25]) == [255, 65, 54, 255]
    expect(nested.locator("canvas")).to_have_count(4)
    assert bare.locator(".candidate canvas").evaluate(PIXEL, [0.25, 0.25]) == [46, 204, 64, 255]
    expect(ragged.locator(".candidate .text")).to_have_text(wrong[2])
    font = "box => getComputedStyle(box).fontFamily"
    assert "monospace" in coded.locator(".candidate .text").evaluate(font)


def test_a_consistency_item_shows_each_of_its_prompts(show):
    page = show((paraphrases(), flips_on(0), flips_on(12)))
    item = page.locator(".item.regressed").first
    expect(item.locator(".prompt .text")).to_have_text(["Is 0 small?", "Is 0 little?"])
    expect(item.locator(".candidate .text")).to_have_text(["Yes", "No"])
    expect(item).to_contain_text("Candidate · ✗ failed · violation")
    expect(item).to_contain_text("Baseline · ✓ passed")
    expect(page.locator("#study-1")).to_contain_text("τ_C")


def test_on_a_phone_by_keyboard_and_in_the_dark(show, page):
    page.set_viewport_size({"width": 340, "height": 700})
    page.emulate_media(color_scheme="dark")
    show((quiz(name="n" * 90), "Yes", "No " + "x" * 3000), names=("m" * 200, "new"))
    assert not overflows_sideways(page)
    expect(page.locator("body")).to_have_css("background-color", "rgb(13, 16, 24)")
    for key in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("body")).to_have_css("background-color", "rgb(245, 246, 250)")
    for key in ("Shift+Tab", "Enter", "Tab"):
        page.keyboard.press(key)
    page.keyboard.type("q39")
    expect(page.locator(".item")).to_have_count(1)


def test_ten_thousand_items_are_all_searched_but_only_a_page_is_drawn(show):
    page = show((quiz(10_000), "Yes", "No"))
    expect(page.locator("#count")).to_have_text("10,000 of 10,000 items")
    assert page.locator("*").count() < 1000
    page.fill("#search", "Question 9999?")
    expect(page.locator(".item h3")).to_have_text(["quiz · q9999"])
