"""The queue of nights, as the page asks for it."""

import random
from datetime import timedelta

import pytest

from edge_classify.app import checklist
from edge_classify.app.access import Access
from edge_classify.app.checklist import Checklist
from edge_classify.app.server import create_app
from edge_classify.store import verdicts
from edge_classify.store.selection import Selection, find_event
from edge_classify.survey.checking import Workload, waiting_nights
from edge_classify.survey.details import change_details
from edge_classify.survey.outcomes import Survey
from tests.support.surveys import DUSK, SET_ASIDE, call, exported, name_events, record


@pytest.fixture(params=["counted at once", "counted in the background"])
def either_way(request, monkeypatch):
    if request.param == "counted in the background":
        monkeypatch.setattr(checklist, "SMALL_SURVEY_EVENTS", 0)


def season(store, sites, nights, rng):
    """Return the best small mammal of each night. A bat scores higher still."""
    best = []
    for site in range(sites):
        for night in range(nights):
            scores = rng.sample(range(50, 95), 3)
            events = [call("small_mammal", n / 100, 0.005, x / 100) for n, x in enumerate(scores)]
            events.append(call("bat", 0.03, 0.005, 0.99))
            ids = record(store, events, DUSK + timedelta(days=night), f"site {site}", seconds=0.04)
            best.append(ids[scores.index(max(scores))])
    return best


def test_a_night_whose_best_event_is_confirmed_takes_one_decision(store, either_way):
    best, decided = season(store, 3, 4, random.Random(0)), []
    change_details(store, targets=["Hazel dormouse"])  # Its nights come after the group's.
    client = create_app(store.folder, Access.for_host("127.0.0.1")).test_client()
    for _ in best:
        [event] = client.post("/next-events", json={}).json["event_ids"]
        said = {"events": [{"id": event, "revision": None}], "verdict": "confirmed"}
        assert client.post("/verdicts", json=said).status_code == 200
        decided.append(event)
    assert decided == best
    assert client.post("/next-events", json={"label": "small_mammal"}).json["event_ids"] == []
    assert len(client.post("/next-events", json={"count": 99}).json["event_ids"]) == 2 * len(best)
    rows = exported(store.folder, "--format", "nightly", "--label", "small_mammal")
    assert [row["outcome"] for row in rows] == ["detected"] * len(best)


def test_what_is_kept_agrees_with_a_fresh_count_after_any_decision(store, either_way):
    rng, kept, given = random.Random(1), Checklist(), []
    season(store, 2, 2, rng)
    noon = DUSK.replace(hour=11, minute=59, second=59)
    across_noon = [call("small_mammal", 0.5), call("small_mammal", 1.5)]
    ids = range(1, record(store, across_noon, noon, "site 0", seconds=2)[-1] + 1)
    name_events(store, ids[:2], SET_ASIDE)
    for step in range(60):
        event = find_event(store, rng.choice(ids))
        name = rng.choice(["noise", "unknown", "small_mammal", "Wood mouse", "Rattus", "bat"])
        if step % 10 == 9:  # Another program writes too.
            verdicts.relabel(store, event.id, name=name)
        with kept.deciding(store) as changed:
            if given and rng.random() < 0.3:
                changed |= verdicts.undo(store, given.pop())
            else:
                event = find_event(store, rng.choice(ids))
                given.append(verdicts.relabel(store, event.id, name=name))
                changed.add(event.recording_id)
        assert kept.workload(store) == Workload.of(waiting_nights(Survey(store, Selection())))


def test_settling_a_doubt_or_narrowing_a_name_is_no_disagreement(store):
    pairs = [
        *(("bat", "Myotis"), ("unknown", "bat"), ("noise", "noise"), ("Myotis", "Myotis")),
        *(("Myotis", "bat"), ("noise", "bat"), ("Myotis", "Nyctalus")),
    ]
    ids = record(store, [call("bat", 0.1 * n) for n in range(len(pairs) + 2)])
    for event, names in zip(ids, pairs, strict=False):
        for name, reviewer in zip(names, ("First", "Second"), strict=True):
            verdicts.relabel(store, event, name=name, reviewer=reviewer)
    verdicts.confirm(store, *ids[-2:], reviewer="First")
    verdicts.reject(store, ids[-2], reviewer="first")
    verdicts.undo(store, verdicts.reject(store, ids[-1], reviewer="Second"))
    assert [each.event.id for each in verdicts.disagreements(store, Selection())] == ids[4:7]
