"""The notes on what went wrong in the field, for the survey as a whole and for each site."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, time
from functools import cache, partial
from statistics import median_high
from typing import NamedTuple

from edge_classify.audio.quality import Deafness
from edge_classify.report.pages import finds_in_words, nights_in_words
from edge_classify.report.recorder_use import LikeFaults, RecorderUse, RecordingTotals
from edge_classify.store.connection import Store
from edge_classify.store.deployments import count_excluded, excluded_nights, planned_deployments
from edge_classify.store.records import NO_SITE, Deployment
from edge_classify.store.selection import Selection, selected_recordings
from edge_classify.survey.effort import (
    Caution,
    Effort,
    SiteNight,
    efforts,
    total_cautions,
)
from edge_classify.survey.nights import DAY, nights_from
from edge_classify.survey.outcomes import (
    UNFOUND_REMEDY,
    EventCounts,
    recordings_at_no_site,
    unfound_by_night,
)
from edge_classify.survey.places import LONGEST_PAUSE
from edge_classify.survey.sheet_matching import recorder_key
from edge_classify.survey.visits import (
    Period,
    RowsBySite,
    Visit,
    last_planned_night,
    period_in_words,
    planned_period,
    rows_by_site,
    site_visits,
)
from edge_classify.survey.wrong_clocks import WrongClock, wrong_clocks
from edge_classify.wording import counted, site_order, spoken_duration

# An AudioMoth's own scale ends at 3.6 V. A larger pack is low once it has lost a quarter.
_LOW_BATTERY_V = 3.6
_LOW_BATTERY_SHARE = 0.75
# A tenth of a night may be the start of a failure, or one of two recorders.
_NOTABLE_LOSS = 0.1
_NOT_SURVEYED = "That time does not count as surveyed."
_NOTHING_USABLE = "gave no usable recordings on"
_DEAFNESS = {
    Deafness.SILENT: "Its microphone gave silence, or next to it.",
    Deafness.NO_ULTRASOUND: "It gave no ultrasound, as happens with a low-pass filter.",
}

_Loss = tuple[str, list[date]]
"""What a recorder did, in words that lead up to the nights, and the nights that it lost."""


class Note(NamedTuple):
    """`site` is `NO_SITE` for a note on the whole survey, or on recordings at no site."""

    site: str
    text: str
    remedy: str = ""
    """What the surveyor can do about it. A client is not shown this."""


@dataclass(frozen=True, slots=True)
class Fieldwork:
    """What was planned and what was recorded, within a selection. It holds no events."""

    selection: Selection
    planned: RowsBySite
    visits: Mapping[str, list[Visit]]
    efforts: Mapping[SiteNight, Effort]
    recordings: RecordingTotals
    clocks: Sequence[WrongClock]
    at_no_site: Sequence[int]
    """The ids of the recordings that fit no site, but may have been made at a selected one."""


def survey_notes(store: Store, clocks: Sequence[WrongClock] | None = None) -> list[Note]:
    """List all that needs attention but the wrong `clocks`, which the caller may know already."""
    everything, recordings = Selection(), RecordingTotals()
    deque(recordings.add_and_pass_on(selected_recordings(store, everything), everything), maxlen=0)
    planned, by_night = planned_deployments(store), efforts(store, everything)
    nights = defaultdict(list)
    for site, night in by_night:
        nights[site].append(night)
    visits, rows = site_visits(planned, nights), rows_by_site(planned)
    clocks = wrong_clocks(store) if clocks is None else clocks
    at_no_site = recordings_at_no_site(store, everything, rows)
    work = Fieldwork(everything, rows, visits, by_night, recordings, clocks, at_no_site)
    return notes_on(store, work)


def notes_on(store: Store, work: Fieldwork) -> list[Note]:
    """List the notes site by site, after those on the whole survey."""
    nights: dict[str, dict[date | None, Effort]] = defaultdict(dict)
    for (site, night), effort in work.efforts.items():
        nights[site][night] = effort
    recorders = defaultdict(list)
    for use in work.recordings.recorders.values():
        recorders[use.site].append(use)
    usual_end = cache(partial(_usual_last_night, work.visits))
    excluded = excluded_nights(store)

    notes = list(_on_the_whole_survey(store, work))
    for site in work.visits:
        clocks = [clock for clock in work.clocks if clock.site == site]
        texts = [
            *_deafness(nights[site]),
            *_outages(nights[site]),
            *_lost_nights(
                work, site, nights[site], recorders[site], usual_end, excluded.get(site, [])
            ),
        ]
        notes += [Note(site, text) for text in texts]
        notes += _cautions(site, nights[site].values(), clocks)
    for (site, night), (first, *more) in unfound_by_night(store, work.selection).items():
        others = f" That night has {counted(len(more), 'more such name')}." * bool(more)
        text = f"{first}{others} So it is not called absent on {nights_in_words([night])}."
        notes.append(Note(site, text, UNFOUND_REMEDY))
    for use in work.recordings.recorders.values():
        notes += _on_a_recorder(use)
    notes += [Note(each.site, _on_files(each)) for each in work.recordings.faults.values()]
    return sorted(notes, key=lambda note: site_order(note.site))


def _on_the_whole_survey(store: Store, work: Fieldwork) -> Iterator[Note]:
    if guessed := {use.site for use in work.recordings.at_sites if not use.site_stated}:
        yield Note(
            NO_SITE,
            f"Sites named only for a recorder or a folder: {len(guessed):,}. If a recorder was "
            "moved and nothing shows it, its places are mixed.",
            "A deployment sheet settles this.",
        )
    explained = {each for clock in work.clocks for each in clock.recording_ids}
    if ids := [each for each in work.at_no_site if each not in explained]:
        events = EventCounts.read(store, ids)
        yield Note(
            NO_SITE,
            f"Not counted: {counted(len(ids), 'recording')} that no single row of the deployment "
            f"sheet fits, with {finds_in_words(events)}.",
        )
    if not work.selection.sites and (excluded := count_excluded(store)):
        yield Note(
            NO_SITE, f"Not counted: {counted(excluded, 'recording')} that a person excluded."
        )


def _deafness(nights: Mapping[date | None, Effort]) -> Iterator[str]:
    deaf = defaultdict(list)
    for night, effort in nights.items():
        for cause in _DEAFNESS:
            if effort.deaf_s.get(cause, 0) > _NOTABLE_LOSS * effort.heard_s:
                for name in effort.deaf_recorders or sorted(effort.recorders) or [""]:
                    deaf[name, cause].append(night)
    for (name, cause), days in deaf.items():
        when = nights_in_words(days)
        yield f"{_recorder(name)} was deaf on {when}. {_DEAFNESS[cause]} {_NOT_SURVEYED}"


def _outages(nights: Mapping[date | None, Effort]) -> Iterator[str]:
    """Yield a note on a station's outages, as a night with few hours can still count as empty."""
    outages = {
        night: effort.outages_s
        for night, effort in nights.items()
        if sum(effort.outages_s.values()) > _NOTABLE_LOSS * effort.heard_s
    }
    if outages:
        lost_s = sum(sum(each.values()) for each in outages.values())
        causes = sorted({cause for each in outages.values() for cause in each})
        yield (
            f"The station could not listen for {spoken_duration(lost_s)} on "
            f"{nights_in_words(outages)}: {', '.join(causes)}. {_NOT_SURVEYED}"
        )


