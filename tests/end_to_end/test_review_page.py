"""Giving verdicts in a real browser: only what was seen is judged, and the page tells the truth."""

import shutil
import signal
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from edge_classify.store import verdicts
from tests.support.batch import finish, make_card, run, table
from tests.support.browser import (
    PHONE,
    browser,
    look,
    opened,
    press,
    review_page,
    review_server,
    settle,
)
from tests.support.surveys import (
    DUSK,
    SET_ASIDE,
    call,
    export,
    exported,
    name_events,
    record,
    store,
)

__all__ = ["browser", "store"]

ALL = "?order=rare"
HOSTILE = '=<img src=x onerror="boom()">'


@pytest.fixture(params=["synthetic", "real"])
def card(request, tmp_path):
    if request.param == "synthetic":
        return make_card(tmp_path / "card", files=6)
    return request.getfixturevalue("real_audio") / "recorder-files" / "batdetect2"


def bats(store, count):
    """They come up in the order of the exported rows."""
    return record(store, [call("bat", 0.05 * n, 0.02, 0.99 - 0.001 * n) for n in range(count)])


def given(store):
    return [row["verdict"] for row in exported(store.folder)]


def reject_as_soon_as(page, selector, changes):
    """Have Reject pressed the moment that an element changes, however slow this computer is."""
    page.evaluate(
        """([selector, changes]) => new MutationObserver((_, observer) => {
            observer.disconnect();
            setTimeout(() => document.querySelector("[data-do=reject]").click());
        }).observe(document.querySelector(selector), changes)""",
        [selector, changes],
    )


@contextmanager
def verdict_delayed(page, key):
    """Press a key, and keep its verdict from the server until the block ends."""
    held = []
    page.route("**/verdicts", lambda route: held.append(route))
    look(page)
    with page.expect_request("**/verdicts"):
        page.keyboard.press(key)
    while not held:
        page.wait_for_timeout(10)
    yield
    [request] = held
    request.continue_()
    settle(page)
    assert held == [request]
    page.unroute("**/verdicts")


def choose(page, name, value):
    page.select_option(f"[name={name}]", value)
    settle(page)


def name_it(page, name):
    page.fill("#name", name)
    page.keyboard.press("Enter")
    expect(page.locator("#shortcuts")).to_contain_text(name)


def test_verdicts_given_by_keyboard_reach_an_export(browser, card, tmp_path):
    out = tmp_path / "results"
    run(card, "--out", out, "--jobs", 1)
    with review_page(browser, out) as page:
        choose(page, "label", "bat")
        choose(page, "order", "time")
        expect(page.locator("#calls")).to_contain_text("kHz")
        press(page, "c", "c", "u", "x", "r")
        name_it(page, "Myotis myotis")
        press(page, "1", "ArrowLeft", "c", "ArrowLeft")  # Confirming keeps the name.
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


def test_relabelling_gives_no_verdict_to_an_unseen_event_that_bears_the_new_name(browser, store):
    record(store, [call("bat"), call("small_mammal", 0.41, 0.04)])
    with review_page(browser, store.folder) as page:
        choose(page, "label", "bat")
        press(page, "r")
        name_it(page, "small_mammal")
        assert given(store) == ["relabelled", ""]
        press(page, "ArrowLeft", "x")
        choose(page, "label", "small_mammal")
        expect(page.locator("#event .verdict")).to_have_text("unverified")
    assert given(store) == ["rejected", ""]


def test_a_name_that_came_meanwhile_is_shown_before_it_can_be_confirmed(browser, store):
    shown, aside = record(store, [call("small_mammal"), call("small_mammal", 0.7, score=0.8)])
    with review_page(browser, store.folder) as page:
        name_events(store, [shown], "Wood mouse")
        name_events(store, [aside], SET_ASIDE)
        press(page, "c")
        expect(page.locator("#problem")).to_contain_text("unverified Wood mouse")
        expect(page.locator("#event h2")).to_contain_text("Wood mouse")
        assert given(store) == [""]
        choose(page, "verdict", "set aside")
        expect(page.locator("#position")).to_have_text("1 of 1")
        press(page, "c")
    assert given(store) == ["", "confirmed"]


