"""Counts of events and totals over recordings, for the nightly table, precision and the report."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from typing import Any, NamedTuple

from edge_classify.names import label_key
from edge_classify.store.connection import Store, among, once_for_each_change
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
from edge_classify.store.survey_settings import (
    SET_ASIDE_LABEL,
    accepted_scores,
    least_score,
    survey_thresholds,
)

_FOUND_BY_CURRENT_MODELS = "NOT (earlier OR faint OR excluded)"
# A model of 0.2.0 gave its names no score of their own.
_NAME_SCORE = "coalesce(name_score, score)"
_WITH_STAND_INS = "WITH stand_ins (id, events, best_score) AS ({})"
_FROM_STAND_INS = "FROM stand_ins CROSS JOIN event_states USING (id)"
_WITH_SUGGESTED_MAMMALS = "SELECT recording_id FROM suggestions WHERE is_small_mammal"
_EACH_SET_ASIDE = "SELECT DISTINCT event_id, 1, 0 FROM namings WHERE false_alarm"
_RAISED_LABELS = """
    SELECT DISTINCT label FROM methods, json_each(methods.thresholds) AS own
    JOIN thresholds ON label = own.key WHERE in_force > own.value
"""


class Tally(NamedTuple):
    """The events of one analysis that share a night, their labels and a verdict."""

    site: str
    night: str | None
    recording_id: int
    analysis_id: int
    detected_as: str
    label: str
    verdict: str
    final_label: str | None
    accepted_as: str | None
    """The label on which a model's word counts unchecked, for events that nobody has judged."""
    suggested: str | None
    """For such events, the small mammals that other programs named, one on each line."""
    events: int
    best_score: float
    best_event_id: int

    @property
    def counts_as(self) -> str | None:
        """Return the name under which its events are finds: a verified or an accepted one."""
        return self.final_label if self.verdict in VERIFIED else self.accepted_as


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
    suggested: str | None


class UnfoundMammal(NamedTuple):
    """A small mammal that another program named, at a place where there is no event to check."""

    recording_id: int
    name: str
    source: str
    start_s: float
    file: str

    def __str__(self) -> str:
        return (
            f"{self.source} named {self.name} in {self.file} from {max(0, self.start_s):g} s, "
            "where the model found no event."
        )


class ScoreTally(NamedTuple):
    """Some events that share a model, a label, a score and a verdict."""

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
    events: int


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


@once_for_each_change
def tallies(store: Store, selection: Selection) -> Sequence[Tally]:
    if selection.set_aside:  # These are few, and are found without reading the others.
        return list(_tallies(store, selection, _EACH_SET_ASIDE, []))
    rank, name_rank = _ranks(store, selection)
    return list(_tallies(store, selection, *_stand_ins(selection, ["a.id", rank], name_rank)))


def raised_labels(store: Store) -> list[str]:
    """List the labels whose threshold is above one with which recordings were analysed."""
    return [label for (label,) in store.db.execute(_RAISED_LABELS)]


def left_out_tallies(store: Store, selection: Selection) -> list[Tally]:
    """Tally the unjudged events that only a raised threshold leaves out."""
    is_replaced = selection.min_score is not None and selection.min_score_is_threshold
    raised = raised_labels(store)
    if is_replaced or not raised:
        return []
    is_left_out = (
        f"e.label {among()} AND NOT faint"
        " AND e.score < (SELECT in_force FROM thresholds WHERE label = e.label)"
    )
    rank, name_rank = _ranks(store, selection)
    stand_ins, values = _stand_ins(selection, ["a.id", rank], name_rank, is_left_out)
    states = "state = 'below threshold' AND verdict IS NULL"
    return list(_tallies(store, selection, stand_ins, [*values, json.dumps(raised)], states))


def _ranks(store: Store, selection: Selection) -> tuple[str, str]:
    """Return SQL for how many of the scores that matter an event reaches, and its learned name."""
    least = [each.least_score for each in survey_thresholds(store).values()]
    least += [least_score(each.score) for each in accepted_scores(store).values()]
    tests = [f">= {score}" for score in {*least, selection.min_score} if score]
    tests += [f"> {selection.max_score}"] * (selection.max_score is not None)
    rank, name_rank = (" + ".join(["0.0", *(f"({x}.score {t})" for t in tests)]) for x in "en")
    return rank, name_rank


def tallies_of(
    store: Store, selection: Selection, analysis_ids: Collection[int]
) -> Iterator[Tally]:
    each_event = f"SELECT id, 1, 0 FROM events WHERE analysis_id {among()}"
    return _tallies(store, selection, each_event, [json.dumps(list(analysis_ids))])


