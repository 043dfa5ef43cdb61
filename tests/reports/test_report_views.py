"""Finding items in a real browser: links, filters, the address, reload and Back."""

import re

from playwright.sync_api import expect

from llmdrift.records import Reply
from support.samples import quiz, right_on, study_of


def worsened(index, role):
    return Reply("Let me think", "length") if index < 3 else "No" if index < 50 else "Yes"


def test_a_view_survives_reload_and_back_and_the_menus_follow(show):
    page = show((quiz(60), "Yes", worsened))
    count = page.locator("#count")
    page.select_option("#cause", "content")
    page.locator("#search").press_sequentially("Question")
    page.get_by_role("button", name="Next").click()
    assert page.url.endswith("#items?cause=content&q=Question&page=2")
    page.reload()
    expect(page.locator("#page")).to_have_text("Page 2 of 3")
    expect(page.locator("#cause")).to_have_value("content")
    expect(page.locator("#search")).to_have_value("Question")
    page.go_back()
    expect(page.locator("#page")).to_have_text("Page 1 of 3")
    page.go_back()
    expect(page.locator("#search")).to_have_value("")
    expect(count).to_have_text("47 of 50 items")
    page.go_back()
    expect(page.locator("#cause")).to_have_value("")
    expect(count).to_have_text("50 of 50 items")

    page.select_option("#cause", "truncation")
    page.get_by_role("button", name="Dark theme").click()
    page.goto(page.url.replace("report.html", "").partition("#")[0])
    page.go_back()
    expect(page.locator("#cause")).to_have_value("truncation")
    expect(count).to_have_text("3 of 50 items")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")

    page.get_by_role("link", name="quiz · q1").click()
    page.reload()
    expect(page.locator(".item h3")).to_have_text(["quiz · q1"])
    expect(page.locator(".item")).to_be_in_viewport()


def test_causes_and_slices_lead_to_items_and_counts_follow_the_other_filters(show):
    page = show((quiz(60), "Yes", worsened), (quiz(name="other"), "Yes", right_on(35)))
    study, count = page.locator("#study-1"), page.locator("#count")
    study.get_by_role("link", name="topic = odd").click()
    expect(count).to_have_text("25 of 55 items")
    study.get_by_role("link", name="truncation").click()
    expect(count).to_have_text("3 of 55 items")
    expect(count).to_be_in_viewport()
    options = ["All", "topic = even (2)", "topic = odd (1)"]
    expect(page.locator("#slice option")).to_have_text(options)

    page.fill("#search", "nowhere")
    expect(page.locator(".empty")).to_be_visible()
    page.get_by_role("link", name="search: nowhere").click()
    expect(count).to_have_text("3 of 55 items")
    page.goto(page.url.partition("#")[0] + "#items?cause=gone&page=99&%zz=1")
    expect(page.locator("#cause")).to_have_value("gone")
    page.get_by_role("link", name="Show all 55 items").click()
    expect(count).to_have_text("55 of 55 items")


def test_replies_that_differ_but_score_the_same_can_be_found(show):
    page = show((quiz(), "Yes", lambda i, _: "No" if i > 37 else "Yes, truly" if i < 5 else "Yes"))
    expect(page.locator(".item").first).to_have_class(re.compile("regressed"))
    page.select_option("#direction", "same score")
    expect(page.locator("#count")).to_have_text("5 of 7 items")
    expect(page.locator(".item ins").first).to_have_text(", truly")


def test_a_text_difference_leads_to_its_items(show):
    study = study_of([{"prompt": f"Can I return order {n}?"} for n in range(60)], reference=None)

    def reply(days):
        return lambda i, _: f"You can return order {i} within {days if i < 40 else 30} days."

    page = show((study, reply(30), reply(14)))
    page.get_by_role("link", name='"30 days" became "14 days"').click()
    expect(page.locator("#count")).to_have_text("40 of 40 items")
    expect(page.locator("#text")).to_have_value(re.compile("became"))
    expect(page.locator(".item .score")).to_have_count(0)
