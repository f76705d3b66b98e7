"""Survey effort: when each site was listened to, how well, and for which labels."""

import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from edge_classify.audio.quality import Deafness
from edge_classify.store.database import Store
from edge_classify.store.gaps import GapCause
from edge_classify.store.recordings import ANALYSED, NO_SITE
from edge_classify.store.selection import Selection, selected_recordings
from edge_classify.store.survey_totals import gap_totals
from edge_classify.survey.cautions import Caution, cautions_of
from edge_classify.survey.least_effort import Search
from edge_classify.survey.nights import NightPart, night_parts, parse_night

_DEAF_GAPS = {GapCause.FLAT: Deafness.SILENT, GapCause.RESAMPLED: Deafness.NO_ULTRASOUND}


class SiteNight(NamedTuple):
    site: str
    night: date | None  # None where a recording has no date, or a doubtful one.


@dataclass(slots=True)
class Effort:
    """At one site on one night. Two recorders count twice, and two channels once."""

    recordings: int = 0
    unanalysed_recordings: int = 0
    triggered_recordings: int = 0
    covered_s: float = 0.0  # The analysed recordings' length, with any silence that they skip.
    heard_s: float = 0.0  # Analysed, and from a working microphone.
    deaf_s: dict[str, float] = field(default_factory=lambda: defaultdict(float))  # By cause.
    gaps_s: dict[str, float] = field(default_factory=lambda: defaultdict(float))  # By cause.
    searches: dict[str, Search] = field(default_factory=lambda: defaultdict(Search))  # By label.
    models: dict[str, tuple[str, ...]] = field(default_factory=dict)  # The labels of each.
    recorders: set[str] = field(default_factory=set)
    cautions: Counter[Caution] = field(default_factory=Counter)  # Recordings that call for each.

    @property
    def deafness(self) -> str | None:
        """The main cause, if a microphone was deaf for longer than any could hear."""
        if not self.deaf_s or sum(self.deaf_s.values()) <= self.heard_s:
            return None
        return max(self.deaf_s, key=self.deaf_s.__getitem__)

    @property
    def outages_s(self) -> dict[str, float]:
        """A station's gaps by cause, other than those of a deaf microphone."""
        return {cause: s for cause, s in self.gaps_s.items() if cause not in _DEAF_GAPS}


def efforts(store: Store, selection: Selection) -> dict[SiteNight, Effort]:
    """Recordings at no site are under `NO_SITE`."""
    found: dict[SiteNight, Effort] = defaultdict(Effort)
    for recording in selected_recordings(store, selection):
        for part in night_parts(recording):
            if selection.covers(part.night):
                _add(found[SiteNight(recording["site"], part.night)], recording, part)
    for site, evening, cause, gap_s in gap_totals(store):
        night = parse_night(evening)
        is_selected = site in (selection.sites or [site]) and not selection.file
        if site != NO_SITE and is_selected and selection.covers(night):
            effort = found[SiteNight(site, night)]
            effort.gaps_s[cause] += gap_s
            if cause in _DEAF_GAPS:
                effort.deaf_s[_DEAF_GAPS[cause]] += gap_s
    return dict(found)


def heard_s(recording: sqlite3.Row) -> float:
    """The seconds of a row of `current_recordings` that count as effort."""
    if recording["status"] != ANALYSED:
        return 0.0
    return float(round(recording["analysed_s"] - (recording["deaf_s"] or 0), 6))


def model_labels(recording: sqlite3.Row) -> tuple[str, ...]:
    """What a row of `current_recordings` was searched for."""
    return _names_in(recording["thresholds"]) + _names_in(recording["species"])


@lru_cache
def _names_in(listed: str | None) -> tuple[str, ...]:
    return tuple(json.loads(listed or "[]"))


def total_cautions(efforts: Iterable[Effort]) -> Counter[Caution]:
    return sum((effort.cautions for effort in efforts), Counter())


def _add(effort: Effort, recording: sqlite3.Row, part: NightPart) -> None:
    """Time that was analysed or deaf is shared out evenly over the recording's length."""
    effort.recordings += 1
    effort.recorders.add(recording["recorder"])
    if recording["status"] != ANALYSED:
        effort.unanalysed_recordings += 1
        return
    if not part.start_s:
        effort.cautions.update(cautions_of(recording))
    effort.triggered_recordings += recording["triggered"]
    effort.covered_s += part.end_s - part.start_s
    if recording["deafness"]:
        # A file in which every sample is the same has no analysed time at all.
        effort.deaf_s[recording["deafness"]] += part.share * (
            recording["deaf_s"] or recording["duration_s"]
        )
    searched_s = part.share * heard_s(recording)
    effort.heard_s += searched_s
    span_s = part.start_s - part.noon_s, part.end_s - part.noon_s
    effort.models[recording["model"]] = labels = model_labels(recording)
    for label in labels:
        effort.searches[label].add(searched_s, *span_s, triggered=bool(recording["triggered"]))