def test_one_press_gives_one_verdict(browser, store):
    bats(store, 6)
    with review_page(browser, store.folder) as page:
        confirm = page.get_by_role("button", name="Confirm")
        look(page)
        confirm.hover()
        for clicks in (1, 2):  # A double click so slow that the next event is there to be judged.
            page.mouse.down(click_count=clicks)
            page.mouse.up(click_count=clicks)
            look(page)
        assert given(store).count("confirmed") == 1
        for key, wanted in ("Enter", 2), ("c", 3):
            for _ in range(3):
                page.keyboard.down(key)
                look(page)
            page.keyboard.up(key)
            assert given(store).count("confirmed") == wanted

        # A press just as the next picture appears was not meant for it.
        reject_as_soon_as(page, "#event", {"childList": True})
        press(page, "c")
        expect(page.locator("#problem")).to_contain_text("not taken")
    assert given(store) == [*["confirmed"] * 4, "", ""]


def test_presses_made_while_the_server_is_slow_judge_nothing(browser, store):
    bats(store, 4)
    with review_page(browser, store.folder) as page:
        with verdict_delayed(page, "c"):
            for _ in range(2):
                page.wait_for_timeout(350)  # Longer than it takes to look.
                page.keyboard.press("c")
        expect(page.locator("#position")).to_have_text("2 of 4")
    assert given(store) == ["confirmed", "", "", ""]


def test_a_server_that_hangs_or_has_stopped_is_reported_and_nothing_is_lost(browser, store):
    bats(store, 3)
    with (
        review_server(store.folder) as (server, address),
        opened(browser, address + ALL, PHONE) as page,
    ):
        page.clock.install()
        press(page, "x")
        look(page)
        server.send_signal(signal.SIGSTOP)
        with page.expect_request("**/verdicts"):
            page.keyboard.press("c")
        page.clock.fast_forward(20_000)
        expect(page.locator("#problem")).to_contain_text("may not have been saved")
        expect(page.locator("#problem")).to_be_in_viewport(ratio=1)
        expect(page.locator("#position")).to_have_text("2 of 3")
        server.send_signal(signal.SIGCONT)
        server.terminate()
        finish(server, expect=0)
        page.locator("#problem").click()
        press(page, "c")
        expect(page.locator("#problem")).to_contain_text("still running?")
        expect(page.locator("#event .verdict")).to_have_text("unverified")
    saved = [row["verdict"] for row in table(store.folder, "detections")]
    assert saved == given(store) and saved[::2] == ["rejected", ""]


def test_an_event_without_a_picture_cannot_be_judged(browser, store, tmp_path):
    bats(store, 1)
    shutil.rmtree(tmp_path / "card")
    with review_page(browser, store.folder) as page:
        press(page, "c", "g")
        page.locator(".card").click(force=True)
        press(page, "c")
        expect(page.locator("#problem")).to_contain_text("not taken")
    assert given(store) == [""]


def test_a_grid_judges_many_at_once_and_precision_follows_the_filters(browser, store):
    bats(store, 10)
    verdicts.reject(store, *record(store, [call(score=0.6)], site="pond"))
    with review_page(browser, store.folder) as page:
        press(page, "g")
        page.locator(".card").nth(1).click()
        look(page)
        reject_as_soon_as(page, "#cards", {"attributeFilter": ["data-verdict"], "subtree": True})
        press(page, "x")  # Its echo must not reject all the others.
        expect(page.locator("#problem")).to_contain_text("not taken")
        expect(page.locator("#position")).to_have_text("1 to 8 of 10")
        press(page, "c")
        expect(page.locator("#position")).to_have_text("9 to 10 of 10")
        press(page, "x")
        expect(page.locator("#finished")).to_contain_text("None is left")
        press(page, "u")
        page.get_by_role("button", name="Precision").click()
        expect(page.locator("#curves")).to_contain_text("About 80% right")
        choose(page, "site", "hedge")
        expect(page.locator("#curves")).to_contain_text("About 88% right")
    assert given(store)[:10] == ["confirmed", "rejected", *["confirmed"] * 6, "", ""]


