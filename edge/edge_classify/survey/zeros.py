"""Whether the recorder could have heard an animal, so that finding nothing is a zero."""

from collections.abc import Iterator
from datetime import date
from enum import StrEnum
from functools import cache
from math import fsum
from typing import NamedTuple

from edge_classify.audio.quality import Deafness
from edge_classify.names import Groups
from edge_classify.store.survey_settings import DEFAULT_LEAST_EFFORT_S
from edge_classify.survey.effort import Band, Effort, Setup, SetupEffort, call_band
from edge_classify.wording import counted, spoken_duration

DAYLIGHT_ONLY = "The recorder listened only in daylight."
_ONLY_AN_EXTRACT = "Only some of the night's events were copied to these results."
_LEAST_SHARE_OF_BAND = 0.5


class Outcome(StrEnum):
    """The first two are a 1 and a 0. The others are NA, and say why neither would be true."""

    DETECTED = "detected"
    NOT_DETECTED = "not detected"
    TO_CHECK = "to check"
    NOT_SURVEYED = "not surveyed"
    NOT_ANALYSED = "not analysed"
    SILENT = Deafness.SILENT.value
    NO_ULTRASOUND = Deafness.NO_ULTRASOUND.value
    OUT_OF_BAND = "out of band"
    TOO_LITTLE_EFFORT = "too little effort"
    NOT_SEARCHED = "not in the model"


_REASONS = {
    Outcome.NOT_SURVEYED: "There are no recordings of this night.",
    Outcome.NOT_ANALYSED: "The recordings could not be read, or held no sound to search.",
    Outcome.SILENT: "The microphone gave silence, or next to it.",
    Outcome.NO_ULTRASOUND: "The recordings hold no ultrasound.",
    Outcome.NOT_SEARCHED: "The model does not look for this animal.",
}


class Zero(NamedTuple):
    """The outcome of a night for one label, if no event bears on it."""

    outcome: Outcome
    searched_s: float
    listened_s: float
    reason: str = ""
    limit: str = ""


class ZeroRule:
    """`least_effort_s` is the user's own, if any."""

    def __init__(self, groups: Groups, least_effort_s: float | None, daytime: bool) -> None:
        self._groups, self._daytime = groups, daytime
        self._least_s = DEFAULT_LEAST_EFFORT_S if least_effort_s is None else least_effort_s
        self._searches = cache(self._search_covers)

    def _search_covers(self, labels: tuple[str, ...], label: str) -> bool:
        """A model that looks for a group has looked for each of its species."""
        return any(self._groups.includes(each, label) for each in labels)

    def judge(self, effort: Effort, night: date | None, label: str) -> Zero:
        calls = call_band(label, self._groups.of(label))
        searched = {s: w for s, w in effort.by_setup.items() if self._searches(s.labels, label)}
        obstacles = {setup: _obstacle(setup, effort, calls) for setup in searched}
        useful = {setup: spent for setup, spent in searched.items() if not obstacles[setup]}
        searched_s = fsum(spent.searched_s for spent in searched.values())
        listened_s = round(fsum(spent.listened_s for spent in useful.values()), 3)
        if effort.is_extract:
            return Zero(Outcome.NOT_ANALYSED, searched_s, listened_s, _ONLY_AN_EXTRACT)
        if listened_s > 0 and listened_s >= self._least_s:
            limit = " ".join(dict.fromkeys(_limits(useful, effort, calls)))
            return Zero(Outcome.NOT_DETECTED, searched_s, listened_s, limit=limit)

        if effort.deafness:
            outcome, reason = Outcome(effort.deafness), ""
        elif obstacle := next(filter(None, obstacles.values()), None):
            outcome, reason = obstacle
        elif any(map(_was_awake, searched.values())):
            outcome, reason = Outcome.TOO_LITTLE_EFFORT, self._shortfall(listened_s, night)
        elif any(map(_was_awake, effort.by_setup.values())):
            outcome, reason = Outcome.NOT_SEARCHED, ""
        else:
            outcome = Outcome.NOT_ANALYSED if effort.recordings else Outcome.NOT_SURVEYED
            reason = ""
        return Zero(outcome, searched_s, listened_s, reason or _REASONS[outcome])

    def _shortfall(self, listened_s: float, night: date | None) -> str:
        if not (listened_s or self._daytime):
            return DAYLIGHT_ONLY if night else "It is not known whether it was dark."
        when = "" if self._daytime else " in the dark"
        return (
            f"The recorder listened for {spoken_duration(listened_s)}{when}, "
            f"and {self._least_s / 60:g} min are needed."
        )


def _was_awake(spent: SetupEffort) -> bool:
    return bool(spent.searched_s or spent.listened_s) or spent.armed_s is not None


def _obstacle(setup: Setup, effort: Effort, calls: Band | None) -> tuple[Outcome, str] | None:
    """Say why a set-up can give no zero, however long it listened."""
    if calls and setup.band.share_of(calls) < _LEAST_SHARE_OF_BAND:
        return Outcome.OUT_OF_BAND, (
            f"The recorder's trigger, filter or sample rate let in only sound "
            f"{setup.band.limit_in_words(calls)}, and this animal calls at {calls}."
        )
    if (summary := effort.summaries.get(setup.recorder)) and summary.lacks_most_files:
        return Outcome.NOT_ANALYSED, _missing_files(summary.listed_files, summary.analysed_files)
    return None


def _limits(
    by_setup: dict[Setup, SetupEffort], effort: Effort, calls: Band | None
) -> Iterator[str]:
    """Yield what narrows the meaning of a zero."""
    listening = [setup for setup, spent in by_setup.items() if spent.listened_s]
    widest = max(listening, key=lambda setup: setup.band.share_of(calls) if calls else 0).band
    if calls and (edges := widest.limit_in_words(calls)):
        yield f"The recorder took in only sound {edges}, and this animal calls at {calls}."
    if not any(spent.searched_s for spent in by_setup.values()):
        yield "The recorder was armed and never triggered, so no sound shows that it could hear."
    if unread := effort.unanalysed_recordings:
        yield f"{counted(unread, 'recording')} of this night could not be searched."
    if deaf_s := sum(effort.deaf_s.values()):
        yield f"A microphone could not hear for {spoken_duration(deaf_s)}."
    for summary in filter(None, (effort.summaries.get(setup.recorder) for setup in listening)):
        if summary.listed_files > summary.analysed_files:
            yield _missing_files(summary.listed_files, summary.analysed_files)
        if summary.scrubbed_files:
            yield f"The recorder deleted {counted(summary.scrubbed_files, 'recording')} as noise."


def _missing_files(listed: int, analysed: int) -> str:
    recordings = counted(listed, "recording")
    return f"The recorder's summary lists {recordings}, and these results hold {analysed:,}."
