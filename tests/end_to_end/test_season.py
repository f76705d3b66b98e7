"""From cards to the tables that a consultant signs, and to the printed report."""

import re
import shutil
from collections import Counter

import pytest
from pypdf import PdfReader

from edge_classify import find_events
from edge_classify.wording import counted
from tests.support.batch import run, table
from tests.support.browser import PHONE, chromium
from tests.support.reports import assert_fit_for_a_client, assert_in_order, night_tables, words
from tests.support.season import (
    add_june,
    audiomoth,
    model_of_small_mammals,
    october,
    play_season,
    sheet_with_june,
)
from tests.support.surveys import exported
from tests.support.wavs import save

NIGHTS = [f"2025-10-{day}" for day in range(23, 27)]
# A cell is an outcome's letter, or what was heard: mouse or bat, in capitals if verified. r is a
# zero with a rejected mouse. A dash is a night outside the site's own, which `nightly` leaves out.
OUTCOMES = {
    "0": "not detected",
    "r": "not detected",
    "s": "silent microphone",
    "n": "to check",
    "m": "to check",
    "x": "not in the model",
}
AFTER_REVIEW = {
    #                Barn    Hedge   Pond    Top wood
    "Harvest mouse": ("--0M", "--n0", "0s--", "00--"),
    "Wood mouse": ("--00", "--n0", "0s--", "M0--"),
    "bat": ("--b0", "--00", "Bs--", "b0--"),
    "insect": ("--00", "--00", "0s--", "00--"),
    "small_mammal": ("--0M", "--mr", "0s--", "M0--"),
}
AFTER_A_CHANGE_OF_MODEL = {
    **{label: cells for label, cells in AFTER_REVIEW.items() if label != "insect"},
    "bat": ("--xx", "--xx", "Bs--", "xx--"),
}
SITES = ("Barn", "Hedge", "Pond", "Top wood")


@pytest.fixture(scope="module")
def season(tmp_path_factory):
    return play_season(tmp_path_factory.mktemp("season"))


@pytest.fixture(scope="module")
def events_in(tmp_path_factory):
    """How many events the model makes of one visit by each animal, on one channel."""
    card = tmp_path_factory.mktemp("alone")
    found = {}
    for letter, animal, label in (("m", "mouse", "small_mammal"), ("b", "bat", "bat")):
        labels = Counter(e.label for e in find_events(audiomoth(card, "A", october(1, 1), animal)))
        assert set(labels) == {label}
        found[letter] = labels[label]
    return found


def cells(expected):
    for label, by_site in expected.items():
        for site, letters in zip(SITES, by_site, strict=True):
            for night, letter in zip(NIGHTS, letters, strict=True):
                yield site, night, label, letter


def nightly_row(site, night, label, letter, events_in):
    events = events_in.get(letter.lower(), 0)
    counts = [events, events * letter.isupper(), events * letter.islower()]
    files = 3 if (site, night) == ("Barn", "2025-10-25") else 2
    searched = letter not in "sx" and not (letter == "B" and events_in["new model"])
    return {
        "site": site,
        "night": night,
        "label": label,
        "outcome": OUTCOMES.get(letter, "detected"),
        **dict(
            zip(
                ("events", "verified", "unverified"),
                ["NA"] * 3 if letter in "sx" else counts,
                strict=True,
            )
        ),
        "rejected": events_in["m"] * (letter == "r"),
        "searched_s": 5.0 * files * searched,
        "covered_s": 5.0 * files,
        "recordings": files,
        "unanalysed_recordings": 0,
        "triggered_recordings": 0,
        "gap_s": 0,
        "deaf_s": 10.0 if letter == "s" else 0,
        "set_aside": 0,
    }


