"""Counts of events and totals over recordings, for the nightly table, precision and the report."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from datetime import date
from typing import Any, NamedTuple

from edge_classify.names import label_key
from edge_classify.store.connection import Store, among
from edge_classify.store.labels import used_spellings
from edge_classify.store.records import ArmedRow
from edge_classify.store.selection import (
    BELOW_THRESHOLD,
    COUNTS,
    HAS_VERDICT_OR_NOTE,
    SET_ASIDE,
    TRUSTED_NIGHT,
    UNVERIFIED,
    VERIFIED,
    Selection,
)
from edge_classify.store.survey_settings import SET_ASIDE_LABEL, accepted_scores, least_score

_FOUND_BY_CURRENT_MODELS = "NOT (earlier OR faint OR excluded)"
# A model of 0.2.0 gave its names no score of their own.
_NAME_SCORE = "coalesce(name_score, score)"


class Tally(NamedTuple):
    """The events of one analysis that share a night, their labels and a verdict."""

    site: str
    night: str | None
    analysis_id: int
    detected_as: str
    label: str
    verdict: str
    final_label: str | None
    accepted_as: str | None
    """The label on which a model's word counts unchecked, for events that nobody has judged."""
    events: int
    best_score: float
    best_event_id: int


class TalliedEvent(NamedTuple):
    """One event, with all that decides which tally it is in."""

    id: int
    score: float
    night: str | None
    detected_as: str
    label: str
    verdict: str
    final_label: str | None
    accepted_as: str | None


class ScoreTally(NamedTuple):
    """The events that share a model, a label, a score and a verdict."""

    model: str
    label: str
    score: float
    verdict: str | None
    final_label: str | None
    events: int


class _Scored(NamedTuple):
    found_by: str
    detected_as: str
    score: float
    model: str
    label: str
    name_score: float
    false_alarm: bool
    verdict: str | None
    final_label: str | None
    judged_before_naming: bool


class LabelCount(NamedTuple):
    label: str
    events: int
    recordings: int


class FileContents(NamedTuple):
    """One recording's events of one `final_label`, which is None for the rejected ones."""

    final_label: str | None
    events: int
    selected: int
    verified: int


class GapTotal(NamedTuple):
    """The time that stations lost to one cause. A doubtful clock has no night."""

    site: str
    night: str | None
    cause: str
    duration_s: float


class Checks(NamedTuple):
    """The events that one person judged last."""

    reviewer: str | None
    verified: int
    rejected: int
    unsure: int


class HourlyCount(NamedTuple):
    """Events that share a label and, counted from each of two moments, an hour."""

    label: str
    hour: int
    other_hour: int
    events: int


def tallies(
    store: Store, selection: Selection, analysis_ids: Collection[int] | None = None
) -> Iterator[Tally]:
    (kind, kind_values), (condition, values) = _kind_columns(store), selection.where()
    if analysis_ids is not None:
        condition += f" AND analysis_id {among()}"
        values.append(json.dumps(list(analysis_ids)))
    query = (
        f"SELECT site, {TRUSTED_NIGHT}, analysis_id, {kind}, count(*), max(score), id"
        f" FROM event_states WHERE {condition} GROUP BY 3, 2, 4, 5, 6, 7, 8"
    )
    return store.records(Tally, query, [*kind_values, *values])


def tallied_events(
    store: Store, selection: Selection, analysis_ids: Collection[int], labels: Collection[str]
) -> Iterator[TalliedEvent]:
    """Yield the selected events of these analyses, to which the network gave one of `labels`."""
    (kind, kind_values), (condition, values) = _kind_columns(store), selection.where()
    query = (
        f"SELECT id, score, {TRUSTED_NIGHT}, {kind} FROM event_states"
        f" WHERE analysis_id {among()} AND detected_as {among()} AND {condition}"
    )
    lists = json.dumps(list(analysis_ids)), json.dumps(list(labels))
    return store.records(TalliedEvent, query, [*kind_values, *lists, *values])


