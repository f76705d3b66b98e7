import re
from datetime import datetime, timedelta

from edge_classify.report.attention import survey_notes
from edge_classify.store.analyses import current_analyses, set_coverage
from tests.support.batch import run
from tests.support.reports import assert_fit_for_a_client, assert_in_order, report, words
from tests.support.surveys import DUSK, call, exported, record
from tests.support.wavs import audiomoth_wav, hiss, save

NIGHT = timedelta(days=1)


def apply(store, *lines):
    sheet = save(store.folder.parent / "sheet.csv", "\n".join(lines))
    run("deployments", sheet, "--out", store.folder)


def test_many_empty_files_are_one_line_and_no_change_of_summer_time(tmp_path):
    content = audiomoth_wav(hiss(250_000), start=DUSK, zone="UTC")
    save(tmp_path / "card" / f"{DUSK:%Y%m%d_%H%M%S}.WAV", content)
    for minutes in range(10, 310, 10):
        save(tmp_path / "card" / f"{DUSK + timedelta(minutes=minutes):%Y%m%d_%H%M%S}.WAV", b"")
    sheet = save(tmp_path / "sheet.csv", "site,folder,timezone\nhedge,card,Europe/London")
    result = run(tmp_path / "card", "--out", tmp_path / "out", "--deployments", sheet, expect=3)
    assert "summer time" not in result
    text = words((tmp_path / "out/report.html").read_text(encoding="utf-8"))
    assert "30 files not analysed (the first is 20240903_224000.WAV). Reason: " in text
    assert "20240903_225000" not in text


def test_faults_that_differ_only_in_their_numbers_share_a_line(store):
    for n, reason in enumerate(["It holds 3 s.", "It holds 4.5 s.", "It is empty."]):
        record(store, seconds=0.01, status="unreadable", reason=reason, file=f"{n}.wav")
    assert [note.text for note in survey_notes(store)][-2:] == [
        "2 files not analysed (0.wav, 1.wav). Reason, for the first: It holds 3 s.",
        "1 file not analysed (2.wav). Reason: It is empty.",
    ]


def test_of_two_recorders_at_a_site_the_deaf_one_is_named(store):
    for recorder in ("GOOD", "DEAF"):
        record(store, recorder=recorder, seconds=0.2)
    last = max(each.id for each in current_analyses(store))
    set_coverage(store, last, frames=0, analysed_s=0.2, deaf_s=0.2, deafness="silent microphone")
    [(site, text, _)] = survey_notes(store)
    assert (site, text[:54]) == ("hedge", "Recorder DEAF was deaf on 1 night (3 September 2024). ")


def test_what_was_made_of_a_recorders_contradictions_is_stated_once(store):
    for night in range(2):
        record(store, [], DUSK + night * NIGHT, file=f"2023010{night + 1}_220000.WAV", recorder="A")
    text = words(report(store))
    assert "Recorder A, 2 recordings: The file's name and its metadata give different times" in text
    assert_fit_for_a_client(text)
    assert "give clock_offset_s" in survey_notes(store)[-1].remedy


def test_a_stray_date_is_a_wrong_clock_and_no_lost_nights(store):
    for start in (datetime(2017, 3, 5, 23), DUSK, DUSK + NIGHT):
        record(store, [], start)
    text = words(report(store))
    assert "seems to show the wrong date: it made 1 recording dated 5 March 2017." in text
    assert "no usable recordings" not in text


def test_finds_at_no_site_are_stated_beside_the_target_that_they_could_be(store):
    record(store, [call("small_mammal")], DUSK - 9 * NIGHT, recorder="A")
    record(store, recorder="A")
    apply(store, "site,recorder,start,end", "hedge,A,2024-09-03,2024-09-03")
    run("report", "--out", store.folder, "--target", "Black rat")
    assert_in_order(
        words(report(store)),
        "not found, at 1 site: hedge. Not counted: 1 event of this animal, or possibly so",
        "sheet fits, with 1 event (small mammals 1), none verified.",
    )


def test_a_recorder_that_stops_early_is_known_by_the_others_or_by_the_sheet(store):
    for site, nights in (("hedge", 4), ("pond", 4), ("barn", 2)):
        for night in range(nights):
            record(store, [], DUSK + night * NIGHT, site=site, recorder=site, seconds=0.2)
    assert [n.site for n in survey_notes(store) if "may have stopped" in n.text] == ["barn"]
    # The hedge's recorder may have been fetched on the 7th. The barn's cannot have been.
    rows = "hedge,hedge,2024-09-07", "pond,pond,2024-09-09 10:00", "barn,barn,2024-09-07", "fen,x,"
    apply(store, "site,recorder,end", *rows)
    assert [note[:2] for note in survey_notes(store)] == [
        ("barn", "Recorder barn stopped early, and lost 3 nights (5 to 7 September 2024)."),
        ("fen", "No recordings: the deployment sheet lists this site, but none fits it."),
        ("pond", "Recorder pond stopped early, and lost 2 nights (7 to 8 September 2024)."),
    ]
    assert re.search(
        r"Night 3 4 5 6 7 Listening \S+ 0.2 0.2( \N{EN DASH}){3}", words(report(store))
    )


