"""The page that `llmdrift label` writes, in a browser."""

import pytest

from support.browser import overflows_sideways, watched_page
from support.labelled import JUDGE, flattering, is_right, two_files

HOSTILE = "</script><img src=x onerror=alert(1)>" + "w" * 300


@pytest.fixture
def sheet(cli, tmp_path):
    """Returns the page's address, and the arguments of its comparison."""

    def written(metric):
        sides = two_files(tmp_path, new=lambda n: f"{flattering(n)} {HOSTILE}")
        arguments = [*sides, "--metric", metric, "--judge", JUDGE]
        assert cli("label", *arguments, "--sample", 20, "--out", tmp_path / "l.html").status == 0
        return (tmp_path / "l.html").as_uri(), arguments

    return written


def keys_for(page, metric):
    a, b = map(is_right, page.locator("#replies .text").all_inner_texts())
    if metric == "preference":
        return "t" if a == b else "a" if a else "b"
    return "15"[a] + "15"[b]


@pytest.mark.parametrize("metric", ["preference", "rubric"])
def test_twenty_pairs_by_keyboard_through_a_reload_to_the_verdict(
    cli, page, sheet, tmp_path, metric
):
    address, arguments = sheet(metric)
    page.goto(address)
    for done in range(20):
        if done == 12:
            page.reload()
            assert page.inner_text("#count") == "12 of 20 labelled"
        assert page.inner_text("#place") == f"Pair {done + 1} of 20"
        page.keyboard.type(keys_for(page, metric))
    page.reload()
    assert page.is_visible("#done")
    with page.expect_download() as download:
        page.keyboard.press("d")
    download.value.save_as(path := tmp_path / download.value.suggested_filename)
    assert path.name == "l.csv"
    [study] = cli("compare", *arguments, "--labels", path, "--json").json["studies"]
    assert (study["verdict"], study["labels"]["n"]) == ("regressed", 20)
    assert study["labels"]["origin"] == "drawn"


def test_a_half_labelled_pair_goes_on_after_a_reload(page, sheet):
    page.goto(sheet("rubric")[0])
    page.keyboard.press("2")
    page.reload()
    page.keyboard.press("4")
    assert page.inner_text("#count") == "1 of 20 labelled"


def test_a_label_can_be_given_by_touch_and_taken_back_on_a_phone(browser, sheet):
    with watched_page(browser, viewport={"width": 360, "height": 640}) as page:
        page.goto(sheet("preference")[0])
        assert HOSTILE in page.inner_text("#replies") and not overflows_sideways(page)
        page.click("text=B is better")
        page.keyboard.press("ArrowLeft")
        assert page.inner_text("[aria-pressed=true]") == "B is better"
        page.keyboard.press("Backspace")
        assert page.inner_text("#count") == "0 of 20 labelled"