def _tallies(
    store: Store, selection: Selection, stand_ins: str, their_values: list[Any], states: str = ""
) -> Iterator[Tally]:
    (kind, kind_values), (condition, values) = _kind_columns(store), selection.where_in_any_state()
    condition += f" AND {states or selection.states}"
    query = f"""
        {_WITH_STAND_INS.format(stand_ins)}
        SELECT site, {TRUSTED_NIGHT}, recording_id, analysis_id, {kind}, sum(events), max(score), id
        {_FROM_STAND_INS} WHERE {condition} GROUP BY 4, 2, 5, 6, 7, 8, 9, 10
    """
    return store.records(Tally, query, [*their_values, *kind_values, *values])


def _stand_ins(
    selection: Selection, shared: Sequence[str], name_rank: str, analyses: str = "TRUE"
) -> tuple[str, list[Any]]:
    """Return a query for the best of each set of like events, and for how many it stands.

    It takes half the time to put only these through `event_states`. They are alike in all that the
    view reads of an event, but for its analysis and its scores: `shared` says how alike those are,
    and `name_rank` how alike the scores of their learned names. An event stands for itself if it
    has a verdict or a suggestion, or lies in a later night.
    """
    condition, values = selection.where_recording()
    suggested = (
        "SELECT recording_id FROM suggestions" if selection.suggested else _WITH_SUGGESTED_MAMMALS
    )
    apart = (
        "e.offset_s >= next_night_s OR e.id IN (SELECT event_id FROM event_verdicts)"
        f" OR a.recording_id IN ({suggested})"
    )
    # Sorting is most of the cost, and grows with the number of keys. So these make one key.
    naming = f"json_array(n.naming_model_id, species, false_alarm, {name_rank})"
    query = f"""
        SELECT e.id, count(*), max(e.score)
        FROM analyses AS a CROSS JOIN placements USING (recording_id)
        CROSS JOIN events AS e ON analysis_id = a.id
        LEFT JOIN namings AS n ON n.event_id = e.id AND n.naming_model_id = a.naming_model_id
        WHERE a.recording_id IN (SELECT id FROM current_recordings WHERE {condition})
        AND {analyses}
        GROUP BY {", ".join(shared)}, label, faint,
                 CASE WHEN {apart} THEN e.id WHEN n.event_id THEN {naming} END
    """
    return query, values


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
    """Return the SQL of the six columns from `detected_as` to `suggested`, and its values."""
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
             WHEN NOT false_alarm AND score >= CASE detected_as {cases} END THEN detected_as END,
        iif(recording_id IN ({_WITH_SUGGESTED_MAMMALS}) AND verdict IS NULL, (
            SELECT group_concat(name, char(10)) FROM event_suggestions
            WHERE event_id = id AND is_small_mammal
        ), NULL)
    """
    return columns, values * 2


def score_tallies(store: Store, selection: Selection) -> Iterator[ScoreTally]:
    """Tally what the current models found. Yield nothing until there is a verdict.

    Labels select by what the model said, and verdicts select nothing, or mistakes would drop out.
    An event that a learned model named or set aside is tallied for its group too. A verdict that a
    model may have learned from is no test of that model, and counts as none for the model's word.
    """
    if not store.db.execute("SELECT 1 FROM event_verdicts").fetchone():
        return
    condition, values = replace(selection, labels=(), verdicts=frozenset()).where_in_any_state()
    if selection.labels:
        listed = f"IN ({', '.join('?' * len(selection.labels))})"
        condition += f" AND (label {listed} OR detected_as {listed} OR false_alarm)"
    shared = ["e.score", "method_id"]
    shared += ["night", "doubtful_clock"] * bool(selection.first_night or selection.last_night)
    stand_ins, their_values = _stand_ins(selection, shared, "quote(n.score)", "is_current")
    query = f"""
        {_WITH_STAND_INS.format(stand_ins)}
        SELECT found_by, detected_as, score, model, label, {_NAME_SCORE}, false_alarm, verdict,
               final_label, judged_before_naming, events
        {_FROM_STAND_INS} WHERE {_FOUND_BY_CURRENT_MODELS} AND {condition}
    """
    for each in store.records(_Scored, query, [*their_values, *values, *selection.labels * 2]):
        of_group = ScoreTally(
            each.found_by, each.detected_as, each.score, each.verdict, each.final_label, each.events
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


def unfound_mammals(store: Store, selection: Selection) -> list[UnfoundMammal]:
    """List the suggestions that reach no event which is selected, set aside or judged."""
    (at_sites, site_values), (chosen, values) = selection.where_recording(), selection.where()
    query = f"""
        WITH unfound AS (
            SELECT recording_id, name, source, start_s FROM standing_suggestions
            WHERE is_small_mammal
            EXCEPT SELECT recording_id, name, source, start_s FROM event_suggestions
            WHERE recording_id IN ({_WITH_SUGGESTED_MAMMALS}) AND is_small_mammal AND EXISTS (
                SELECT 1 FROM event_states WHERE id = event_id
                AND ({chosen} OR state = 'set aside' OR verdict IS NOT NULL)
            )
        )
        SELECT unfound.*, file FROM unfound CROSS JOIN current_recordings ON id = recording_id
        WHERE {at_sites} ORDER BY file, start_s, name, unfound.source
    """
    return list(store.records(UnfoundMammal, query, [*values, *site_values]))


def label_counts(
    store: Store, analysis_ids: Iterable[int | None], *, with_species: bool = True
) -> list[LabelCount]:
    """Count what these analyses found, by the models' labels, whatever people have said of it."""
    query = f"""
        SELECT {"label" if with_species else "detected_as"}, count(*), count(DISTINCT analysis_id)
        FROM event_states WHERE analysis_id {among()} AND NOT (faint OR false_alarm) GROUP BY 1
    """
    return list(store.records(LabelCount, query, [json.dumps(list(analysis_ids))]))