def _lost_nights(
    work: Fieldwork,
    site: str,
    nights: Mapping[date | None, Effort],
    recorders: list[RecorderUse],
    usual_end: Callable[[date], date],
    excluded: Sequence[tuple[str, date | None]],
) -> Iterator[str]:
    """Say which nights were lost. A wrong clock or an exclusion only makes them seem so."""
    clocks = [clock for clock in work.clocks if clock.may_be_of(site, date.min, date.max)]
    is_whole_period = not (work.selection.first_night or work.selection.last_night)
    left_out = {day for _, day in excluded if work.selection.covers(day)}
    if dated := left_out - {None}:
        yield f"A person excluded recordings of {nights_in_words(dated)}. They do not count."
    if None in left_out:
        yield "A person excluded recordings with no date or a doubtful clock. They do not count."
    if not (nights or clocks or excluded or work.visits[site]) and is_whole_period:
        yield "No recordings: the deployment sheet lists this site, but none fits it."
    for visit in work.visits[site]:
        rows = work.planned.get(site, [])
        periods = {row: period for row in rows if (period := planned_period(row, visit))}
        wrong = [c for c in clocks if c.may_be_of(site, visit.first_night, visit.last_night)]
        for row, period in (
            periods or {Deployment(): (visit.first_night, visit.last_night)}
        ).items():
            heard = _nights_heard(row.recorder, nights, recorders)
            heard |= {day for name, day in excluded if day and _may_be_one(name, row.recorder)}
            names = {use.recorder for use in recorders} - {""}
            name = row.recorder or (names.pop() if len(names) == 1 else "")
            within = sorted(night for night in heard if period[0] <= night <= period[1])
            lost = list(_lost_between(within))
            if not any(clock.row in (row, None) for clock in wrong):
                lost += _lost_at_either_end(row, period, within)
            if not _is_silent_when_quiet(row.recorder, nights, recorders):
                yield from (f"{_recorder(name)} {how} {nights_in_words(x)}." for how, x in lost)
            elif days := [day for _, each in lost for day in each]:
                yield (
                    f"{_recorder(name)} saved nothing usable on {nights_in_words(days)}. It saves "
                    "only what sets it off, and left no log of when it was armed, so it may or may "
                    f"not have been listening. {_NOT_SURVEYED}"
                )
        ran_on = any(DAY <= day - visit.last_night <= LONGEST_PAUSE for _, day in excluded if day)
        if not (wrong or ran_on or any(row.end for row in periods)):
            yield from _stopped_before_others(visit, usual_end(visit.first_night))