def assert_every_cell(out, expected, events_in):
    marks = dict.fromkeys("MbB", "1") | dict.fromkeys("0r", "0")
    history = exported(out, "--format", "history")
    assert [
        (row["site"], night, row["label"], mark)
        for row in history
        for night, mark in list(row.items())[2:]
    ] == [(*where, marks.get(letter, "NA")) for *where, letter in cells(expected)]

    rows = [nightly_row(*cell, events_in) for cell in sorted(cells(expected)) if cell[3] != "-"]
    as_text = [{name: str(value) for name, value in row.items()} for row in rows]
    nightly = exported(out, "--format", "nightly")
    assert [{name: row[name] for name in rows[0]} for row in nightly] == as_text


def test_every_cell_is_right_before_and_after_a_change_of_model(season, events_in, tmp_path):
    assert_every_cell(season, AFTER_REVIEW, events_in | {"new model": False})
    [in_the_car] = [row for row in table(season, "recordings") if not row["site"]]
    assert in_the_car["start_time"] == "2025-10-25T13:00:00+01:00"

    out = shutil.copytree(season, tmp_path / "results")
    cards = [season.parent / name for name in ("second", "colleague")]
    run(*cards, "--out", out, "--model", model_of_small_mammals(tmp_path / "new.tflite"))
    assert_every_cell(out, AFTER_A_CHANGE_OF_MODEL, events_in | {"new model": True})
    occurrences = exported(out, "--format", "darwin-core", "--verdict", "verified")
    assert Counter(row["scientificName"] for row in occurrences) == {
        "Apodemus sylvaticus": events_in["m"],
        "Micromys minutus": events_in["m"],
        "Chiroptera": events_in["b"],
    }


# Both visits: 2 and 3 June, and 23 to 26 October. ? is to check, and - has no result.
ALL_NIGHTS = ["2025-06-02", "2025-06-03", *NIGHTS]
ALL_SITES = ("Barn", "Fen", "Hedge", "Pond", "Top wood")
WITH_WRONG_CLOCKS = {
    #                  Barn       Fen        Hedge      Pond       Top wood
    "Hazel dormouse": ("-- --00", "-- ----", "0- --?0", "-- 0---", "00 00--"),
    "Harvest mouse": ("-- --01", "-- ----", "0- --?0", "-- 0---", "00 00--"),
    "Wood mouse": ("-- --00", "-- ----", "1- --?0", "-- 0---", "11 10--"),
    "small_mammal": ("-- --01", "-- ----", "1- --?0", "-- 0---", "11 10--"),
    "bat": ("-- --10", "-- ----", "1- --00", "-1 1---", "00 10--"),
    "insect": ("-- --00", "-- ----", "0- --00", "-- 0---", "00 00--"),
}
MENDED_AND_ACCEPTED = {
    "Hazel dormouse": ("00 --00", "?0 ----", "00 --?0", "00 0---", "00 00--"),
    "Harvest mouse": ("00 --01", "?0 ----", "00 --?0", "00 0---", "00 00--"),
    "Wood mouse": ("10 --00", "?0 ----", "11 --?0", "00 0---", "11 10--"),
    "small_mammal": ("10 --01", "10 ----", "11 --10", "00 0---", "11 10--"),
    "bat": ("00 --10", "10 ----", "10 --00", "10 1---", "00 10--"),
    "insect": ("00 --00", "00 ----", "00 --00", "00 0---", "00 00--"),
}
AS_PRINTED = {"small_mammal": "Small mammals", "bat": "Bats", "insect": "Insects"}


@pytest.fixture(scope="module")
def two_visits(season, tmp_path_factory):
    folder = tmp_path_factory.mktemp("two_visits")
    out = shutil.copytree(season, folder / "results")
    add_june(folder, out)
    details = "--title", "Mice of the estate", "--client", "The estate", "--author", "The surveyor"
    run("report", "--out", out, *details, "--target", "Hazel dormouse", "Wood mouse")
    return out


