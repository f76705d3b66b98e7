"""The alert rules: counting events against them, live or on stored results."""

import math
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

from pydantic import BaseModel

from edge_classify.config.settings import Rule, Settings
from edge_classify.detect.events import Event
from edge_classify.detect.model import Model
from edge_classify.errors import UserError
from edge_classify.names import SMALL_MAMMAL, Groups
from edge_classify.store.connection import Store
from edge_classify.store.database import open_store
from edge_classify.store.labels import known_labels, read_groups
from edge_classify.store.selection import Selection, events_by_recording, selected_recordings
from edge_classify.wording import counted

SURE_NAME_SCORE = 0.5
CLEAR_BOUT_SCORE = 0.8
_EVENTS_REMEMBERED = 100  # This is far more than can be growing at once.


@dataclass(frozen=True, slots=True)
class Watch:
    """A rule, and the labels that it counts."""

    rule: Rule
    labels: frozenset[str]
    small_mammals: frozenset[str]
    """Only these labels alert at one bout. Nearly every pass of a bat is a clear bout."""


@dataclass(frozen=True, slots=True)
class Alert:
    """A rule has been met, by the events that began at `times_s`."""

    text: str
    times_s: Sequence[float]


def as_alerted(event: Event) -> Event:
    """Return an event under its group's label if its learned name is probably wrong."""
    if event.name_score is None or event.name_score >= SURE_NAME_SCORE:
        return event
    return replace(event, label=event.detected_as, named_from=None, name_score=None)


def watches_for_model(rules: Sequence[Rule], model: Model) -> list[Watch]:
    """Find the model's labels that each rule counts. Refuse a rule that could never be met."""
    return _watches(rules, model, model.info.event_labels, Groups(model.info.species_groups))


def _watches(
    rules: Sequence[Rule], model: Model, labels: Sequence[str], groups: Groups
) -> list[Watch]:
    watches = []
    for rule in dict.fromkeys(rules):
        included = frozenset(label for label in labels if groups.includes(rule.label, label))
        if not included:
            known = dict.fromkeys([*labels, *filter(None, map(groups.of, labels))])
            raise UserError(
                f"alerts.rules: the model {model.id} does not detect '{rule.label}'. "
                f"Use one of its labels or groups: {', '.join(known)}."
            )
        small_mammals = frozenset(label for label in included if groups.of(label) == SMALL_MAMMAL)
        watches.append(Watch(rule, included, small_mammals))
    return watches


class RuleCounter:
    """Counts one station's events against one rule.

    It keeps the times of the events counted in `recent_s`, and that of its last alert in
    `alerted_s`, under a key of its own. A station stores both, so that they outlast a restart.
    """

    def __init__(
        self, watch: Watch, recent_s: dict[str, list[float]], alerted_s: dict[str, float]
    ) -> None:
        self._watch = watch
        self._rule = watch.rule
        self._key = watch.rule.model_dump_json(exclude={"bout_calls"})
        self._recent_s = recent_s
        self._alerted_s = alerted_s
        self._counted = deque[int](maxlen=_EVENTS_REMEMBERED)
        self._last_to_alert: int | None = None

    def count(self, number: int, event: Event, at_s: float) -> Alert | None:
        """Take an event, and return the alert that it raises, if any.

        A growing event comes again under the same `number`. It is counted once, as soon as it
        qualifies. Its calls are known only when it ends, and it may then prove a clear bout.
        """
        rule, event = self._rule, as_alerted(event)
        qualifies = event.label in self._watch.labels and event.score >= rule.min_score
        if not qualifies or event.false_alarm or number == self._last_to_alert:
            return None
        alert = None
        if number not in self._counted:
            self._counted.append(number)
            alert = self._add(event, at_s)
        if alert is None and self._is_clear_bout(event):
            alert = Alert(f"{event.label} heard, a bout of {event.calls} calls", [at_s])
        since_last_s = abs(at_s - self._alerted_s.get(self._key, -math.inf))
        if alert is None or since_last_s < 60 * rule.cooldown_minutes:
            return None
        self._alerted_s[self._key], self._recent_s[self._key] = at_s, []
        self._last_to_alert = number
        return alert

    def _add(self, event: Event, at_s: float) -> Alert | None:
        """Add an event to the recent ones, and return an alert if they are now enough."""
        rule, earlier_s = self._rule, self._recent_s.get(self._key, [])
        within_s = [s for s in earlier_s if abs(at_s - s) <= 60 * rule.within_minutes]
        times_s = self._recent_s[self._key] = [*within_s, at_s][-rule.events :]
        if len(times_s) < rule.events:
            return None
        if rule.events == 1:
            return Alert(f"{event.label} heard", times_s)
        label = event.label if len(self._watch.labels) == 1 else rule.label
        text = f"{rule.events} {label} events within {rule.within_minutes:g} minutes"
        return Alert(text, times_s)

    def _is_clear_bout(self, event: Event) -> bool:
        return (
            event.label in self._watch.small_mammals
            and event.score >= CLEAR_BOUT_SCORE
            and 0 < self._rule.bout_calls <= (event.calls or 0)
        )


class RecorderAlerts(BaseModel):
    """The alerts that one rule would have raised at one recorder, and what review made of them."""

    site: str
    recorder: str
    nights: int
    alerts: int
    alerts_a_week: float
    verified: int
    """A person verified at least one of the alert's events as what the rule watches for."""
    rejected: int
    """A person rejected all of the alert's events, or named them as something else."""
    undecided: int


