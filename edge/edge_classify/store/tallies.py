"""Counts of events, each made in one pass however many labels and sites there are."""

from collections.abc import Iterator
from typing import NamedTuple

from edge_classify.store.database import Store
from edge_classify.store.selection import TRUSTED_NIGHT, UNVERIFIED, Selection

SCORE_BANDS = 20
SCORE_BAND = f"min(CAST(score * {SCORE_BANDS} + 1e-9 AS INTEGER), {SCORE_BANDS - 1})"


class Tally(NamedTuple):
    """The events of one recording that share a night, a label and a verdict."""

    site: str
    night: str | None
    label: str
    verdict: str
    final_label: str | None
    events: int
    best_score: float
    best_event_id: int


class ScoreTally(NamedTuple):
    """The events that share a model, a label, a band of scores and a verdict."""

    model: str
    label: str
    band: int
    verdict: str | None
    final_label: str | None
    events: int
    low_score: float


class EarlierFind(NamedTuple):
    """Animals that a person verified under an earlier analysis, and the current one misses."""

    site: str
    night: str | None
    label: str
    events: int


def tallies(store: Store, selection: Selection) -> Iterator[Tally]:
    condition, values = selection.where()
    rows = store.db.execute(
        f"SELECT site, {TRUSTED_NIGHT}, label, coalesce(verdict, '{UNVERIFIED}'), final_label,"
        f" count(*), max(score), id FROM judged_events WHERE {condition}"
        " GROUP BY recording_id, night, label, verdict, final_label",
        values,
    )
    return map(Tally._make, rows)


def score_tallies(store: Store) -> Iterator[ScoreTally]:
    """For the labels that have any verdict."""
    rows = store.db.execute(
        f"SELECT model, label, {SCORE_BAND} AS band, verdict, final_label, count(*), min(score)"
        " FROM judged_events WHERE label IN"
        " (SELECT label FROM rulings CROSS JOIN events ON events.id = event_id)"
        " GROUP BY band, label, model, verdict, final_label"
    )
    return map(ScoreTally._make, rows)


def earlier_finds(store: Store, selection: Selection) -> Iterator[EarlierFind]:
    condition, values = selection.where_recording()
    rows = store.db.execute(
        f"""
        SELECT site, iif(doubtful_clock, NULL, events.night) AS trusted_night,
               final_label, count(DISTINCT verdict_id)
        FROM rulings
        CROSS JOIN events ON events.id = event_id
        JOIN analyses ON analyses.id = events.analysis_id
        JOIN recordings ON recordings.id = recording_id
        WHERE final_label IS NOT NULL AND {condition} AND NOT EXISTS (
            SELECT 1 FROM verdict_matches AS later JOIN events AS e ON e.id = later.event_id
            WHERE later.verdict_id = rulings.verdict_id AND e.analysis_id = recordings.analysis_id
        )
        GROUP BY site, trusted_night, final_label
        """,
        values,
    )
    return map(EarlierFind._make, rows)
