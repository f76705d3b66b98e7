"""The quick counts and the table of events, against plain readings of `event_states`."""

import csv
import io
import random
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timedelta

import pytest

from edge_classify.detect.naming import Naming
from edge_classify.export.tables import write_detections
from edge_classify.store import verdicts
from edge_classify.store.analyses import add_events, begin_analysis
from edge_classify.store.database import open_store
from edge_classify.store.records import Detection, Method, Recorded
from edge_classify.store.selection import Selection
from edge_classify.store.survey_settings import Threshold, save_thresholds
from edge_classify.store.totals import score_tallies, tallies, tallies_of
from edge_classify.survey.placing import Placer, StatedPlace
from edge_classify.survey.thresholds import accept
from tests.support.surveys import GROUPS, SET_ASIDE, call, name_events, record, store

__all__ = ["store"]

SCORES = (0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
SELECTIONS = [
    Selection(),
    Selection(min_score=0.4, min_score_is_threshold=True),
    Selection(min_score=0.6, max_score=0.8),
    Selection(sites=("wood",), last_night=date(2024, 9, 3)),
    Selection(set_aside=True),
]


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """Recordings that overlap, cross noon or have no date, with events in every state."""
    rng, ids = random.Random(0), []
    with open_store(tmp_path_factory.mktemp("mixed"), create=True) as store:
        for number in range(16):
            start = datetime(2024, 9, 4, 11, 58) + timedelta(seconds=rng.randrange(0, 120, 20))
            recorded = Recorded(
                fingerprint=f"{rng.random()}",
                source="file",
                file=f"{rng.randrange(5)}.wav",
                clock_time=start if number % 5 else None,
                duration_s=100,
            )
            placer = Placer(store, StatedPlace(rng.choice(["wood", "hedge"])))
            recording_id = placer.arrival(recorded).save(store)
            for model in ("first", "second")[: 1 + number % 2]:
                method = Method.of(model, dict.fromkeys(GROUPS, 0.5))
                scores = rng.choices(SCORES, k=100)
                events = [call(rng.choice(GROUPS[:2]), at, score=x) for at, x in enumerate(scores)]
                found = [Detection(0, each, each.score < 0.5) for each in events]
                ids += add_events(store, begin_analysis(store, recording_id, method), found)
        for naming in [SET_ASIDE, *(Naming("Wood mouse", False, score) for score in SCORES)]:
            name_events(store, rng.sample(ids, 150), naming)
        for judge in verdicts.confirm, verdicts.reject, verdicts.mark_unsure:
            judge(store, *rng.sample(ids, 40))
        save_thresholds(store, {"bat": Threshold(0.7), "Wood mouse": Threshold(0.6)})
        accept(store, "small_mammal", 0.9)
        accept(store, "Wood mouse", 0.8)
        yield store


@pytest.mark.parametrize("selection", SELECTIONS)
def test_events_that_stand_for_others_give_the_counts_of_them_all(mixed, selection):
    def without_ties(found):
        return Counter(each._replace(best_event_id=0) for each in found)

    one_by_one = without_ties(tallies_of(mixed, selection, range(100)))
    assert without_ties(tallies(mixed, selection)) == one_by_one != Counter()

    condition, values = replace(selection, set_aside=False).where_in_any_state()
    query = f"""
        SELECT found_by, detected_as, score, verdict FROM event_states
        WHERE NOT (earlier OR faint) AND {condition}
    """
    scores = Counter()
    for each in score_tallies(mixed, selection):
        if each.label in GROUPS:
            scores[each.model, each.label, each.score, each.verdict] += each.events
    assert scores == Counter(map(tuple, mixed.db.execute(query, values)))


def test_remembered_counts_follow_a_change_by_any_connection_and_its_rollback(store):
    def rejected():
        return sum(x.events for x in tallies(store, Selection()) if x.verdict == "rejected")

    first, second = record(store, [call(), call(offset_s=0.7)])
    assert rejected() == 0
    with open_store(store.folder) as other:
        verdicts.reject(other, first)
    assert rejected() == 1
    with suppress(KeyboardInterrupt), store.transaction():
        verdicts.reject(store, second)
        assert rejected() == 2
        raise KeyboardInterrupt
    assert rejected() == 1


def test_events_of_recordings_that_overlap_are_listed_by_site_and_time(mixed):
    write_detections(mixed, Selection(), table := io.StringIO())
    listed = [row["event_id"] for row in csv.DictReader(table.getvalue().splitlines())]
    order = "site, start_time, file, fingerprint, offset_s"
    rows = mixed.db.execute(f"SELECT public_id FROM judged_events ORDER BY {order}")
    assert listed == [public_id for (public_id,) in rows]