class TriedRule(BaseModel):
    rule: Rule
    recorders: list[RecorderAlerts]


class TriedRules(BaseModel):
    rules: list[TriedRule]
    undated_recordings: int
    """These are left out, because a rule needs the time between events."""


class _Recorder(NamedTuple):
    site: str
    name: str


class _PastEvent(NamedTuple):
    unix_time: float
    event: Event
    is_decided: bool
    final_label: str | None


def try_rules(settings: Settings) -> TriedRules:
    """Run the settings' rules over the stored events, as if each recorder had been a station."""
    if not settings.alerts.rules:
        raise UserError("The settings have no alerts.rules to try. docs/station.md has a sample.")
    model = Model.load(settings.model).with_thresholds(settings.thresholds)
    with open_store(settings.out) as store, store.snapshot():
        labels = list(dict.fromkeys([*model.info.event_labels, *known_labels(store)]))
        groups = read_groups(store)
        watches = _watches(settings.alerts.rules, model, labels, groups)
        nights, undated = _recorded_nights(store)
        rules = [
            TriedRule(rule=watch.rule, recorders=_try(store, watch, nights, settings.thresholds))
            for watch in watches
        ]
    return TriedRules(rules=rules, undated_recordings=undated)


def _recorded_nights(store: Store) -> tuple[dict[_Recorder, int], int]:
    """Count the nights with sound, by site and recorder, and the recordings that have no time."""
    nights: dict[_Recorder, set[str]] = {}
    undated = 0
    for recording in selected_recordings(store, Selection()):
        if not recording.analysed_s:
            continue
        if recording.night is None:
            undated += 1
        else:
            recorder = _Recorder(recording.site, recording.recorder)
            nights.setdefault(recorder, set()).add(recording.night)
    return {recorder: len(dates) for recorder, dates in nights.items()}, undated


def _try(
    store: Store, watch: Watch, nights: Mapping[_Recorder, int], thresholds: Mapping[str, float]
) -> list[RecorderAlerts]:
    verdicts = {
        recorder: list(_verdicts_on_alerts(watch, events))
        for recorder, events in _past_events(store, watch, thresholds)
    }
    return [_totals(each, count, verdicts.get(each, [])) for each, count in nights.items()]


def _past_events(
    store: Store, watch: Watch, thresholds: Mapping[str, float]
) -> Iterator[tuple[_Recorder, list[_PastEvent]]]:
    """Yield each recorder with the events that a station would have counted, in order of time."""
    rows = (
        row
        for recording, rows in events_by_recording(store, Selection())
        if recording.analysed_s and recording.start_time
        for row in rows
        # The model did not report these: they count only because a person verified them.
        if not (row.faint or row.added or row.earlier)
        if row.label in watch.labels and row.score >= thresholds.get(row.detected_as, 0)
    )
    for recorder, its_rows in groupby(rows, lambda row: _Recorder(row.site, row.recorder)):
        events = [
            _PastEvent(
                unix_time=datetime.fromisoformat(row.start_time or "").timestamp(),
                event=row.event,
                is_decided=row.verdict not in (None, "unsure"),
                final_label=row.final_label,
            )
            for row in its_rows
        ]
        yield recorder, sorted(events, key=lambda past: past.unix_time)


def _verdicts_on_alerts(watch: Watch, events: Sequence[_PastEvent]) -> Iterator[bool | None]:
    """Yield for each alert whether review found it right, or None if review has not decided."""
    counter = RuleCounter(watch, {}, {})
    by_time = {past.unix_time: past for past in events}
    for number, past in enumerate(events):
        if alert := counter.count(number, past.event, past.unix_time):
            causes = [by_time[at_s] for at_s in alert.times_s]
            if any(each.is_decided and each.final_label in watch.labels for each in causes):
                yield True
            else:
                yield False if all(each.is_decided for each in causes) else None


def _totals(recorder: _Recorder, nights: int, verdicts: list[bool | None]) -> RecorderAlerts:
    return RecorderAlerts(
        site=recorder.site,
        recorder=recorder.name,
        nights=nights,
        alerts=len(verdicts),
        alerts_a_week=round(7 * len(verdicts) / nights, 1),
        verified=verdicts.count(True),
        rejected=verdicts.count(False),
        undecided=verdicts.count(None),
    )


def trial_lines(trial: TriedRules) -> list[str]:
    lines = []
    for number, tried in enumerate(trial.rules, 1):
        rule = tried.rule
        lines.append(
            f"Rule {number}: {rule.label}, {counted(rule.events, 'event')} "
            f"within {rule.within_minutes:g} minutes"
        )
        lines += [f"  {_in_words(each)}" for each in tried.recorders]
        if not tried.recorders:
            lines.append("  These results hold no sound with a time, so the rule was not tried.")
    if trial.undated_recordings:
        lines.append(f"Left out, with no time: {counted(trial.undated_recordings, 'recording')}.")
    return lines


def _in_words(trial: RecorderAlerts) -> str:
    has_two_names = trial.site and trial.recorder and trial.site != trial.recorder
    name = f"{trial.site} ({trial.recorder})" if has_two_names else trial.site or trial.recorder
    alerts, nights = counted(trial.alerts, "alert"), counted(trial.nights, "night")
    sent = f"{name or 'No site'}: {alerts} in {nights}"
    if not trial.alerts:
        return f"{sent}."
    return (
        f"{sent}, or {trial.alerts_a_week:,g} a week. When checked, {trial.rejected:,} rejected, "
        f"{trial.verified:,} verified and {trial.undecided:,} undecided."
    )
