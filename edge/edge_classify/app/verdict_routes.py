"""Routes that store what a person says, and the rule for replacing somebody else's verdict."""

from collections.abc import Callable, Sequence

from flask import Blueprint

from edge_classify.app.checklist import Checklist
from edge_classify.app.event_routes import EVENT_PATH, sound_around
from edge_classify.app.handling import Json, body_as, event_state, kept, results
from edge_classify.app.missed_calls import add_missed_call, refuse_if_added_too
from edge_classify.app.requests import (
    Judgement,
    MissedCall,
    ShownEvent,
    TakenSuggestions,
    TypedNote,
    Undoing,
)
from edge_classify.store import verdicts
from edge_classify.store.connection import Store
from edge_classify.store.records import EventRow
from edge_classify.store.selection import find_event
from edge_classify.wording import counted

_PLAIN_VERDICTS = {
    "confirmed": verdicts.confirm,
    "rejected": verdicts.reject,
    "unsure": verdicts.mark_unsure,
}

routes = Blueprint("verdicts", __name__)


class NeedsSecondPress(Exception):
    """The person must be told something of these events before their verdict is taken."""

    def __init__(self, message: str, events: list[EventRow]) -> None:
        super().__init__(message)
        self.events = events


@routes.post("/verdicts")
def judge() -> Json:
    said = body_as(Judgement)
    ids = [event.id for event in said.events]

    def give(store: Store) -> list[int]:
        if said.verdict == "relabelled":
            return verdicts.relabel(store, *ids, name=said.label, reviewer=said.reviewer)
        return _PLAIN_VERDICTS[said.verdict](store, *ids, reviewer=said.reviewer)

    return _save_verdicts(said, give)


@routes.post("/taken-suggestions")
def take_suggestions() -> Json:
    said = body_as(TakenSuggestions)

    def give(store: Store) -> list[int]:
        given = []
        for each in said.events:
            given += verdicts.relabel(store, each.id, name=each.suggestion, reviewer=said.reviewer)
        return given

    return _save_verdicts(said, give)


@routes.post("/notes")
def write_note() -> Json:
    said = body_as(TypedNote)
    with results() as store, kept(Checklist).deciding(store):
        [event] = _as_shown(store, [said.event])
        given = verdicts.write_note(store, event.id, said.text, said.reviewer)
        return {"verdicts": [given], "events": [event_state(find_event(store, event.id))]}


@routes.post(f"{EVENT_PATH}/missed-calls")
def missed_call(event_id: int) -> Json:
    box = body_as(MissedCall)
    with results() as store:
        beside = find_event(store, event_id)
        given = add_missed_call(store, beside, sound_around(store, beside, wide=True), box)
        with kept(Checklist).deciding(store) as changed_recordings:
            changed_recordings.add(beside.recording_id)
    return {"verdicts": [given], "events": []}


@routes.post("/undo")
def undo() -> Json:
    undoing = body_as(Undoing)
    with results() as store, kept(Checklist).deciding(store) as changed_recordings:
        changed_recordings |= verdicts.undo(store, undoing.verdicts)
    return {}


@routes.errorhandler(NeedsSecondPress)
def _ask_again(refusal: NeedsSecondPress) -> tuple[Json, int]:
    return {"error": str(refusal), "events": list(map(event_state, refusal.events))}, 409


def _save_verdicts(said: Judgement | TakenSuggestions, give: Callable[[Store], list[int]]) -> Json:
    """Return the ids of the new verdicts, and the events as those left them."""
    with results() as store, kept(Checklist).deciding(store) as changed_recordings:
        _refuse_to_overrule(_as_shown(store, said.events), said.events, said.reviewer)
        given = give(store)
        events = [find_event(store, each.id) for each in said.events]
        for event in events:
            refuse_if_added_too(store, event)
            changed_recordings.add(event.recording_id)
        return {"verdicts": given, "events": list(map(event_state, events))}


def _as_shown(store: Store, shown: Sequence[ShownEvent]) -> list[EventRow]:
    """Return the events, unless one has got another verdict, note or name since it was shown."""
    events = [find_event(store, each.id) for each in shown]
    changed = [
        now for now, then in zip(events, shown, strict=True) if now.revision != then.revision
    ]
    if not changed:
        return events
    what = f"This event has just been changed elsewhere: it is {_standing(changed[0])}"
    if len(changed) > 1:
        what = f"{len(changed)} of these events have just been changed elsewhere"
    again = "Yours was not saved. Look, and give it again if you still mean it."
    raise NeedsSecondPress(f"{what}. {again}", changed)


def _refuse_to_overrule(events: list[EventRow], shown: Sequence[ShownEvent], reviewer: str) -> None:
    others = [
        event
        for event, as_shown in zip(events, shown, strict=True)
        if event.verdict
        and event.judged_at != as_shown.replaces
        and not verdicts.is_same_person(event.reviewer, reviewer)
    ]
    if len(others) == 1:
        what = "This event" if len(events) == 1 else "One of these events"
        message = f"{what} is already {_standing(others[0])}. To replace that, give yours again."
        raise NeedsSecondPress(message, others)
    if others:
        names = ", ".join(sorted({each.reviewer or "someone with no name" for each in others}))
        what = f"{counted(len(others), 'event')} here already have a verdict, by {names}"
        raise NeedsSecondPress(f"{what}. To replace those, give yours again.", others)


def _standing(event: EventRow) -> str:
    if event.verdict is None:
        return f"an unverified {event.label}"
    name = f" {event.final_label}" if event.verdict == "relabelled" else ""
    verdict = "marked unsure" if event.verdict == "unsure" else event.verdict
    return f"{verdict}{name}" + (f" by {event.reviewer}" if event.reviewer else "")
