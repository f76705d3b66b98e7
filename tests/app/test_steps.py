"""The steps other than Check, through the web application: who may use them, and the sites."""

import re
from datetime import datetime, timedelta
from html import unescape
from io import BytesIO, StringIO
from pathlib import Path
from zipfile import ZipFile

import pytest
from werkzeug.datastructures import MultiDict

from edge_classify.app.access import Access
from edge_classify.app.cards import plugged_in_cards, typed_folder
from edge_classify.app.server import create_app
from edge_classify.app.species_work import take_back_import
from edge_classify.app.workspace import Workspace
from edge_classify.batch.results_folder import (
    apply_deployments,
    exclude_recordings,
    refuse_the_card,
)
from edge_classify.detect.naming import Naming
from edge_classify.errors import UserError
from edge_classify.export.formats import export
from edge_classify.store import verdicts
from edge_classify.store.deployments import clock_readings
from edge_classify.store.labels import add_library_model
from edge_classify.store.selection import Selection, find_event
from edge_classify.store.suggestions import standing_imports
from edge_classify.survey import sheet_editing
from edge_classify.survey.placing import Correction, Placer, StatedPlace
from edge_classify.survey.sheet import read_sheet_table
from edge_classify.survey.sheet_matching import Sheet
from edge_classify.survey.thresholds import set_thresholds
from edge_classify.survey.wrong_clocks import wrong_clocks
from tests.support.surveys import DUSK, analyse, call, file_of, name_events, record
from tests.support.wavs import DEVICE, audiomoth_wav, hiss, save

DAY = timedelta(days=1)
TOKEN = "a-token-of-enough-letters"
OTHER_STEPS = ["/survey", "/cards", "/sites", "/species", "/results", "/folders", "/jobs/cards"]


@pytest.fixture
def workspace(store, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "home/.config"))
    opened = Workspace(store.folder, is_whole=True)
    yield opened
    opened.close()


@pytest.fixture
def client(workspace):
    return create_app(workspace, Access.for_host("127.0.0.1")).test_client()


def test_beyond_loopback_only_checking_is_offered_even_with_the_token(store):
    client = create_app(store.folder, Access.for_host("0.0.0.0", TOKEN)).test_client()
    client.get(f"/?token={TOKEN}")
    assert 'href="/cards"' not in client.get("/").text
    assert {client.get(path).status_code for path in OTHER_STEPS} == {404}
    assert client.post("/cards/look", data={"folder": str(store.folder)}).status_code == 404