def test_a_late_start_and_a_site_with_no_recordings_are_not_lost_from_view(store):
    for site in ("hedge", "pond"):
        record(store, [], DUSK, site=site, recorder=site, seconds=0.2)
    rows = "hedge,hedge,2024-09-03 09:00", "pond,pond,2024-08-30 15:00", "fen,x,2024-09-03"
    apply(store, "site,recorder,start", *rows)
    assert "fen No result: no recordings hedge 3 September 2024" in words(report(store))
    assert [note[:2] for note in survey_notes(store) if "late" in note.text] == [
        ("pond", "Recorder pond started late, and lost 4 nights (30 August to 2 September 2024).")
    ]
    history = exported(store.folder, "--format", "history", "--label", "bat")
    marks = {row["site"]: row["2024-09-03"] for row in history}
    assert marks == {"fen": "NA", "hedge": "0", "pond": "0"}
    run("exclude", "1", "--out", store.folder)
    text = words(report(store))
    assert_in_order(text, "fen No result: no recordings", "pond No result: recordings excluded")


def test_a_site_whose_recordings_were_all_excluded_is_not_said_to_have_none(store, tmp_path):
    record(store, [], DUSK, recorder="A", seconds=0.2)
    record(store, [], site="pond", recorder="B", seconds=0.2, clock_time=None)
    record(store, [], site="wood", recorder="C", seconds=0.2)
    rows = "hedge,A,2024-09-03,2024-09-03", "hedge,A,2024-10-03,2024-10-03", "pond,B,,"
    apply(store, "site,recorder,start,end", *rows)
    for folder in "01":
        run("exclude", folder, "--out", store.folder)
    assert_in_order(
        words(report(store)),
        "3 September 2024 listened on 0 of 1 night No result recordings excluded",
        "3 October 2024 listened on 0 of 1 night No result no recordings",
        "pond No result: recordings excluded",
    )
    run("report", "--out", store.folder, "--site", "pond", "--to", page := tmp_path / "pond.html")
    assert "A person excluded the recordings from these sites" in page.read_text(encoding="utf-8")
    assert [note.text for note in survey_notes(store) if note.site == "pond"] == [
        "A person excluded recordings with no date or a doubtful clock. They do not count."
    ]


def test_a_triggered_recorder_with_no_log_is_not_said_to_have_stopped(store):
    for recorder, device in (("A", "Song Meter Mini Bat"), ("B", "AudioMoth")):
        record(store, [], DUSK + NIGHT, recorder=recorder, device=device, triggered=True)
    rows = (f"{name},{name},2024-09-03 15:00,2024-09-07 10:00" for name in "AB")
    apply(store, "site,recorder,start,end", *rows)
    quiet, late, early = (note.text for note in survey_notes(store))
    assert quiet.startswith("Recorder A saved nothing usable on 3 nights (3 September 2024, 5 to 6")
    assert "may or may not have been listening" in quiet
    assert "B started late" in late and "B stopped early, and lost 2 nights" in early


def test_the_client_reads_the_fact_and_the_surveyor_the_remedy_too(store):
    record(store, zone="UTC")
    [note] = survey_notes(store)
    assert note.remedy == "Give the timezone in a deployment sheet."
    assert note.text in (text := words(report(store))) and note.remedy not in text


def test_excluded_nights_are_not_blamed_on_the_recorder(store):
    for night in (0, 1, 3, 4, 30):
        record(store, [], DUSK + night * NIGHT, recorder="A", seconds=0.2)
    rows = "hedge,A,2024-09-03,2024-09-07", "hedge,A,2024-10-03,2024-10-03"
    apply(store, "site,recorder,start,end", *rows)
    for folder in "034":
        run("exclude", folder, "--out", store.folder)
    assert [note.text for note in survey_notes(store) if note.site] == [
        "A person excluded recordings of 3 nights (3 September 2024, 7 September 2024, "
        "3 October 2024). They do not count.",
        "Recorder A gave no usable recordings on 1 night (5 September 2024).",
    ]
