"""Counts of events, whose cost does not grow with the number of labels or sites."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from edge_classify.store.database import Store
from edge_classify.store.selection import TRUSTED_NIGHT, UNVERIFIED, Selection


class Tally(NamedTuple):
    """The events of one analysis that share a night, a label and a verdict."""

    site: str
    night: str | None
    model: str
    label: str
    verdict: str
    final_label: str | None
    events: int
    best_score: float
    best_event_id: int


class ScoreTally(NamedTuple):
    """The events that share a model, a label, a score and a verdict."""

    model: str
    label: str
    score: float
    verdict: str | None
    final_label: str | None
    events: int


def tallies(store: Store, selection: Selection) -> Iterator[Tally]:
    condition, values = selection.where()
    rows = store.db.execute(
        f"SELECT site, {TRUSTED_NIGHT}, model, label, coalesce(verdict, '{UNVERIFIED}'),"
        f" final_label, count(*), max(score), id FROM {selection.view} WHERE {condition}"
        " GROUP BY analysis_id, night, label, verdict, final_label",
        values,
    )
    return map(Tally._make, rows)


def score_tallies(store: Store, selection: Selection) -> Iterator[ScoreTally]:
    """Of what the current models found. None at all until there is a verdict.

    Labels select by what the model said, and verdicts select nothing, or mistakes would drop out.
    An event with a learned species is tallied for its group too, as is one that was set aside.
    """
    found_by = dict(store.db.execute("SELECT name, found_by FROM naming_models"))
    counts = _count_scores(store, selection)
    for (model, label, group, score, verdict, name, is_fair), events in counts.items():
        both = [
            ScoreTally(found_by.get(model, model), group or label, score, verdict, name, events)
        ]
        if group:
            both.append(ScoreTally(model, label, score, verdict if is_fair else None, name, events))
        yield from (each for each in both if each.label in (selection.labels or [each.label]))


def _count_scores(store: Store, selection: Selection) -> Counter[tuple[Any, ...]]:
    """The last column says whether a verdict is a fair test of a species: it was no example."""
    condition, values = replace(selection, labels=(), verdicts=frozenset()).where()
    if selection.labels:
        among = f"IN ({', '.join('?' * len(selection.labels))})"
        condition += f" AND (label {among} OR named_from {among})"
    plain = store.db.cursor()
    plain.row_factory = None
    # Scores take few values, so counting here beats the sort that GROUP BY would make.
    return Counter(
        plain.execute(
            f"""
            SELECT model, label, named_from, score, verdict, final_label, iif(
                verdict IS NULL, NULL,
                judged_at > (SELECT first_used_at FROM naming_models WHERE name = model)
            )
            FROM stored_events
            WHERE EXISTS (SELECT 1 FROM rulings) AND NOT (earlier OR faint OR repeated OR excluded)
              AND {condition}
            """,
            [*values, *selection.labels * 2],
        )
    )
