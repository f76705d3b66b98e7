"""Step 6: the report, and each export by what it is for."""

from functools import partial

from flask import Blueprint, abort, request, send_from_directory
from werkzeug import Response

from edge_classify.app.cards import unfinished_runs
from edge_classify.app.downloads import OFFERS, make_download
from edge_classify.app.handling import Json, kept, open_survey, render, results, workspace
from edge_classify.app.pages.common import form_as, go_to, render_page
from edge_classify.app.requests import WantedDownload
from edge_classify.app.steps import Overview
from edge_classify.export.publishing import LICENCES
from edge_classify.store.deployments import known_sites
from edge_classify.store.labels import known_labels
from edge_classify.store.selection import Selection
from edge_classify.store.survey_settings import survey_details
from edge_classify.store.totals import raised_labels
from edge_classify.store.verdicts import disagreements
from edge_classify.survey.checking import unfound_notes
from edge_classify.survey.details import doubts_about_targets
from edge_classify.survey.outcomes import Survey, unfound_by_night
from edge_classify.survey.raised_threshold import left_out_notes

routes = Blueprint("results", __name__, url_prefix="/results")


@routes.get("")
def page() -> str:
    with results() as store:
        sites, labels, changes = known_sites(store), known_labels(store), store.count_changes()
    offers = list(OFFERS.values())
    return render_page(
        "results",
        offers=offers,
        sites=sites,
        labels=labels,
        changes=changes,
        licences=LICENCES,
        asked=request.args,
    )


@routes.get("/readiness")
def readiness() -> Json:
    survey, overview = open_survey(), kept(Overview)
    with results() as store:
        overview.count(survey, store)
        doubts = list(doubts_about_targets(store, survey_details(store).targets))
        unfound = unfound_notes(unfound_by_night(store, Selection()))
        # Judging every night is slow, and few surveys have a raised threshold.
        left_out = left_out_notes(Survey(store, Selection())) if raised_labels(store) else []
        disputes = len(disagreements(store, Selection()))
    is_unfinished = bool(unfinished_runs(survey.folder))
    html = render(
        "readiness.html",
        overview=overview,
        is_unfinished=is_unfinished,
        doubts=doubts,
        unfound=unfound,
        left_out=left_out,
        disputes=disputes,
    )
    return {"html": html}


@routes.post("/download")
def download() -> Response | Json:
    survey, wanted = open_survey(), form_as(WantedDownload)
    offer = OFFERS.get(wanted.name) or abort(404, "There is no such export.")
    scratch = workspace().new_scratch_folder()
    work = partial(
        make_download, survey.folder, offer.name, wanted.selection, wanted.options, scratch
    )
    survey.start("results", f"Preparing “{offer.purpose}”", work)
    return go_to("results", wanted.model_dump(exclude={"name"}, exclude_defaults=True))


@routes.get("/files/<path:name>")
def file(name: str) -> Response:
    """The browser only saves these, and never shows one as a page of the app."""
    return send_from_directory(workspace().scratch, name, as_attachment=True)
