"""Settling a survey night by night, in a real browser."""

from datetime import timedelta

from playwright.sync_api import expect

from edge_classify.store import verdicts
from tests.support.browser import browser, press, review_page, settle
from tests.support.surveys import DUSK, call, exported, record, store

__all__ = ["browser", "store"]


def mice(store, night, site, *scores, khz=45):
    events = [call("small_mammal", 0.03 * n, 0.02, score, khz) for n, score in enumerate(scores)]
    return record(store, [*events, call("bat", 0.95, 0.02)], DUSK + timedelta(days=night), site)


def outcomes(store, label="small_mammal"):
    return [
        row["outcome"] for row in exported(store.folder, "--format", "nightly", "--label", label)
    ]


def shows(page, event):
    expect(page.locator("#event")).to_have_attribute("data-event", str(event))


def test_a_night_leaves_the_queue_once_its_question_is_answered(browser, store):
    first, second = mice(store, 0, "hedge", 0.6, 0.9, 0.7), mice(store, 1, "hedge", 0.8, 0.7)
    left, doubted = mice(store, 2, "hedge", 0.9, 0.8), mice(store, 0, "pond", 0.9)
    with review_page(browser, store.folder, query="") as page:
        workload, finished = page.locator("#workload"), page.locator("#finished")
        expect(workload).to_have_text("4 nights to check, in 4 to 8 decisions")
        expect(page.locator("#night")).to_contain_text("hedge, night of 3 September 2024")
        for event, key in (first[1], "c"), (second[0], "c"), (left[0], "u"), (second[0], "x"):
            shows(page, event)
            press(page, key)
        shows(page, second[1])
        press(page, "x", "k")
        page.reload()
        shows(page, doubted[0])
        press(page, "?")
        expect(finished).to_contain_text("2 nights still wait")
        assert outcomes(store) == ["detected", "not detected", "to check", "to check"]

        page.get_by_role("button", name="Look again").click()
        shows(page, doubted[0])
        press(page, "c", "c")  # The verdict bears no name and is older than the page.
        page.locator("button.mark.open").click()
        shows(page, left[0])
        press(page, "c")
        expect(finished).to_contain_text("Nothing left to check within these filters")
        expect(page.locator("button.mark.found")).to_have_count(3)
        page.locator("button.mark.found").first.focus()
        page.keyboard.press("ArrowRight")
        expect(page.locator("#night-words")).to_contain_text("4 September 2024: not detected")
        page.keyboard.press("Enter")
        expect(page.locator("#event .verdict")).to_have_text("rejected")
    assert outcomes(store) == ["detected", "not detected", "detected", "detected"]


def test_a_pest_repellers_sounds_are_shown_and_rejected_together(browser, store):
    for night in range(2):
        mice(store, night, "barn", *[0.95] * 15, khz=25)
    mouse, _ = mice(store, 1, "barn", 0.6, khz=60)
    elsewhere, _ = mice(store, 0, "hedge", 0.9, khz=25)
    with review_page(browser, store.folder, query="") as page:
        expect(page.locator("#night .offer")).to_contain_text("See 30 similar events together")
        press(page, "t", "x", "x")
        shows(page, mouse)
        press(page, "c")
        shows(page, elsewhere)
    assert outcomes(store) == ["not detected", "detected", "to check"]


def test_a_score_is_accepted_with_its_evidence_in_view(browser, store):
    verdicts.confirm(store, *mice(store, 0, "hedge", 0.97, 0.96, 0.95)[:3])
    mice(store, 1, "hedge", 0.96)
    mice(store, 2, "hedge", 0.6)
    with review_page(browser, store.folder, query="view=precision") as page:
        row = page.locator("#accepted [data-label=small_mammal]")
        row.get_by_role("button", name="Accept a score").click()
        page.fill("#score", "0.9")
        expect(page.locator("#score-evidence")).to_contain_text("Of 4 such events, 3 ")
        page.keyboard.press("Enter")
        expect(row).to_contain_text("unchecked, from a score of 0.9")
        expect(page.locator("#workload")).to_have_text("1 night to check, in 1 decision")
        assert outcomes(store) == ["detected", "detected", "to check"]
        row.get_by_role("button", name="Withdraw").click()
        settle(page)
    assert outcomes(store) == ["detected", "to check", "to check"]