def _kind_columns(store: Store) -> tuple[str, list[Any]]:
    """Return the SQL of the five columns from `detected_as` to `accepted_as`, and its values."""
    accepted = {label_key(label): each for label, each in accepted_scores(store).items()}
    cases, values = "WHEN NULL THEN NULL ", list[Any]()
    for label in [SET_ASIDE_LABEL, *used_spellings(store)]:
        if each := accepted.get(label_key(label)):
            models = [] if each.models is None else [json.dumps(each.models)] * 2
            is_covered = f"model {among()} OR found_by {among()}" if models else "TRUE"
            cases += f"WHEN ? THEN iif({is_covered}, ?, NULL) "
            values += [label, *models, least_score(each.score)]
    learned = f"iif(false_alarm, '{SET_ASIDE_LABEL}', label)"
    columns = f"""
        detected_as, label, coalesce(verdict, '{UNVERIFIED}'), final_label,
        CASE WHEN verdict IS NOT NULL THEN NULL
             WHEN {_NAME_SCORE} >= CASE {learned} {cases} END THEN {learned}
             WHEN NOT false_alarm AND score >= CASE detected_as {cases} END THEN detected_as END
    """
    return columns, values * 2


def score_tallies(store: Store, selection: Selection) -> Iterator[ScoreTally]:
    """Tally what the current models found. Yield nothing until there is a verdict.

    Labels select by what the model said, and verdicts select nothing, or mistakes would drop out.
    An event that a learned model named or set aside is tallied for its group too. A verdict that a
    model may have learned from is no test of that model, and counts as none for the model's word.
    """
    condition, values = replace(selection, labels=(), verdicts=frozenset()).where_in_any_state()
    if selection.labels:
        listed = f"IN ({', '.join('?' * len(selection.labels))})"
        condition += f" AND (label {listed} OR detected_as {listed} OR false_alarm)"
    query = (
        f"SELECT found_by, detected_as, score, model, label, {_NAME_SCORE}, false_alarm, verdict,"
        " final_label, judged_before_naming FROM event_states"
        " WHERE EXISTS (SELECT 1 FROM event_verdicts)"
        f" AND {_FOUND_BY_CURRENT_MODELS} AND {condition}"
    )
    # Scores take few values, so counting here beats the sort that GROUP BY would make.
    counts = Counter(store.records(_Scored, query, [*values, *selection.labels * 2]))
    for each, events in counts.items():
        of_group = ScoreTally(
            each.found_by, each.detected_as, each.score, each.verdict, each.final_label, events
        )
        both = [of_group]
        if each.false_alarm or each.label != each.detected_as:
            learned = of_group._replace(
                model=each.model,
                label=SET_ASIDE_LABEL if each.false_alarm else each.label,
                score=each.name_score,
                verdict=None if each.judged_before_naming else each.verdict,
            )
            both.append(learned)
        yield from (tally for tally in both if tally.label in (selection.labels or [tally.label]))


def label_counts(
    store: Store, analysis_ids: Iterable[int | None], *, with_species: bool = True
) -> list[LabelCount]:
    """Count what these analyses found, by the models' labels, whatever people have said of it."""
    query = f"""
        SELECT {"label" if with_species else "detected_as"}, count(*), count(DISTINCT analysis_id)
        FROM event_states WHERE analysis_id {among()} AND NOT (faint OR false_alarm) GROUP BY 1
    """
    return list(store.records(LabelCount, query, [json.dumps(list(analysis_ids))]))


def count_events_of(store: Store, recording_id: int, condition: str = COUNTS) -> int:
    query = f"SELECT count(*) FROM event_states WHERE recording_id = ? AND {condition}"
    return int(store.db.execute(query, [recording_id]).fetchone()[0])


def has_set_aside_events(store: Store, recording_id: int) -> bool:
    return count_events_of(store, recording_id, "state = 'set aside'") > 0


def has_faint_events(store: Store, recording_id: int) -> bool:
    """Test whether a lower threshold would let in an event that nobody has rejected."""
    condition = f"{BELOW_THRESHOLD} AND verdict IS NOT 'rejected'"
    return count_events_of(store, recording_id, condition) > 0


