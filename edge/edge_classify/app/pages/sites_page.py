"""Step 3: where each recorder stood and when, and wrong clocks."""

from functools import partial
from pathlib import Path

from flask import Blueprint, request
from werkzeug import Response

from edge_classify.app.handling import Json, kept, open_survey, render, results
from edge_classify.app.jobs import by_its_name
from edge_classify.app.pages.common import go_to, render_page, saved_uploads, start_change
from edge_classify.app.steps import Overview
from edge_classify.batch.results_folder import apply_sheet
from edge_classify.store.database import open_store
from edge_classify.survey import sheet_editing
from edge_classify.survey.sheet import read_sheet_table
from edge_classify.survey.sheet_matching import Sheet
from edge_classify.survey.wrong_clocks import dismiss_clock

_MOST_ROWS = 1000
routes = Blueprint("sites", __name__, url_prefix="/sites")


@routes.get("")
def page() -> str:
    if open_survey().is_running("cards"):
        return render_page("sites", rows=None)
    with results() as store:
        rows = sheet_editing.table_rows(store)
    headings, cells = sheet_editing.table_cells(rows)
    return render_page(
        "sites",
        rows=rows,
        headings=headings,
        cells=cells,
        digest=sheet_editing.saved_digest(rows),
        removable=sheet_editing.removable_rows(rows),
        most_rows=_MOST_ROWS,
    )


@routes.get("/clocks")
def clocks() -> Json:
    with results() as store:
        return {"html": render("clocks.html", clocks=kept(Overview).clocks.current(store))}


@routes.get("/first-recordings")
def first_recordings() -> Json:
    with results() as store:
        clocks = kept(Overview).stays.current(store)
    return {"html": render("first_recordings.html", clocks=clocks)}


@routes.get("/notes")
def notes() -> Json:
    with results() as store:
        return {"html": render("notes.html", notes=kept(Overview).notes.current(store))}


@routes.post("/table")
def save_table() -> Response | Json:
    headings, cells = request.form.getlist("heading"), request.form.getlist("cell")
    with results() as store:
        sheet_editing.refuse_if_changed(store, request.form.get("digest", ""))
        return _apply("Saving the sites", sheet_editing.edited_sheet(store, headings, cells))


@routes.post("/sheet")
def use_sheet() -> Response | Json:
    path = saved_uploads()[0]
    work = partial(_use_sheet, open_survey().folder, path)
    return start_change("sites", f"Reading {path.name}", work)


@routes.post("/clock")
def correct_clock() -> Response | Json:
    recording_id, form = request.form.get("recording", 0, int), request.form
    with results() as store:
        sheet = sheet_editing.with_clock_mended(
            store, recording_id, form["time"], form.get("site", "")
        )
    return _apply("Correcting the clock", sheet)


@routes.post("/clock-was-right")
def keep_clock() -> Response | Json:
    with results() as store:
        dismiss_clock(store, request.form["clock"])
    return go_to("sites")


def _use_sheet(out: Path, path: Path) -> list[str]:
    with open_store(out) as store, by_its_name(path) as upload:
        sheet = sheet_editing.uploaded_sheet(store, read_sheet_table(upload))
    return apply_sheet(out, sheet)


def _apply(title: str, sheet: Sheet) -> Response | Json:
    return start_change("sites", title, partial(apply_sheet, open_survey().folder, sheet))