def _nights_heard(
    recorder: str, nights: Mapping[date | None, Effort], recorders: list[RecorderUse]
) -> set[date]:
    """Return the nights on which a recorder was armed or gave sound."""
    with_files = (use.nights for use in recorders if _may_be_one(use.recorder, recorder))
    return _nights_armed(recorder, nights).union(*with_files)


def _nights_armed(recorder: str, nights: Mapping[date | None, Effort]) -> set[date]:
    return {
        day
        for day, effort in nights.items()
        if day and any(_may_be_one(name, recorder) for name in effort.summaries)
    }


def _is_silent_when_quiet(
    recorder: str, nights: Mapping[date | None, Effort], recorders: list[RecorderUse]
) -> bool:
    """Tell whether a quiet night leaves no more trace of this recorder than a flat battery does."""
    uses = (use for use in recorders if _may_be_one(use.recorder, recorder))
    saves_only_triggers = any(use.triggered and not use.keeps_silences for use in uses)
    return saves_only_triggers and not _nights_armed(recorder, nights)


def _may_be_one(recorder: str, other: str) -> bool:
    """A recorder with no name may be any recorder."""
    return not (recorder and other) or recorder_key(recorder) == recorder_key(other)


def _lost_between(heard: list[date]) -> Iterator[_Loss]:
    if heard and (between := set(nights_from(heard[0], heard[-1])) - set(heard)):
        yield _NOTHING_USABLE, sorted(between)


def _lost_at_either_end(row: Deployment, period: Period, heard: list[date]) -> Iterator[_Loss]:
    first, last = period
    if not heard:
        yield _NOTHING_USABLE, nights_from(first, last)
        return
    if row.start and heard[0] > first:
        yield "started late, and lost", nights_from(first, heard[0] - DAY)
    # A date alone may be the day on which the recorder was fetched, and not its last night.
    may_be_fetched = row.span[1].time() == time(12) and heard[-1] + DAY == last_planned_night(row)
    if row.end and heard[-1] < last and not may_be_fetched:
        yield "stopped early, and lost", nights_from(heard[-1] + DAY, last)


def _usual_last_night(visits: Mapping[str, list[Visit]], first_night: date) -> date:
    """Return the last night of most of the visits that began within a day of this night."""
    every = (visit for of_site in visits.values() for visit in of_site)
    return median_high(x.last_night for x in every if abs(x.first_night - first_night) <= DAY)


def _stopped_before_others(visit: Visit, usual: date) -> Iterator[str]:
    """Yield a note if the recorder stopped before those that were put out with it."""
    if usual - visit.last_night > DAY:
        yield (
            f"The recorder may have stopped early: its last night is "
            f"{period_in_words(visit.last_night, visit.last_night)}, and those put out with it ran "
            f"until {period_in_words(usual, usual)}."
        )


def _cautions(site: str, nights: Iterable[Effort], clocks: list[WrongClock]) -> list[Note]:
    explained = sum(each.doubtful_clock for c in clocks for each in c.readings if each.site)
    counts = total_cautions(nights) - Counter({Caution.DOUBTFUL_CLOCK: explained})
    return [Note(site, each.fact(counts[each]), each.remedy) for each in Caution if counts[each]]


def _on_a_recorder(use: RecorderUse) -> Iterator[Note]:
    recorder, volts = _recorder(use.recorder), set(filter(None, use.batteries_v))
    if volts and min(volts) <= max(_LOW_BATTERY_V, _LOW_BATTERY_SHARE * max(volts)):
        yield Note(use.site, f"{recorder} had a low battery: it fell to {min(volts):g} V.")
    for (fact, remedy), count in use.cautions.items():
        yield Note(use.site, f"{recorder}, {counted(count, 'recording')}: {fact}", remedy)


def _on_files(faults: LikeFaults) -> str:
    fault = "damaged, and analysed in part" if faults.was_analysed else "not analysed"
    is_few = faults.files == len(faults.first_files)
    names = ", ".join(faults.first_files) if is_few else f"the first is {faults.first_files[0]}"
    reason = "Reason" if faults.is_one_reason else "Reason, for the first"
    return f"{counted(faults.files, 'file')} {fault} ({names}). {reason}: {faults.first_reason}"


def _recorder(name: str) -> str:
    return f"Recorder {name}" if name else "The recorder"
