"""What people have decided for the whole survey: its details, and what a find and a zero need."""

import json
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from edge_classify.detect.network import TOP_SCORE
from edge_classify.names import label_key
from edge_classify.store.connection import Store

DEFAULT_LEAST_EFFORT_S = 300.0
SET_ASIDE_LABEL = "set aside"
"""Under this label, a user accepts a learned model's word that an event is a false alarm."""

_ACCEPTED = "accepted:"
_RIGHT_CLOCK = "right clock:"

_SAVE_THRESHOLD = """
    INSERT INTO thresholds VALUES (:label, :configured, :chosen, :in_force, :now)
    ON CONFLICT DO UPDATE SET (configured, chosen, in_force, decided_at)
        = (:configured, :chosen, :in_force, max(:now, decided_at + 0.001))
    WHERE (configured, chosen) IS NOT (:configured, :chosen)
"""
_SAVE_SETTING = """
    INSERT INTO survey_settings VALUES (:name, :value, :now)
    ON CONFLICT DO UPDATE SET (value, decided_at) = (:value, max(:now, decided_at + 0.001))
    WHERE value IS NOT :value
"""


class Accepted(NamedTuple):
    """A score from which a label counts unchecked. It says nothing of a model that came later."""

    score: float
    models: list[str] | None = None
    """None stands for every model."""

    def covers(self, model: str) -> bool:
        return self.models is None or model in self.models


ACCEPTED_BY_DEFAULT = {"bat": Accepted(0.0), "insect": Accepted(0.0)}


class SurveyDetails(NamedTuple):
    """What a report says of the survey. `targets` are the species that it looks for."""

    title: str = ""
    client: str = ""
    author: str = ""
    targets: tuple[str, ...] = ()


class Threshold(NamedTuple):
    """A label's threshold, as a run's settings gave it and as the command `thresholds` did."""

    configured: float | None = None
    chosen: float | None = None

    @property
    def score(self) -> float | None:
        return self.chosen or self.configured

    @property
    def least_score(self) -> float | None:
        return self.score and least_score(self.score)


class ModelUse(NamedTuple):
    """The recordings that share a model and thresholds. Events are stored to `lowest_scores`."""

    model: str
    thresholds: dict[str, float]
    lowest_scores: dict[str, float]
    recordings: int
    found_by: str
    """The model itself, unless it only names the species in another's events."""


def least_score(score: float) -> float:
    """Return a score that a user gave as an event's stored score can reach it."""
    return round(min(score, TOP_SCORE), 3)


def model_uses(store: Store) -> list[ModelUse]:
    """List the models in use. The one that analysed a recording most recently comes last."""
    rows = store.db.execute(
        "SELECT model, thresholds, lowest_scores, count(*), found_by FROM current_recordings"
        " WHERE model IS NOT NULL GROUP BY 1, 2, 3 ORDER BY max(analysis_id)"
    )
    return [
        ModelUse(model, json.loads(thresholds), json.loads(lowest), recordings, found_by)
        for model, thresholds, lowest, recordings, found_by in rows
    ]


def lowest_thresholds(store: Store) -> dict[str, float]:
    """Return how low each label's threshold can go. An excluded recording may yet be restored."""
    rows = store.db.execute(
        "SELECT key, max(value) FROM methods, json_each(lowest_scores)"
        " WHERE methods.id IN (SELECT method_id FROM analyses WHERE is_current) GROUP BY key"
    )
    return dict(rows.fetchall())


def thresholds_of_last_run(store: Store, model: str) -> dict[str, float]:
    """Return the thresholds with which this network last ran, or none if it never has."""
    row = store.db.execute(
        "SELECT thresholds FROM analyses CROSS JOIN methods ON methods.id = method_id"
        " WHERE is_current AND model = ? ORDER BY analyses.id DESC LIMIT 1",
        [model],
    ).fetchone()
    return dict(json.loads(row[0])) if row else {}


def survey_thresholds(store: Store) -> dict[str, Threshold]:
    rows = store.db.execute("SELECT label, configured, chosen FROM thresholds")
    return {label: Threshold(configured, chosen) for label, configured, chosen in rows}