def test_precision_counts_unknown_names_and_advises_only_from_judged_bands(browser, store):
    mice = record(store, [call("small_mammal", 0.05 * n, 0.02) for n in range(8)])
    verdicts.confirm(store, *mice[:2])
    verdicts.relabel(store, *mice[2:], name="squeaky gate")
    verdicts.confirm(store, *bats(store, 19))
    record(store, [call("bat", score=0.55)])
    with review_page(browser, store.folder) as page:
        page.get_by_role("button", name="Precision").click()
        of_bats, of_mice = (page.locator("#curves figure").nth(n) for n in range(2))
        expect(of_mice).to_contain_text("About 25% right")
        expect(of_mice).to_contain_text("The checks so far are not enough")
        expect(of_bats).to_contain_text("The checks so far are not enough")
        page.locator("#target").fill("80")
        page.locator("#target").blur()
        expect(of_bats).to_contain_text("A threshold of 0.972 reaches 80%")


def test_a_grid_leaves_the_cards_that_are_off_the_screen(browser, store):
    bats(store, 8)
    with review_page(browser, store.folder, viewport=PHONE) as page:
        press(page, "g")
        bottom = page.locator("footer").bounding_box()["y"]
        boxes = [picture.bounding_box() for picture in page.locator(".card svg").all()]
        whole = sum(box["y"] + 0.9 * box["height"] <= bottom for box in boxes)
        press(page, "c")
        assert 0 < whole < 8 and given(store) == ["confirmed"] * whole + [""] * (8 - whole)
        press(page, "x")  # The page has scrolled to the rest.
    assert given(store) == ["confirmed"] * whole + ["rejected"] * (8 - whole)


def test_a_second_browser_is_told_before_it_replaces_a_verdict(browser, store):
    bats(store, 2)
    with (
        review_server(store.folder) as (_, address),
        opened(browser, address + ALL) as first,
        opened(browser, address + ALL) as second,
    ):
        first.fill("#reviewer", "First")
        first.keyboard.press("Enter")
        press(first, "c")
        press(second, "x")
        expect(second.locator("#problem")).to_contain_text("confirmed by First")
        expect(second.locator("#event .verdict")).to_have_text("confirmed by First")
        assert given(store) == ["confirmed", ""]
        press(second, "x")
        press(first, "u")  # Takes back only its own.
        expect(first.locator("#event .verdict")).to_have_text("rejected")


def test_the_queue_always_matches_the_filters_shown_and_the_address(browser, store):
    ids = bats(store, 3)
    record(store, [call("insect")])
    with review_page(browser, store.folder) as page:
        label, position = page.locator("[name=label]"), page.locator("#position")
        choose(page, "label", "insect")
        press(page, "c")
        choose(page, "label", "bat")
        press(page, "u")
        expect(label).to_have_value("insect")
        expect(page.locator("#event h2")).to_contain_text("insect")

        choose(page, "label", "bat")
        page.fill("[name=min_score]", "7")
        page.keyboard.press("Tab")
        expect(page.locator("#problem")).to_have_text("A score runs from 0 to 1.")
        expect(page.locator("[name=min_score]")).to_have_value("")
        page.locator("#event h2").click()
        press(page, "ArrowRight")
        page.reload()
        expect(position).to_have_text("2 of 3")
        expect(label).to_have_value("bat")
        expect(page.locator("#event")).to_have_attribute("data-event", str(ids[1]))

        press(page, "?", "ArrowRight")
        expect(page.locator("#finished")).to_contain_text("You skipped 2 events")
        page.get_by_role("button", name="Go back to them").click()
        expect(position).to_have_text("1 of 2")

        page.goto(page.url.partition("?")[0] + "?label=yeti&order=rare&event=999")
        expect(page.locator("#problem")).to_contain_text("label in the address")
        expect(position).to_have_text("1 of 3")
    assert given(store) == ["", "unsure", "", ""]


def test_a_filter_that_waited_behind_a_refused_verdict_is_not_left_in_the_form(browser, store):
    first, _ = bats(store, 2)
    with review_page(browser, store.folder) as page:
        with verdict_delayed(page, "c"):
            page.select_option("[name=label]", "insect")
            verdicts.reject(store, first)
        expect(page.locator("#problem")).to_contain_text("changed elsewhere")
        expect(page.locator("#event h2")).to_contain_text("bat")
        assert page.input_value("[name=label]") == ""