def count_set_aside(store: Store, analysis_ids: Iterable[int | None]) -> int:
    """Count the events of these analyses that a learned model took for false alarms."""
    query = f"SELECT count(*) FROM event_states WHERE {SET_ASIDE} AND analysis_id {among()}"
    return int(store.db.execute(query, [json.dumps(list(analysis_ids))]).fetchone()[0])


def has_set_aside_events(store: Store, recording_id: int) -> bool:
    return _has_any(store, recording_id, "state = 'set aside'")


def has_faint_events(store: Store, recording_id: int) -> bool:
    """Test whether a lower threshold would let in an event that nobody has rejected."""
    return _has_any(store, recording_id, f"{BELOW_THRESHOLD} AND verdict IS NOT 'rejected'")


def _has_any(store: Store, recording_id: int, condition: str) -> bool:
    query = f"SELECT 1 FROM event_states WHERE recording_id = ? AND {condition} LIMIT 1"
    return store.db.execute(query, [recording_id]).fetchone() is not None


def file_contents(store: Store, recording_id: int, selection: Selection) -> list[FileContents]:
    selected, values = selection.where_in_any_state()
    query = f"""
        SELECT final_label, count(*), count(*) FILTER (WHERE {selected}),
               count(*) FILTER (WHERE verified AND {selected})
        FROM event_states WHERE recording_id = ? AND {selection.states} GROUP BY 1 ORDER BY 1
    """
    return list(store.records(FileContents, query, [*values, *values, recording_id]))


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

    def __init__(self, store: Store, selection: Selection) -> None:
        kind, self._kind_values = _kind_columns(store)
        hour = "CAST((offset_s - ?) / 3600 + 48 AS INTEGER) - 48"
        self._store = store
        self._totals: dict[tuple[int, str | None], dict[str, int]] = defaultdict(dict)
        for tally in tallies(store, selection):
            if label := tally.counts_as:
                totals = self._totals[tally.recording_id, tally.night]
                totals[label] = totals.get(label, 0) + tally.events
        self._query = f"""
            WITH kinds (offset_s, verified, {", ".join(TalliedEvent._fields[3:])})
            AS (SELECT offset_s, verified, {kind} FROM event_states
                WHERE recording_id = ? AND night = ? AND {COUNTS})
            SELECT iif(verified, final_label, accepted_as), {hour}, {hour}, count(*) FROM kinds
            GROUP BY 1, 2, 3
        """

    def total(self, recording_id: int, night: date) -> dict[str, int]:
        """Return a recording's finds. If it lies within one hour, that spares a query."""
        return self._totals.get((recording_id, night.isoformat()), {})

    def count(
        self, recording_id: int, night: date, zeros_s: tuple[float, float]
    ) -> Iterator[HourlyCount]:
        """Each hour is counted from an offset into the recording, within 48 h of its events."""
        values = [*self._kind_values, recording_id, night.isoformat(), *zeros_s]
        return (row for row in self._store.records(HourlyCount, self._query, values) if row.label)
