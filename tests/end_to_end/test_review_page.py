import pytest
from playwright.sync_api import expect

from tests.support.batch import make_card, run
from tests.support.browser import PHONE, chromium, press, review_page, settle
from tests.support.surveys import call, exported, record, store

__all__ = ["store"]


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(params=["synthetic", "real"])
def card(request, tmp_path):
    if request.param == "synthetic":
        return make_card(tmp_path / "card", files=6)
    return request.getfixturevalue("real_audio") / "recorder-files" / "batdetect2"


def test_verdicts_given_by_keyboard_reach_an_export(browser, card, tmp_path):
    out = tmp_path / "results"
    run(card, "--out", out, "--jobs", 1)
    with review_page(browser, out) as page:
        page.select_option("[name=label]", "bat")
        page.select_option("[name=order]", "time")
        settle(page)
        expect(page.locator(".large svg")).to_contain_text("kHz")
        for key in "sh":
            page.keyboard.press(key)
            page.wait_for_function("() => player.currentTime > 0 && !player.error")

        press(page, "c", "c", "u", "x", "r")  # Faster than the page can answer.
        page.keyboard.type("Myotis myotis")
        press(page, "Enter", "1", "ArrowLeft")
        expect(page.locator("#event .verdict")).to_have_text("relabelled Myotis myotis")
        press(page, "r", "c", "Escape")

    rows = [row for row in exported(out) if row["label"] == "bat"]
    rows.sort(key=lambda row: row["start_time"])
    assert [(row["verdict"], row["final_label"]) for row in rows] == [
        ("confirmed", "bat"),
        ("rejected", ""),
        *[("relabelled", "Myotis myotis")] * 2,
        *[("", "bat")] * (len(rows) - 4),
    ]


def test_a_grid_judges_many_at_once_and_gives_the_precision(browser, store):
    record(store, [call("bat", 0.05 * n, 0.02, 0.99 - 0.001 * n) for n in range(10)])
    with review_page(browser, store.folder) as page:
        press(page, "g")
        page.locator(".card").nth(1).click()
        press(page, "x")
        expect(page.locator("#position")).to_have_text("1 to 8 of 10")
        press(page, "c")
        expect(page.locator("#position")).to_have_text("9 to 10 of 10")
        press(page, "x")
        expect(page.locator("#finished")).to_be_visible()
        press(page, "u")
        page.get_by_role("button", name="Precision").click()
        expect(page.locator("#curves")).to_contain_text("About 88% right")
    verdicts = [row["verdict"] for row in exported(store.folder)]
    assert verdicts == ["confirmed", "rejected", *["confirmed"] * 6, "", ""]


def test_a_phone_with_the_token_needs_no_keyboard_and_names_stay_text(browser, store):
    hostile = '<img src=x onerror="boom()">'
    record(store, [call(hostile)], site=hostile, file=hostile * 3, labels=[hostile])
    with review_page(browser, store.folder, "--token", "t" * 16, viewport=PHONE) as page:
        expect(page.locator("#event h2")).to_contain_text(hostile)
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
        before = float(page.get_attribute(".large svg", "data-end-ms"))
        page.get_by_role("button", name="Zoom out").click()
        settle(page)
        assert float(page.get_attribute(".large svg", "data-end-ms")) > before
        page.get_by_role("button", name="Relabel").click()
        page.fill("#name", f"{hostile}!")
        page.locator("#naming").get_by_role("button", name="Relabel").click()
        expect(page.locator("#shortcuts")).to_contain_text(f"{hostile}!")
        assert page.locator("img").count() == 0
    assert [row["final_label"] for row in exported(store.folder)] == [f"{hostile}!"]


def test_a_verdict_that_was_not_saved_is_not_shown_as_saved(browser, store):
    record(store, [call(offset_s=0.1), call(offset_s=0.5)])
    with review_page(browser, store.folder) as page:
        page.context.set_offline(True)
        press(page, "c", "c")
        expect(page.locator("#problem")).to_contain_text("not saved")
        expect(page.locator("#position")).to_have_text("1 of 2")
        page.context.set_offline(False)
        press(page, "x")
    assert sorted(row["verdict"] for row in exported(store.folder)) == ["", "rejected"]
