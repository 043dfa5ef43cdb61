"""Confusions, unsure replies and shared prompts in a real browser."""

from playwright.sync_api import expect

from support.browser import overflows_sideways
from support.samples import MARKUP, study_of

LABELS = ["card_payment_wrong_exchange_rate_for_a_cash_withdrawal_abroad", "billing", "fraud"]
OPENING = "Read the whole ticket, and then name its intent. " * 60


def tickets():
    rows = [{"prompt": f"{OPENING}\nTicket {n}", "reference": LABELS[n % 3]} for n in range(60)]
    return study_of(rows, reader={"name": "label", "labels": LABELS, "others": True})


def old(index, role):
    return "billing" if index in (2, 5) else LABELS[index % 3]


def new(index, role):
    if index in (1, 4, 8):
        return "Fraud alert" if index == 8 else MARKUP
    return "fraud" if index % 3 == 0 and index < 30 else LABELS[index % 3]


def test_each_confusion_that_moved_leads_to_its_items(show):
    page = show((tickets(), old, new))
    drawn = page.locator("li.counted")
    expect(drawn.locator("b")).to_have_text(["0 → 10", "2 → 0", "0 → 2"])
    for at, count in enumerate([10, 2, 2]):
        drawn.nth(at).get_by_role("link").click()
        expect(page.locator(".item")).to_have_count(count)
    page.set_viewport_size({"width": 360, "height": 700})
    assert not overflows_sideways(page)


def test_an_unsure_reply_is_marked_and_a_prompt_opens_on_the_part_that_varies(show):
    page = show((tickets(), old, new))
    page.select_option("#unsure", "candidate")
    expect(page.locator(".item .scores")).to_contain_text("unsure")
    varies = page.locator(".item .prompt strong")
    expect(varies).to_have_text("8")
    assert page.locator(".item .prompt .text").evaluate("box => box.scrollTop") > 0