def test_on_a_phone_buttons_keep_their_places_and_names_stay_text(browser, store):
    events = [call(HOSTILE), call(HOSTILE, 0.42, khz=60, score=0.8)]
    record(store, events, site=HOSTILE, file=HOSTILE * 3, labels=[HOSTILE, "bat"])
    bats(store, 3)
    with review_page(browser, store.folder, "--token", "t" * 16, viewport=PHONE) as page:

        def places():
            look(page)
            return [
                button.bounding_box()
                for button in page.locator("footer div:not(#shortcuts) button:visible").all()
            ]

        before = places()
        expect(page.locator("#event h2")).to_contain_text(HOSTILE)
        expect(page.locator(".large text.other")).to_have_text(HOSTILE)
        page.fill("#reviewer", HOSTILE)
        page.get_by_role("button", name="Relabel").tap()
        name_it(page, f"{HOSTILE}!")
        assert places() == before
        page.get_by_role("button", name="Confirm").tap()
        assert places() == before
        expect(page.locator("#event h2")).to_contain_text("bat")
        page.get_by_role("button", name="Note").tap()
        page.fill("#note", HOSTILE)
        page.locator("#noting").get_by_role("button", name="Save").tap()
        expect(page.locator("#event .note")).to_have_text(HOSTILE)
        press(page, "ArrowLeft")
        expect(page.locator("#event .verdict")).to_have_text(f"confirmed by {HOSTILE}")
        assert page.locator("img:not(#frame img)").count() == 0
        assert page.evaluate("document.querySelector('#page').scrollWidth") <= PHONE["width"]
    rows = exported(store.folder)
    assert (rows[0]["final_label"], rows[0]["reviewer"]) == (f"'{HOSTILE}!", f"'{HOSTILE}")
    assert [row["note"] for row in rows if row["note"]] == [f"'{HOSTILE}"]


def sign(page, name):
    page.fill("#reviewer", name)
    page.keyboard.press("Enter")


def test_a_colleagues_verdict_needs_a_second_press_and_the_disagreement_is_listed(browser, store):
    ids = bats(store, 4)
    verdicts.confirm(store, *ids[:3], reviewer="First")
    with review_page(browser, store.folder, query="order=rare&verdict=any") as page:
        sign(page, "Second")
        press(page, "x")
        expect(page.locator("#problem")).to_contain_text("already confirmed by First")
        assert given(store) == [*["confirmed"] * 3, ""]
        press(page, "x", "ArrowLeft", "?")  # One's own is replaced at once.
        assert given(store) == ["unsure", "confirmed", "confirmed", ""]

        press(page, "ArrowLeft", "g")
        for card in page.locator(".card").all()[1:]:
            card.click()
        press(page, "x")
        expect(page.locator("#problem")).to_contain_text("2 events here already have a verdict")
        assert given(store) == ["unsure", "confirmed", "confirmed", ""]
        press(page, "x", "g")
        assert given(store) == ["unsure", *["rejected"] * 3]

        choose(page, "verdict", "disputed")
        expect(page.locator("#position")).to_have_text("1 of 3")
        expect(page.locator("#event")).to_contain_text("Earlier, First named it bat.")
        with page.expect_download() as download:
            page.get_by_role("link", name="Download the list").click()
        listed = download.value.path().read_text("utf-8-sig")
    assert listed == export(store.folder, "--format", "disagreements").stdout
    rows = exported(store.folder, "--format", "disagreements")
    columns = ("standing", "standing_by", "overruled", "overruled_by")
    assert [[row[each] for each in columns] for row in rows] == [
        [verdict, "Second", "bat", "First"] for verdict in ("unsure", "rejected", "rejected")
    ]


def test_a_reload_keeps_the_place_the_number_keys_and_the_precision_target(browser, store):
    ids = bats(store, 14)
    with review_page(browser, store.folder) as page:
        press(page, "ArrowRight", "ArrowRight", "r")
        name_it(page, "Myotis myotis")
        press(page, "ArrowLeft")
        page.reload()
        expect(page.locator("#position")).to_have_text("3 of 14")
        expect(page.locator("#event .verdict")).to_have_text("relabelled Myotis myotis")
        press(page, "g")
        page.reload()
        expect(page.locator("#position")).to_have_text("3 to 10 of 14")
        press(page, "1")
        expect(page.locator(".card").first).to_have_attribute("data-event", str(ids[10]))

        page.get_by_role("button", name="Precision").click()
        page.fill("#target", "75")
        page.keyboard.press("Enter")
        expect(page.locator("#curves")).to_contain_text("reaches 75%")
        page.reload()
        expect(page.locator("#curves")).to_contain_text("reaches 75%")
    assert given(store) == ["", "", *["relabelled"] * 8, *[""] * 4]