def file_contents(store: Store, recording_id: int, selection: Selection) -> list[FileContents]:
    selected, values = selection.where_in_any_state()
    query = f"""
        SELECT final_label, count(*), count(*) FILTER (WHERE {selected}),
               count(*) FILTER (WHERE verified AND {selected})
        FROM event_states WHERE recording_id = ? AND {selection.states} GROUP BY 1 ORDER BY 1
    """
    return list(store.records(FileContents, query, [*values, *values, recording_id]))


def set_aside_counts(store: Store) -> dict[tuple[str, str], int]:
    """Count the events that learned models set aside, by site and label."""
    query = f"SELECT site, label, count(*) FROM event_states WHERE {SET_ASIDE} GROUP BY 1, 2"
    return {(site, label): events for site, label, events in store.db.execute(query)}


def gap_totals(store: Store) -> Iterator[GapTotal]:
    query = (
        "SELECT site, iif(clock_trusted, night, NULL), cause, sum(duration_s)"
        " FROM gaps GROUP BY 1, 2, 3"
    )
    return store.records(GapTotal, query)


def armed_hours(store: Store) -> Iterator[ArmedRow]:
    query = """
        SELECT site, recorder, start_time, site_time, p.doubtful_clock, timezone,
               p.latitude, p.longitude, duration_s, sample_rate, filter_low_hz, filter_high_hz,
               trigger_low_hz, trigger_high_hz, listed_files, scrubbed_files
        FROM recordings JOIN placements AS p ON recording_id = id
        WHERE source = 'armed' AND NOT (excluded OR provisional)
    """
    return store.records(ArmedRow, query)


def checks_by_reviewer(store: Store, selection: Selection) -> list[Checks]:
    """Count the judged events of the selection that are at a site."""
    condition, values = selection.where()
    query = f"""
        SELECT nullif(reviewer, ''), sum(verified), sum(verdict = 'rejected'),
               sum(verdict = 'unsure')
        FROM event_states WHERE {HAS_VERDICT_OR_NOTE} AND verdict IS NOT NULL AND site != ''
        AND {condition} GROUP BY 1
    """
    return list(store.records(Checks, query, values))


class HourlyCounter:
    """Counts the verified and the accepted events by hour, under the names that count."""

    def __init__(self, store: Store) -> None:
        kind, self._kind_values = _kind_columns(store)
        hour = "CAST((offset_s - ?) / 3600 + 48 AS INTEGER) - 48"
        self._store = store
        self._totals: dict[tuple[int, str | None], Counter[str]] = defaultdict(Counter)
        self._query = f"""
            WITH kinds (offset_s, verified, detected_as, label, verdict, final_label, accepted_as)
            AS (SELECT offset_s, verified, {kind} FROM event_states
                WHERE recording_id = ? AND night = ? AND {COUNTS})
            SELECT iif(verified, final_label, accepted_as), {hour}, {hour}, count(*) FROM kinds
            GROUP BY 1, 2, 3
        """

    def add_and_pass_on(self, tallies: Iterable[Tally]) -> Iterator[Tally]:
        """Pass the tallies on, and keep each recording's totals for `total`."""
        recordings = dict(
            self._store.db.execute("SELECT id, recording_id FROM analyses").fetchall()
        )
        for tally in tallies:
            if label := tally.final_label if tally.verdict in VERIFIED else tally.accepted_as:
                self._totals[recordings[tally.analysis_id], tally.night][label] += tally.events
            yield tally

    def total(self, recording_id: int, night: date) -> dict[str, int]:
        """Return a recording's noted events. If it lies within one hour, that spares a query."""
        return self._totals.get((recording_id, night.isoformat()), {})

    def count(
        self, recording_id: int, night: date, zeros_s: tuple[float, float]
    ) -> Iterator[HourlyCount]:
        """Each hour is counted from an offset into the recording, within 48 h of its events."""
        values = [*self._kind_values, recording_id, night.isoformat(), *zeros_s]
        return (row for row in self._store.records(HourlyCount, self._query, values) if row.label)
