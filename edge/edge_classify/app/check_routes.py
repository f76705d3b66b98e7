"""The Check page, and the routes that choose its events: by the nights that wait, or by filters."""

import io
from datetime import date
from itertools import groupby

from flask import Blueprint, send_file
from werkzeug import Response

from edge_classify.app.checklist import Checklist
from edge_classify.app.handling import (
    Json,
    body_as,
    kept,
    query_as,
    render,
    results,
    suggester,
    workspace,
)
from edge_classify.app.requests import (
    AcceptedScore,
    ClipReading,
    Filters,
    NightsRequest,
    PrecisionRequest,
    QueueRequest,
    Request,
    WorkloadRequest,
)
from edge_classify.app.steps import render_step
from edge_classify.export.tables import write_disagreements
from edge_classify.names import SPECIES
from edge_classify.species.clip_features import add_some_features
from edge_classify.species.suggester import most_like
from edge_classify.store import verdicts
from edge_classify.store.deployments import known_sites
from edge_classify.store.labels import known_labels
from edge_classify.store.review_queue import Order, Queue, count_events, read_queue
from edge_classify.store.selection import find_event
from edge_classify.store.suggestions import suggested_names
from edge_classify.store.survey_settings import survey_details
from edge_classify.store.verdicts import disagreements
from edge_classify.survey.checking import OutcomeMap, Workload, first_question
from edge_classify.survey.outcomes import Cell
from edge_classify.survey.precision import label_precisions
from edge_classify.survey.thresholds import accept, acceptable_scores, evidence_for
from edge_classify.wording import counted

routes = Blueprint("check", __name__)


@routes.get("/check")
def page() -> str:
    with results() as store:
        labels, sites = known_labels(store), known_sites(store)
        suggested, author = suggested_names(store), survey_details(store).author
    return render_step(
        "check",
        "review.html",
        labels=labels,
        sites=sites,
        suggested=suggested,
        species=SPECIES,
        reviewer=author if workspace().is_whole else "",
        longest_name=verdicts.MAX_NAME_CHARACTERS,
        longest_note=verdicts.MAX_NOTE_CHARACTERS,
    )


@routes.post("/next-events")
def next_events() -> Json:
    """Change nothing. The list of events passed over is too long for an address."""
    asked = body_as(NightsRequest)
    with results() as store:
        return {"event_ids": kept(Checklist).next_events(store, asked)}


@routes.get("/workload")
def workload() -> Json:
    """Say what is left within the filters, and what the night of the event on show waits for."""
    asked = query_as(WorkloadRequest)
    with results() as store, kept(Checklist).latest(store) as count:
        selection, nights = asked.selection.checked(store), count.nights
        left = Workload.of(nights.waiting(selection))
        workload = left._asdict() | {"what_waits": left.what_waits.capitalize()}
        answer = {"workload": workload, "counting": not count.is_current(store)}
        answer["words"] = _in_brief(left) if count.is_whole else "Counting the nights…"
        if asked.event is None:
            return answer
        night = nights.around(store, find_event(store, asked.event), selection)
    return answer | {"html": render("night.html", **night._asdict())} if night else answer


@routes.get("/nights")
def outcome_map() -> Json:
    filters = query_as(Filters)
    with results() as store, kept(Checklist).latest(store) as count:
        asked, nights = filters.selection.checked(store).labels[:1], count.nights
        waiting = nights.waiting_by_label(asked)
        if not (waiting and nights.survey.efforts):
            return {"html": "", "counting": not count.is_current(store)}
        shown = nights.outcome_map(asked[0] if asked else first_question(waiting))
        html = render(
            "nights.html",
            shown=shown,
            rows=_rows(shown),
            months=[list(each) for _, each in groupby(shown.nights, lambda x: x and f"{x:%Y%m}")],
            waiting=waiting,
            is_whole=count.is_whole,
        )
        return {"html": html, "counting": not count.is_current(store)}