@pytest.fixture(scope="module")
def mended(two_visits, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mended")
    out = shutil.copytree(two_visits, folder / "results")
    run("deployments", save(folder / "sheet.csv", sheet_with_june(mended=True)), "--out", out)
    run("thresholds", "--accept", "small_mammal=0", "--out", out)
    return out


def assert_both_visits(out, expected):
    """Check each cell in `history`, in `nightly`, and in the report's table of a site's nights."""
    letters = {
        (site, night, label): letter
        for label, by_site in expected.items()
        for site, row in zip(ALL_SITES, by_site, strict=True)
        for night, letter in zip(ALL_NIGHTS, row.replace(" ", ""), strict=True)
    }
    history = exported(out, "--format", "history")
    assert {
        (row["site"], night, row["label"]): mark
        for row in history
        for night, mark in list(row.items())[2:]
    } == {cell: "NA" if letter in "?-" else letter for cell, letter in letters.items()}

    answers = {cell: letter for cell, letter in letters.items() if letter != "-"}
    as_letter = {"detected": "1", "not detected": "0", "to check": "?"}
    nightly = [row for row in exported(out, "--format", "nightly") if row["outcome"] in as_letter]
    assert {
        (x["site"], x["night"], x["label"]): as_letter[x["outcome"]] for x in nightly
    } == answers

    printed = night_tables((out / "report.html").read_text(encoding="utf-8"))
    assert {
        cell: text if text in "0?" else "1"
        for cell, text in printed.items()
        if text != "\N{EN DASH}"
    } == {
        (site, int(night[-2:]), AS_PRINTED.get(label, label)): letter
        for (site, night, label), letter in answers.items()
    }


def report_of(out):
    return words((out / "report.html").read_text(encoding="utf-8"))


def test_wrong_clocks_are_named_with_their_finds_and_give_no_false_absence(two_visits, events_in):
    assert_both_visits(two_visits, WITH_WRONG_CLOCKS)
    text, mice, bats = report_of(two_visits), events_in["m"], events_in["b"]
    some_mice, some_bats = counted(mice, "event"), counted(bats, "event")
    assert_in_order(
        text,
        "Mice of the estate Client The estate Author The surveyor Date",
        "Survey 5 sites, 2 June to 26 October 2025",
        "Hazel dormouse Muscardinus avellanarius (target)",
        "Looked for, and not found, at 3 sites: Barn, Pond, Top wood. "
        "Not yet decided at 2 sites: Fen, Hedge.",
        "Wood mouse Apodemus sylvaticus (target) "
        "Found, and verified by a person, at 2 sites: Hedge, Top wood. "
        "Looked for, and not found, at 1 site: Pond. Not yet decided at 2 sites: Barn, Fen.",
        "1 night is still to check.",
        "4 recorders' clocks were, or seem to have been, wrong.",
        "Unattended recorders were left at 4 sites",
        "Each site had up to 2 visits.",
        "Site Recorder Nights Habitat Microphone height Barn EEEE 2 to 3 June 2025 Hazel 1.2 "
        "Barn SMU00001 25 to 26 October 2025 Scrub 1.5",
        "Results by visit",
        "Top wood 2 to 3 June 2025 listened on 2 of 2 nights Not found in 2 nights 2 of 2 nights",
        "Top wood 23 to 24 October 2025 listened on 2 of 2 nights "
        "Not found in 2 nights 1 of 2 nights",
        "Hazel dormouse This survey cannot tell how likely it was to be missed, because it was not "
        "found. Wood mouse This survey cannot tell",
        "it was verified on 4 nights, and an estimate needs 5.",
        "Wrong clock, probably at Barn The clock of recorder EEEE seems to show the wrong year: it "
        "made 4 recordings dated 2 to 4 June 2024. They count on no night",
        f"They hold {some_mice} (Wood mouse {mice}), {mice} verified.",
        "was probably made at 22:00 on 2 June 2025.",
        "Wrong clock, probably at Fen The clock of recorder FFFF was not set: it made 4 recordings",
        f"(bats {bats}, small mammals {mice}), none verified.",
        "no earlier than 15:00 on 2 June 2025, when the recorder was put out.",
        "Wrong clock, probably at Hedge The clock of recorder CCCC was reset: it made 2 recordings",
        f"They hold {some_mice} (Wood mouse {mice}), {mice} verified.",
        "no earlier than 02:00 on 3 June 2025, when the last good one ended.",
        "Wrong clock, at Pond The clock of recorder DDDD seems to be 12 hours out",
        f"They hold {some_bats} (bats {bats}), none verified.",
        "was probably made at 22:00 on 2 June 2025.",
        "General Not counted: 1 recording that no single row of the deployment sheet fits",
        "Pond Recorder BBBB was deaf on 1 night (24 October 2025).",
        "Recorder BBBB stopped early, and lost 2 nights (25 to 26 October 2025).",
    )
    assert set(re.findall(r"Recorder (\w+) (?:stopped|started|gave no)", text)) == {"BBBB"}
    assert_fit_for_a_client(text)


def test_mended_clocks_and_an_accepted_score_give_results_and_say_how_sure(mended, events_in):
    assert_both_visits(mended, MENDED_AND_ACCEPTED)
    text, mice = report_of(mended), events_in["m"]
    assert_in_order(
        text,
        "Mice of the estate",
        "Found, and verified by a person, at 3 sites: Barn, Hedge, Top wood. "
        "Looked for, and not found, at 1 site: Pond. Not yet decided at 1 site: Fen.",
        "Small mammals Found, and verified by a person, at 3 sites: Barn, Hedge, Top wood. "
        "Found by the program, and not checked by a person, at 1 site: Fen. "
        "Not found at 1 site: Pond.",
        "2 nights are still to check.",
        f"Small mammals any the surveyor Of {11 * mice} such events, {8 * mice} had been checked, "
        f"and {7 * mice} of those proved right.",
        # unmarked gives 0.5948, and 0.2037 to 0.9231, for these nine histories.
        "the chance of finding it in one night was 59% (95% interval 20% to 92%). "
        "To be 95% sure of finding it takes 4 nights (2 to 14). This rests on 9 visits to sites, "
        "with finds on 6 nights. It leaves out 2 nights still to check",
        "Pond (visit 2) 1 41% (8% to 80%) 3 (up to 13) "
        "Barn (visit 2), Pond (visit 1) 2 16% (1% to 63%) 2 (up to 12)",
    )
    assert "wrong clock" not in text.lower()
    assert_fit_for_a_client(text)


def test_a_report_on_some_sites_and_nights_says_nothing_of_the_others(two_visits, tmp_path):
    part = "--site", "top wood", "--site", "Hedge", "--first-night", "2025-10-01"
    run("report", "--out", two_visits, "--to", tmp_path / "report.html", *part)
    text = report_of(tmp_path)
    assert_in_order(
        text,
        "Mice of the estate",
        "only part of the survey: Top wood and Hedge, on the nights from 1 October 2025.",
        "at 1 site: Top wood. Not yet decided at 1 site: Hedge.",
        "The recorders made 8 recordings",
    )
    assert not re.search("Barn|Pond|Fen|June|CCCC|[Ww]rong clock", text)


def test_on_paper_each_page_names_its_site_and_on_a_phone_it_fits(two_visits, tmp_path):
    with chromium() as browser:
        page = browser.new_page(viewport=PHONE)
        page.goto((two_visits / "report.html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
        # On short paper, a site needs several pages.
        page.pdf(path=tmp_path / "report.pdf", width="210mm", height="150mm")
    pages = [" ".join(x.extract_text().split()) for x in PdfReader(tmp_path / "report.pdf").pages]
    of_sites = [text for text in pages if re.search(r"Listening \(|\(events\)|Score \d", text)]
    named = [[site for site in ALL_SITES if site in text] for text in of_sites]
    assert all(len(sites) == 1 for sites in named) and len(named) > len(ALL_SITES)
    for text in of_sites:  # Each picture is on the page of its name and its caption.
        names = re.findall(r"(?:mouse|Bats) ?(?:verified|not checked)", text.replace("ﬁ", "fi"))
        assert len(names) == text.count("ms from the start") == text.count("Score ")