def save_thresholds(store: Store, thresholds: Mapping[str, Threshold]) -> None:
    with store.transaction():
        for label, each in thresholds.items():
            more = {"label": label, "in_force": each.least_score, "now": time.time()}
            store.db.execute(_SAVE_THRESHOLD, each._asdict() | more)


def accepted_scores(store: Store) -> dict[str, Accepted]:
    """Return the labels on which a model's word counts unchecked."""
    query = "SELECT name, value FROM survey_settings WHERE name GLOB ? ORDER BY decided_at, name"
    latest: dict[str, tuple[str, Accepted | None]]
    latest = {label_key(label): (label, each) for label, each in ACCEPTED_BY_DEFAULT.items()}
    for name, value in store.db.execute(query, [f"{_ACCEPTED}*"]):
        label = name.removeprefix(_ACCEPTED)
        latest[label_key(label)] = label, Accepted(*json.loads(value)) if value else None
    return {label: each for label, each in latest.values() if each}


def save_accepted_score(store: Store, label: str, accepted: Accepted | None) -> None:
    """Store an acceptance. None withdraws it."""
    _save(store, _ACCEPTED + label, accepted and json.dumps(accepted))


def models_that_give(store: Store, label: str) -> list[str]:
    """Return the models in use that give a label. Any learned model may set an event aside."""
    rows = store.db.execute(
        """
        SELECT model, key FROM methods, json_each(thresholds)
        WHERE methods.id IN (SELECT method_id FROM analyses WHERE is_current)
        UNION SELECT name, value FROM naming_models, json_each(json_insert(species, '$[#]', ?))
        WHERE naming_models.id IN (SELECT naming_model_id FROM analyses WHERE is_current)
        ORDER BY 1
        """,
        [SET_ASIDE_LABEL],
    )
    return [model for model, given in rows if label_key(given) == label_key(label)]


def survey_details(store: Store) -> SurveyDetails:
    return SurveyDetails(
        title=_read(store, "title") or "",
        client=_read(store, "client") or "",
        author=_read(store, "author") or "",
        targets=tuple(json.loads(_read(store, "targets") or "[]")),
    )


def save_survey_details(store: Store, details: SurveyDetails) -> None:
    """Store only what has changed, so that a merge keeps what a colleague filled in."""
    with store.transaction():
        for name, old, new in zip(details._fields, survey_details(store), details, strict=True):
            if new != old:
                _save(store, name, new if isinstance(new, str) else json.dumps(new))


def right_clocks(store: Store) -> frozenset[str]:
    """Return the keys of the suspected clocks that a person has said were right."""
    query = "SELECT name FROM survey_settings WHERE name GLOB ? AND value"
    rows = store.db.execute(query, [f"{_RIGHT_CLOCK}*"])
    return frozenset(name.removeprefix(_RIGHT_CLOCK) for (name,) in rows)


def save_right_clock(store: Store, key: str) -> None:
    _save(store, _RIGHT_CLOCK + key, True)


def is_daytime_survey(store: Store) -> bool:
    return bool(_read(store, "daytime"))


def save_daytime(store: Store, daytime: bool) -> None:
    if daytime != is_daytime_survey(store):
        _save(store, "daytime", daytime)


def stored_least_effort_s(store: Store) -> float | None:
    seconds = _read(store, "least_effort_s")
    return None if seconds is None else float(seconds)


def save_least_effort_s(store: Store, seconds: float | None) -> None:
    """Store the least effort that a zero needs. None goes back to the default."""
    if seconds != stored_least_effort_s(store):
        _save(store, "least_effort_s", seconds)


def _read(store: Store, name: str) -> Any:
    row = store.db.execute("SELECT value FROM survey_settings WHERE name = ?", [name]).fetchone()
    return row[0] if row else None


def _save(store: Store, name: str, value: str | float | None) -> None:
    with store.transaction():
        store.db.execute(_SAVE_SETTING, {"name": name, "value": value, "now": time.time()})