def _in_brief(left: Workload) -> str:
    if not left.nights:
        return "Nothing left to check"
    decisions = counted(left.most_decisions, "decision")
    if left.fewest_decisions < left.most_decisions:
        decisions = f"{left.fewest_decisions:,} to {decisions}"
    return f"{left.what_waits.capitalize()} to check, in {decisions}"


def _rows(shown: OutcomeMap) -> dict[str, list[tuple[int, date | None, Cell]]]:
    """List each site's nights, each with the number of empty columns before it."""
    columns = {night: column for column, night in enumerate(shown.nights)}
    rows: dict[str, list[tuple[int, date | None, Cell]]] = {}
    for site, cells in shown.sites.items():
        rows[site], filled = [], 0
        for night, cell in cells.items():
            rows[site].append((columns[night] - filled, night, cell))
            filled = columns[night] + 1
    return rows


@routes.get("/queue")
def queue() -> Json:
    asked = query_as(QueueRequest)
    with results() as store:
        selection = asked.selection.checked(store)
        if asked.verdict == "disputed":
            found = Queue([each.event.id for each in disagreements(store, selection)], True)
        elif asked.order == "together":
            with kept(Checklist).latest(store) as count:
                ids = count.nights.sounds_like(store, find_event(store, asked.like), selection)
            found = Queue(ids, True)
        elif asked.order == "like":
            event, network_id = find_event(store, asked.like), suggester().model.network_id
            found = most_like(store, selection, event, network_id, asked.length)
        else:
            order = asked.order if isinstance(asked.order, Order) else Order.RARE
            with store.snapshot():
                found = read_queue(store, selection, order, asked.length)
    return found._asdict()


@routes.get("/count")
def count() -> Json:
    """Count apart from the queue, because it takes longer and nothing has to wait for it."""
    filters = query_as(Filters)
    with results() as store:
        return {"events": count_events(store, filters.selection.checked(store))}


@routes.get("/disagreements.csv")
def disagreements_table() -> Response:
    filters, table = query_as(Filters), io.StringIO()
    with results() as store, store.snapshot():
        write_disagreements(store, filters.selection.checked(store), table)
    content = io.BytesIO(table.getvalue().encode("utf-8-sig"))
    return send_file(content, "text/csv", as_attachment=True, download_name="disagreements.csv")


@routes.get("/precision")
def precision() -> Json:
    asked = query_as(PrecisionRequest)
    with results() as store:
        found = label_precisions(store, asked.precision, asked.selection.checked(store))
        advised = {each.label: each.assured.threshold for each in found if each.assured}
        accepted = render("accepted.html", scores=acceptable_scores(store), advised=advised)
    return {
        "html": render("precision.html", precisions=found) if found else "",
        "accepted": accepted,
    }


@routes.get("/accepted-score")
def evidence() -> Json:
    """Say what the verdicts show of a score, before it is accepted."""
    asked = query_as(AcceptedScore)
    with results() as store:
        found = evidence_for(store, asked.label, asked.score or 0)
    return {"words": " ".join(map(str, found)) or "No verdict has tested this score."}


@routes.post("/accepted-score")
def accept_score() -> Json:
    said = body_as(AcceptedScore)
    with results() as store:
        accept(store, said.label, said.score)
    return {}


@routes.post("/learning")
def learn() -> Json:
    body_as(Request)
    with results() as store:
        account = "\n".join(suggester().learn(store))
    suspects = [
        {"event": each.event_id, "words": f"{each.name}, {each.place}"}
        for each in suggester().suspects
        if each.event_id
    ]
    return {"account": account, "suspects": suspects}


@routes.post("/features")
def read_clips() -> Json:
    """Read a few clips, so that the page can show how far it is. At the end, `after` is null."""
    asked = body_as(ClipReading)
    with results() as store, suggester().model.in_use() as model:
        return {"after": add_some_features(store, model, asked.after)}