def test_on_a_phone_a_verdict_reaches_a_picked_card_that_has_scrolled_away(browser, store):
    bats(store, 8)
    with review_page(browser, store.folder, viewport=PHONE, query="order=rare&view=grid") as page:
        cards = page.locator(".card")
        for card in cards.first, cards.last:
            card.evaluate("(card) => card.scrollIntoView()")
            look(page)
            card.tap()
        page.evaluate("document.querySelector('#page').scrollBy(0, 1000)")
        look(page)
        expect(cards.first.locator("svg.on-screen")).to_have_count(0)
        press(page, "x", "c")
    first, *between, last = given(store)
    assert first == last == "rejected" and set(between) <= {"confirmed", ""} and any(between)


def test_the_letters_of_a_note_or_a_name_never_run_as_keys(browser, store):
    _, second, *_ = bats(store, 4)
    verdicts.write_note(store, second, "faint")
    with review_page(browser, store.folder) as page:
        with verdict_delayed(page, "x"):
            page.keyboard.type("ncheck\n")
        expect(page.locator("#event .note")).to_have_text("faint; check")
        with verdict_delayed(page, "x"):
            page.keyboard.type("rCricetus cricetus")
        press(page, "Enter")
        expect(page.locator("#position")).to_have_text("4 of 4")
        look(page)
        page.keyboard.type("acricket\n")
        expect(page.locator("#problem")).to_contain_text("first drag a box")

        press(page, "g")
        look(page)
        page.keyboard.type("ncheck\n")
        expect(page.locator("#problem")).to_contain_text("Pick the pictures")
        page.locator(".card").click()
        press(page, "n", "Enter")
        expect(page.locator(".card .note")).to_have_text("check")

        page.focus("[name=label]")
        look(page)
        page.keyboard.type("insect\n")
        expect(page.locator("#finished")).to_be_visible()
    assert [(row["verdict"], row["note"]) for row in exported(store.folder)] == [
        *(("rejected", ""), ("rejected", "faint; check"), ("relabelled", ""), ("", "check"))
    ]


def test_a_night_can_be_typed_digit_by_digit(browser, store):
    for day in 4, 15:
        record(store, [call()], DUSK.replace(day=day))
    with review_page(browser, store.folder, query="order=time&first_night=2024-09-03") as page:
        page.focus("[name=first_night]")
        for key in "ArrowRight", "1", "5":  # The month comes first in this browser.
            page.keyboard.press(key)
            settle(page)
        page.keyboard.press("Enter")
        expect(page.locator("#position")).to_have_text("1 of 1")
        expect(page.locator("[name=first_night]")).to_have_value("2024-09-15")


def test_no_button_lies_off_the_edge(browser, store):
    ids = record(store, [call("small_mammal", 0.04 * n, 0.02) for n in range(20)])
    names = [f"A long name for the animal number {number}" for number in range(9)]
    for event, name in zip(ids, names, strict=False):
        verdicts.relabel(store, event, name=name)
    off_the_edge = """() => [...document.querySelectorAll("button, input, select")]
        .filter((each) => each.checkVisibility() && !each.closest("#evidence"))
        .filter((each) => {
          each.scrollIntoView({ block: "center", inline: "nearest" });
          const { left, right, top, bottom } = each.getBoundingClientRect();
          const hasScrolled = [...document.querySelectorAll("*")].some((x) => x.scrollLeft);
          return hasScrolled || left < 0 || right > innerWidth || top < 0 || bottom > innerHeight;
        }).map((each) => each.outerHTML)"""
    with review_page(browser, store.folder, query="") as page:
        page.evaluate(
            "(x) => localStorage[`${document.body.dataset.survey} names`] = JSON.stringify(x)",
            names,
        )
        page.reload()
        expect(page.locator("#shortcuts button:visible")).to_have_count(9)
        expect(page.locator("#night .offer")).to_be_visible()
        page.get_by_role("button", name="Filters").click()
        for width, height in (1280, 800), (820, 1100), (390, 760), (360, 640):
            page.set_viewport_size({"width": width, "height": height})
            assert page.evaluate(off_the_edge) == []