@pytest.mark.parametrize(
    "foreign",
    [
        {"Origin": "http://elsewhere.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "iframe"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "empty"},
        {"Host": "elsewhere.example"},
    ],
)
def test_no_other_web_page_can_use_any_address(client, workspace, foreign):
    headers = {"Sec-Fetch-Dest": "empty"} | foreign
    for rule in client.application.url_map.iter_rules():
        for method in rule.methods & {"GET", "POST"}:
            path = re.sub(r"<[^>]+>", "1", rule.rule)
            assert client.open(path, method=method, headers=headers).status_code == 403, path
    assert workspace.survey.jobs == {}


def test_a_tab_of_one_survey_cannot_judge_the_events_of_another(client, store):
    [event] = record(store, [call()])
    key = re.search(r'data-survey="(\w+)"', client.get("/check").text)[1]
    assert client.post("/survey/new", data={"title": "Second"}).json == {"next": "/cards"}
    verdict = {"events": [{"id": event, "revision": None}], "verdict": "rejected"}
    assert client.post("/verdicts", json=verdict, headers={"X-Survey": key}).status_code == 409
    client.post("/survey/open", data={"folder": f'"{store.folder}"'})
    assert "<b>Second</b>" in client.get("/survey").text
    assert client.post("/verdicts", json=verdict, headers={"X-Survey": key}).status_code == 200


def test_a_survey_is_never_started_on_a_card_or_with_a_bad_target(client, tmp_path):
    card = tmp_path / "sd"
    save(card / "CONFIG.TXT", f"Device ID                       : {DEVICE}\n")
    save(tmp_path / "copied" / "20240903_223000.WAV", b"")
    for folder in (card, card / "results", tmp_path / "copied"):
        refused = client.post("/survey/new", data={"title": "Top wood", "folder": str(folder)})
        assert "never written to" in refused.json["error"]
    assert [path.name for path in card.iterdir()] == ["CONFIG.TXT"]
    refused = client.post("/survey/new", data={"title": "Top wood", "targets": "Rat, noise"})
    assert "cannot be a target" in refused.json["error"]
    assert not (tmp_path / "home").exists()


def test_without_a_survey_every_step_leads_to_the_first():
    client = create_app(Workspace(is_whole=True), Access.for_host("127.0.0.1")).test_client()
    for step in ("", "cards", "sites", "check", "species", "results"):
        assert client.get(f"/{step}", headers={"Accept": "text/html"}).location == "/survey"


def test_a_disk_laid_out_by_a_recorder_is_offered_and_never_written_to(
    client, tmp_path, monkeypatch
):
    cards = ["daily/20240903/1.WAV", "moth/1.WAV", "song meter/Data/1.wav"]
    for name in [*cards, "camera/DCIM/1.jpg", "backup/Top wood/1.wav"]:
        save(tmp_path / "media" / name, b"")
    disks = sorted((tmp_path / "media").iterdir())
    monkeypatch.setattr("os.path.ismount", lambda folder: Path(folder) in disks)
    monkeypatch.setattr("edge_classify.app.cards.disks", lambda: disks)
    assert [card.name for card in plugged_in_cards()] == ["daily", "moth", "song meter"]
    for card in plugged_in_cards():
        refused = client.post("/survey/new", data={"title": "A", "folder": str(card / "survey")})
        assert "never written to" in refused.json["error"]
        with pytest.raises(UserError, match="never written to"):
            refuse_the_card(card / "survey", list(card.iterdir()))
    with pytest.raises(UserError, match="whole path"):
        typed_folder("my card")


def test_undated_recordings_are_not_counted_as_a_night_to_check(client, store):
    record(store, [call("small_mammal")])
    record(store, [call("small_mammal")], site="pond", clock_time=None)
    waiting = "1 night and the undated recordings of 1 site"
    assert f"{waiting} to check" in str(client.get("/steps").json)
    answer = client.get("/workload").json
    assert answer["words"] == f"{waiting} to check, in 2 decisions"
    assert answer["workload"]["what_waits"] == waiting


def test_a_row_whose_recordings_were_excluded_is_not_said_to_have_none(client, store, tmp_path):
    record(store, recorder="A")
    sheet = "site,recorder,start,end\nhedge,A,2024-09-03,2024-09-03\nhedge,A,2024-10-03,2024-10-03"
    apply_deployments(store.folder, save(tmp_path / "sheet.csv", sheet))
    exclude_recordings(store.folder, None, "hedge", restore=False)
    holds = re.findall('<td class="holds">([^<]+)', client.get("/sites").text)
    assert holds == ["Recordings excluded", "No recordings"]


def test_the_demo_has_its_own_folder_and_takes_no_real_card(client, workspace, store, tmp_path):
    client.post("/survey/demo")
    workspace.survey.jobs["cards"].wait()
    page = client.get("/cards").text
    assert "card has been read" in page and "Browse" not in page
    assert workspace.survey.folder.is_relative_to(tmp_path / "home") and placed(store) == []
    assert "to check" in str(client.get("/steps").json)

    client.post("/results/download", data={"name": "clips", "label": "small_mammal"})
    workspace.survey.jobs["results"].wait()
    link = re.search(r'href="([^"]+)" download', client.get("/results").text)[1]
    with client.get(link) as answer:
        clips = [name for name in ZipFile(BytesIO(answer.data)).namelist() if ".wav" in name]
    assert clips and all(name.startswith("small_mammal/") for name in clips)


def test_another_programs_table_is_brought_in_and_taken_back(client, workspace, store):
    [event] = record(store, [call()])
    table = f"IN FILE,AUTO ID*,MATCH RATIO\n{file_of(store, event).name},PIPPIP,0.9\n".encode()
    client.post("/species/imports", data={"file": (BytesIO(table), "id.csv")})
    workspace.survey.jobs["species"].wait()
    page = client.get("/species").text
    assert "1 suggestion" in page, page
    take_back_import(store.folder, re.search(r'name="digest" value="(\w+)"', page)[1])
    assert "1 suggestion" not in client.get("/species").text


def finished(client, workspace, step):
    workspace.survey.jobs[step].wait()
    return unescape(client.get(f"/{step}").text)


def test_each_table_is_imported_by_itself_and_refused_verdicts_are_shown_as_refused(
    client, workspace, store
):
    kept, judged_since = record(store, [call(), call(offset_s=0.7)], site="RIVER SOURCE")
    export(store, "csv", Selection(), stream := StringIO())
    verdicts.confirm(store, judged_since)
    tables = {
        "edited.csv": stream.getvalue().replace(",48000.0,,", ",48000.0,rejected,"),
        "id.txt": f"IN FILE,AUTO ID*,MATCH RATIO\n{file_of(store, kept).name},PIPPIP,0.9\n",
        "shopping.csv": "eggs,milk\n6,1\n",
    }
    files = [(BytesIO(text.encode()), name) for name, text in tables.items()]
    client.post("/species/imports", data={"file": files, "reviewer": "AB"})
    page = finished(client, workspace, "species")
    assert "Not taken, as the results may be newer:" in page and "--overrule" not in page
    assert "Not brought in: shopping.csv is not" in page and str(workspace.scratch) not in page
    assert {each.file for each in standing_imports(store)} == {"edited.csv", "id.txt"}
    assert (find_event(store, kept).verdict, find_event(store, kept).reviewer) == ("rejected", "AB")


def test_a_downloads_notes_are_whole_and_name_no_command(client, workspace, store):
    [event] = record(store, [call()], site="RIVER SOURCE")
    verdicts.relabel(store, event, name="Hazel dormouse")
    verdicts.write_note(store, event, "by the gate", "")
    client.post("/results/download", data={"name": "records"})
    notes = " ".join(re.findall(r'"caution">([^<]*)', finished(client, workspace, "results")))
    assert "Notes (1) may give a site away" in notes and "Give it under Sites" in notes
    assert not re.search("--|edge-classify|Wrote", notes)


def test_an_uploaded_sheet_fills_the_table_and_says_how_it_was_decoded(client, workspace, store):
    record(store, [call()])
    sheet = f"Site;Recorder;Habitat\nForêt;{DEVICE};<hazel>\n".encode("cp1252")
    client.post("/sites/sheet", data={"file": (BytesIO(sheet), "../my sites.csv")})
    workspace.survey.jobs["sites"].wait()
    page = client.get("/sites").text
    assert 'value="Forêt"' in page and 'value="&lt;hazel&gt;"' in page
    assert re.search(r'">[_ .]*my sites.csv was read as Western European', unescape(page))


def placed(store):
    return [(each.site, each.site_time) for each in clock_readings(store)]


def apply(store, sheet):
    Placer(store, StatedPlace(sheet=sheet, correction=Correction.ALL)).settle()


def save_table(store, **changes):
    """Save the table as it is offered, with these cells changed in its first row."""
    headings, lines = sheet_editing.table_cells(sheet_editing.table_rows(store))
    for heading, text in changes.items():
        lines[0][headings.index(heading)] = text
    apply(store, sheet_editing.edited_sheet(store, headings, [c for line in lines for c in line]))


def upload(store, folder, sheet):
    table = read_sheet_table(save(folder / "sheet.csv", sheet))
    apply(store, sheet_editing.uploaded_sheet(store, table))


def mend_first(store, clocks, typed, site=""):
    apply(store, sheet_editing.with_clock_mended(store, clocks[0].recording_ids[0], typed, site))


def test_saving_the_offered_rows_moves_nothing_even_where_a_recorder_moved_in_a_night(store):
    for hours, site in [(0, "A"), (24, "A"), (26, "B"), (48, "B"), (24 * 40, "A")]:
        record(store, start=DUSK + timedelta(hours=hours), site=site)
    before = placed(store)
    save_table(store)
    assert placed(store) == before
    assert [(r.is_saved, r.recordings) for r in sheet_editing.table_rows(store)] == [
        (True, 2),
        (True, 2),
        (True, 1),
    ]


def test_a_mistake_in_the_table_is_named_by_its_line(store):
    record(store)
    with pytest.raises(UserError, match=r"The table, line 1: 'soon' under 'start' is not a date"):
        save_table(store, start="soon")


@pytest.mark.parametrize("dates", [None, {}, {"start": "2024-09-01", "end": "2024-09-10"}])
def test_a_clock_that_was_reset_is_mended_and_the_good_nights_stay(store, tmp_path, dates):
    unset = datetime(2000, 1, 1, 3)
    for start in (DUSK, DUSK + DAY, unset, unset + DAY):
        content = audiomoth_wav(hiss(25_000, start.day), start=start)
        path = save(tmp_path / "card" / f"{start:%Y%m%d_%H%M%S}.WAV", content)
        analyse(store, path, [], site="hedge")
    if dates is not None:
        save_table(store, **dates)
    mend_first(store, wrong_clocks(store), "2024-09-05 22:30", site="hedge")
    assert placed(store) == [("hedge", DUSK + night * DAY) for night in range(4)]
    assert wrong_clocks(store) == []
    for sheet in (f"site,recorder\ncopse,{DEVICE}", "site,start,end\nride,2024-09-02,2024-09-09"):
        upload(store, tmp_path, sheet)
        site = sheet.splitlines()[1].partition(",")[0]
        assert placed(store) == [(site, DUSK + night * DAY) for night in range(4)]


def test_a_clock_that_only_the_user_knows_to_be_wrong_is_mended_and_mended_again(store):
    for start in (DUSK, DUSK + DAY):
        record(store, start=start)
    for true_time in (DUSK + 30 * DAY, DUSK - timedelta(hours=1)):
        mend_first(store, sheet_editing.clocks_of_stays(store), str(true_time))
        assert placed(store) == [("hedge", true_time), ("hedge", true_time + DAY)]
    with pytest.raises(UserError, match="cannot have been made"):
        mend_first(store, sheet_editing.clocks_of_stays(store), "2099-01-01 22:00")


def test_an_uploaded_sheet_undoes_a_correction_only_if_it_has_a_column_for_clocks(store, tmp_path):
    record(store)
    mend_first(store, sheet_editing.clocks_of_stays(store), str(DUSK + 30 * DAY))
    upload(store, tmp_path, f"site,recorder,habitat\nhedge,{DEVICE},hazel")
    assert placed(store) == [("hedge", DUSK + 30 * DAY)]
    upload(store, tmp_path, f"site,recorder,clock_offset_s\nhedge,{DEVICE},0")
    assert placed(store) == [("hedge", DUSK)]


def test_a_disagreement_stands_before_signing(client, store):
    [event] = record(store, [call("small_mammal")])
    verdicts.reject(store, event, reviewer="First")
    verdicts.relabel(store, event, name="Brown rat", reviewer="Second")
    html = client.get("/results/readiness").json["html"]
    assert "People disagree on 1 event." in html and "Nothing is left open" not in html
    [link] = re.findall(r'href="([^"]*)">See the disputes', html)
    assert client.get(link, follow_redirects=True).status_code == 200


def test_a_raised_threshold_is_pointed_out_beside_the_downloads(client, store):
    record(store, [call("small_mammal", score=0.7)])
    assert "raised threshold" not in client.get("/results/readiness").json["html"]
    set_thresholds(store, ["small_mammal=0.9"])
    html = client.get("/results/readiness").json["html"]
    assert "raised threshold, for small mammal at hedge: 1 unchecked event" in html


def test_a_clock_that_was_right_no_longer_stands_before_signing(client, store):
    for hours in (12, 14, 17):
        record(store, start=DUSK + timedelta(hours=hours))
    assert "1 clock may be wrong" in client.get("/results/readiness").json["html"]
    [key] = re.findall(r'name="clock" value="([^"]*)"', client.get("/sites/clocks").json["html"])
    client.post("/sites/clock-was-right", data={"clock": unescape(key)})
    assert "may be wrong" not in client.get("/results/readiness").json["html"]
    assert not client.get("/sites/clocks").json["html"].strip()


def test_a_table_that_was_shown_before_a_correction_cannot_undo_it(client, store):
    record(store)
    shown = re.findall(r'name="(cell|heading|digest)" value="([^"]*)"', client.get("/sites").text)
    mend_first(store, sheet_editing.clocks_of_stays(store), str(DUSK + DAY))
    refused = client.post("/sites/table", data=MultiDict(shown))
    assert "changed since this table was shown" in refused.json["error"]


def test_only_a_row_that_would_stay_away_can_be_removed(store, tmp_path):
    record(store)
    assert sheet_editing.removable_rows(sheet_editing.table_rows(store)) == [False]
    upload(store, tmp_path, f"site,recorder\nhedge,{DEVICE}\nhedge,spare\nride,other")
    rows = sheet_editing.table_rows(store)
    kept = [
        row.deployment
        for row, x in zip(rows, sheet_editing.removable_rows(rows), strict=True)
        if not x
    ]
    assert [row.recorder for row in kept] == [DEVICE]
    apply(store, Sheet("The table", kept))
    assert [row.deployment for row in sheet_editing.table_rows(store)] == kept


def test_records_take_their_terms_from_the_page_and_are_not_saved_once_outdated(
    client, workspace, store
):
    [event] = record(store, [call()])
    verdicts.relabel(store, event, name="Our vole")
    terms = {
        "identified_by": "Brown, A",
        "dataset": "Top wood",
        "licence": "OGL",
        "taxon_ids": "Our vole=KEY1",
        "scientific_names": "Our vole=Myodes glareolus\r\n",
    }
    client.post("/results/download", data={"name": "darwin-core", **terms})
    job = workspace.survey.jobs["results"]
    assert "data-saves-itself" in finished(client, workspace, "results")
    written = job.ending.result.path.read_text()
    assert all(x in written for x in ("Brown, A", "Top wood", "OGL", "KEY1", "Myodes glareolus"))

    workspace.survey.jobs["results"] = job
    verdicts.reject(store, event)
    page = finished(client, workspace, "results")
    assert "out of date" in page and "data-saves-itself" not in page


def test_a_browser_gets_a_refusal_as_a_page_and_a_script_as_data(client):
    chromium = "text/html,application/xml;q=0.9,*/*;q=0.8,application/signed-exchange;v=b3;q=0.7"
    assert "cannot be shown" in client.get("/nothing", headers={"Accept": chromium}).text
    assert "error" in client.get("/nothing", headers={"Accept": "*/*"}).json


def test_every_file_that_a_step_names_is_served(client):
    for step in ("survey", "check"):
        for path in re.findall(r'"/?(static/[^"]+)"', client.get(f"/{step}").text):
            with client.get(f"/{path}") as answer:
                assert answer.status_code == 200, path


def test_a_mistyped_target_is_pointed_out_before_the_report_is_signed(client):
    client.post("/survey/details", data={"title": "Top wood", "targets": "harvest mose"})
    assert "is not a known animal" in client.get("/results/readiness").text


def test_check_offers_the_author_as_the_reviewer(client):
    client.post("/survey/details", data={"title": "Top wood", "author": 'The "surveyor"'})
    assert 'id="reviewer" value="The &#34;surveyor&#34;"' in client.get("/check").text


def test_a_model_that_cannot_be_read_blocks_neither_check_nor_species(client, store):
    [event_id] = record(store, [call()])
    add_library_model(store, "broken-1", b"no model")
    for path in (f"/events/{event_id}", f"/events/{event_id}/evidence"):
        assert client.get(path).status_code == 200
    assert re.search("broken-1.*cannot be read.*Remove", client.get("/species").text)


def test_a_learned_name_is_shown_as_a_guess_with_its_own_score(client, store):
    [event] = record(store, [call("small_mammal", score=0.926)])
    name_events(store, [event], Naming("Wood mouse", score=0.5))
    shown = unescape(client.get(f"/events/{event}").text)
    assert "score 0.5" in shown and "0.926" not in shown.partition("<p")[0]
    assert "Wood mouse is the model" in shown
