"""What may be stated of each site, night and label. The model proposes, and a person decides.

A night is `detected` once an event is verified, or reaches a score that the user has accepted.
It is `not detected` if the recorder could have heard the animal, and no event is left that could be
it. While such an event is left, the night is `to check`. So it is where another program has named
that small mammal, and nobody has judged the sound.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from enum import Enum, auto
from functools import cache, cached_property
from typing import NamedTuple, Self

from edge_classify.errors import UserError
from edge_classify.names import SMALL_MAMMAL, label_key, parse_name
from edge_classify.store.analyses import analyses_of
from edge_classify.store.connection import Store, once_for_each_change
from edge_classify.store.deployments import excluded_nights, planned_deployments
from edge_classify.store.labels import known_labels, read_groups
from edge_classify.store.records import NO_SITE
from edge_classify.store.selection import (
    ANY_VERDICT,
    UNVERIFIED,
    VERIFIED,
    Selection,
    find_recording_row,
    selected_recordings,
    selected_sites,
)
from edge_classify.store.survey_settings import (
    ACCEPTED_BY_DEFAULT,
    SET_ASIDE_LABEL,
    is_daytime_survey,
    stored_least_effort_s,
    survey_details,
)
from edge_classify.store.totals import (
    TalliedEvent,
    Tally,
    UnfoundMammal,
    left_out_tallies,
    tallies,
    tallies_of,
    unfound_mammals,
)
from edge_classify.survey.effort import Effort, SiteNight, efforts
from edge_classify.survey.nights import every_night, night_parts, nights_from, parse_night
from edge_classify.survey.sheet_matching import Sheet
from edge_classify.survey.visits import RowsBySite, site_visits
from edge_classify.survey.zeros import Outcome as Outcome
from edge_classify.survey.zeros import ZeroRule
from edge_classify.wording import counted

UNFOUND_REMEDY = (
    "Listen to the recording. If an imported table is wrong, take it back, and import it without "
    "that row."
)
_RAISED_THRESHOLD = "A raised threshold leaves out unchecked events that could be this animal."
_MAX_YEARS = 100


class EventKind(NamedTuple):
    """Events that share all of this bear on every label alike, and are counted together."""

    detected_as: str
    label: str
    verdict: str
    final_label: str | None
    accepted_as: str | None
    suggested: str | None
    set_aside: bool

    @classmethod
    def of(cls, row: Tally | TalliedEvent, set_aside: bool) -> Self:
        names = row.detected_as, row.label, row.verdict, row.final_label
        return cls(*names, row.accepted_as, row.suggested, set_aside)


class Bearing(Enum):
    """What an event says of one label."""

    IS_IT = auto()
    COULD_BE_IT = auto()
    IS_NOT_IT = auto()


@dataclass(slots=True)
class AlikeEvents:
    """The events of one kind at one site on one night."""

    count: int = 0
    analysis_ids: list[int] = field(default_factory=list)


@dataclass(slots=True)
class Finds:
    """The events that bear on one label."""

    verified: int = 0
    unverified: int = 0  # A model gave them this label, and nobody has decided.
    accepted: int = 0  # Those of the unverified that count, as their score is accepted.
    rejected: int = 0
    set_aside: int = 0  # They are of its group, and a learned model took them for false alarms.
    to_check: int = 0  # They could be this animal, whatever label they bear.

    @property
    def events(self) -> int:
        return self.verified + self.unverified


@dataclass(frozen=True, slots=True)
class Cell:
    """One label at one site on one night."""

    label: str
    outcome: Outcome
    finds: Finds
    searched_s: float
    listened_s: float
    """The effort on which a zero is judged."""
    reason: str = ""
    """Why the night has neither a 1 nor a 0."""
    limit: str = ""
    """What a reader must know beside a 0."""

    @property
    def count(self) -> int | None:
        """Return the number of events that count, or None if the night has no result."""
        has_result = self.outcome in (Outcome.DETECTED, Outcome.NOT_DETECTED)
        return self.finds.verified + self.finds.accepted if has_result else None

    @property
    def mark(self) -> int | None:
        """Return the night's entry in a detection history."""
        return self.count and 1


class Survey:
    """The selected events and effort, by site and night."""

    def __init__(
        self, store: Store, selection: Selection, least_effort_s: float | None = None
    ) -> None:
        if selection.max_score is not None and selection.max_score < 1:
            raise UserError(
                "With --max-score, a night of clear calls would be given a zero. "
                "Leave it out, or export the events themselves with --format csv."
            )
        if selection.suggested:
            raise UserError("--suggested would hide animals and so give false zeros. Leave it out.")
        self.selection = selection
        # Relabelling moves events between labels, so those two filters apply afterwards.
        self.unfiltered = replace(selection, labels=(), verdicts=frozenset())
        self._verdicts = selection.verdicts or ANY_VERDICT
        self.least_effort_s = (
            stored_least_effort_s(store) if least_effort_s is None else least_effort_s
        )
        self.daytime = is_daytime_survey(store)
        self.targets = survey_details(store).targets
        self.groups = read_groups(store)
        self.includes = cache(self.groups.includes)
        self.bearing = cache(self._bearing)
        self._zeros = ZeroRule(self.groups, self.least_effort_s, self.daytime)

        every = efforts(store, selection)
        self.efforts = {at: effort for at, effort in every.items() if at.site != NO_SITE}
        self.recordings_at_no_site = sum(e.recordings for at, e in every.items() if not at.site)
        self.events: dict[SiteNight, dict[EventKind, AlikeEvents]] = {}
        self._cells: dict[SiteNight, dict[str, Cell]] = defaultdict(dict)
        for set_aside in (False, True):
            self._add(tallies(store, replace(self.unfiltered, set_aside=set_aside)), set_aside)
        self.unfound = unfound_by_night(store, self.unfiltered)
        self.under_threshold: dict[SiteNight, list[Tally]] = defaultdict(list)
        for tally in left_out_tallies(store, self.unfiltered):
            if tally.site != NO_SITE:
                self.under_threshold[SiteNight(tally.site, parse_night(tally.night))].append(tally)
        self._excluded = {
            SiteNight(site, night)
            for site, own in excluded_nights(store).items()
            for _, night in own
        }
        self._searched_for = {
            x for e in self.efforts.values() for setup in e.by_setup for x in setup.labels
        }
        self.labels = self._labels_in_use(store)

    def recount(self, store: Store, recording_ids: Collection[int]) -> set[SiteNight]:
        """Count again the nights of recordings whose verdicts have changed, and return those."""
        recordings = [find_recording_row(store, each) for each in recording_ids]
        nights = {SiteNight(r.site, part.night) for r in recordings for part in night_parts(r)}
        analysis_ids = {a.id for each in recording_ids for a in analyses_of(store, each)}
        for at in nights:
            self._cells.pop(at, None)
            for alike in self.events.pop(at, {}).values():
                analysis_ids.update(alike.analysis_ids)
        for set_aside in (False, True):
            counts = tallies_of(store, replace(self.unfiltered, set_aside=set_aside), analysis_ids)
            self._add((x for x in counts if (x.site, parse_night(x.night)) in nights), set_aside)
        self.unfound = unfound_by_night(store, self.unfiltered)
        self.labels = self._labels_in_use(store)
        vars(self).pop("questions", None)
        return nights

    def _labels_in_use(self, store: Store) -> list[str]:
        named = {k.final_label or k.label for kinds in self.events.values() for k in kinds}
        in_use = sorted(self._searched_for | named) or known_labels(store)
        spellings: dict[str, str] = {}
        for label in self.selection.labels or [*in_use, *self.targets]:
            spellings.setdefault(label_key(label), label)
        return list(spellings.values())

    def _add(self, counts: Iterable[Tally], set_aside: bool) -> None:
        for tally in counts:
            if tally.site == NO_SITE:
                continue
            if (at := SiteNight(tally.site, parse_night(tally.night))) not in self.events:
                self.events[at] = defaultdict(AlikeEvents)
                self.efforts.setdefault(at, Effort())
            alike = self.events[at][EventKind.of(tally, set_aside)]
            alike.count += tally.events
            alike.analysis_ids.append(tally.analysis_id)

    @cached_property
    def questions(self) -> list[str]:
        """List the labels that are worth a person's time, with the targets and small mammals first.

        To name one bat's species is not to ask for that of every other bat, unless it is a target.
        """
        asked_for = set(map(label_key, [*self.targets, *self.selection.labels]))
        labels = [
            label
            for label in self.labels
            if label_key(label) in asked_for
            or not (self._is_nuisance(label) or self._is_bycatch(label))
        ]
        return sorted(
            labels, key=lambda x: (self.groups.of(x) != SMALL_MAMMAL, label_key(x) not in asked_for)
        )

    def _is_nuisance(self, label: str) -> bool:
        """A name such as "dog bark" only explains a false alarm, unless a model looks for it."""
        name = parse_name(label)
        return name.is_other_sound and not (label in self._searched_for and name.verdict == "named")

    def _is_bycatch(self, label: str) -> bool:
        return self.groups.of(label) in ACCEPTED_BY_DEFAULT and not parse_name(label).is_group

    def nights_by_site(self) -> dict[str, list[date | None]]:
        """Return the nights of which anything is known, in order, with the undated one last."""
        nights = defaultdict(list)
        for site, night in sorted(self.efforts, key=lambda at: (at.site, at.night or date.max)):
            nights[site].append(night)
        return dict(nights)

    def effort(self, site: str, night: date | None) -> Effort:
        return self.efforts.get(SiteNight(site, night)) or Effort()

    def cell(self, site: str, night: date | None, label: str) -> Cell:
        at = SiteNight(site, night)
        known = self._cells[at] if at in self.efforts else {}
        if label not in known:
            known[label] = self._judge(at, label)
        return known[label]

    def _judge(self, at: SiteNight, label: str) -> Cell:
        finds, zero = self.finds(at, label), self._zeros.judge(self.effort(*at), at.night, label)
        outcome, reason, limit = zero.outcome, zero.reason, zero.limit
        if finds.verified or finds.accepted:
            outcome, reason, limit = Outcome.DETECTED, "", ""
        elif finds.to_check:
            events, outcome, limit = counted(finds.to_check, "event"), Outcome.TO_CHECK, ""
            reason = f"{events} that could be this animal must be checked."
        elif named := [x for x in self.unfound.get(at, ()) if self._may_be(x.name, label)]:
            outcome, reason, limit = Outcome.TO_CHECK, str(named[0]), ""
        elif outcome is Outcome.NOT_SURVEYED and at in self._excluded:
            reason = "A person excluded the recordings of this night."
        elif outcome is Outcome.NOT_DETECTED and self.left_out(at, label):
            limit = f"{_RAISED_THRESHOLD} {limit}".strip()
        return Cell(label, outcome, finds, zero.searched_s, zero.listened_s, reason, limit)

    def left_out(self, at: SiteNight, label: str) -> list[Tally]:
        """Tally the events that could be this animal, and lie under a raised threshold."""
        return [
            tally
            for tally in self.under_threshold.get(at, ())
            if self.bearing(EventKind.of(tally, set_aside=False), label) is not Bearing.IS_NOT_IT
        ]

    def finds(self, at: SiteNight, label: str) -> Finds:
        finds = Finds()
        for kind, alike in self.events.get(at, {}).items():
            bearing = self.bearing(kind, label)
            finds.to_check += alike.count * (bearing is Bearing.COULD_BE_IT)
            if kind.set_aside:
                finds.set_aside += alike.count * self.includes(kind.detected_as, label)
            elif kind.final_label is None:
                finds.rejected += alike.count * self.includes(label, kind.label)
            elif kind.verdict in VERIFIED:
                finds.verified += alike.count * (bearing is Bearing.IS_IT)
            elif bearing is Bearing.IS_IT:
                finds.unverified += alike.count
                finds.accepted += alike.count
            elif kind.verdict in self._verdicts:
                finds.unverified += alike.count * self.includes(label, kind.final_label)
        return finds

    def _bearing(self, kind: EventKind, label: str) -> Bearing:
        """Apply the rule. An event that `--verdict` leaves out neither counts nor allows a zero."""
        is_selected = kind.verdict in self._verdicts
        accepted_as = kind.accepted_as if UNVERIFIED in self._verdicts else None
        is_dismissed = accepted_as == SET_ASIDE_LABEL
        decided = kind.final_label if kind.verdict in VERIFIED else accepted_as
        if kind.final_label is None:
            return Bearing.IS_NOT_IT
        if decided and is_selected and not is_dismissed and self.includes(label, decided):
            return Bearing.IS_IT
        could_be = any(self._may_be(x, label) for x in (kind.suggested or "").splitlines()) or (
            not is_dismissed
            and (self.includes(label, kind.final_label) or self._leaves_room(decided, kind, label))
        )
        return Bearing.COULD_BE_IT if could_be else Bearing.IS_NOT_IT

    def _may_be(self, name: str, label: str) -> bool:
        """Tell whether an animal that is rightly called `name` is `label`, or may be."""
        groups = self.groups
        return self.includes(label, name) or (
            groups.of(name) == groups.of(label)
            and (groups.is_broader(name, label) or parse_name(name).may_be(parse_name(label)))
        )

    def _leaves_room(self, decided: str | None, kind: EventKind, label: str) -> bool:
        """Tell whether an event may yet prove to be `label`. `decided` is a name that counts.

        What a person doubts, or gives a name that is not understood, may be any small mammal.
        """
        groups, group = self.groups, self.groups.of(label)
        if group is None:  # Nothing is known of this label, but that a model may give it.
            return decided is None and self.includes(label, kind.detected_as)
        is_of_its_group = groups.of(kind.detected_as) == group
        if decided is None:
            return is_of_its_group or (kind.verdict == "unsure" and group == SMALL_MAMMAL)
        if groups.of(decided) is None:
            may_be_meant = is_of_its_group or group == SMALL_MAMMAL
            return may_be_meant and not parse_name(decided).is_other_sound
        return self._may_be(decided, label)


@once_for_each_change
def shared_survey(store: Store, selection: Selection) -> Survey:
    """Let a run's summary and its report judge the nights once. Nobody may `recount` this one."""
    return Survey(store, selection)


def unfound_by_night(store: Store, selection: Selection) -> dict[SiteNight, list[UnfoundMammal]]:
    """List the small mammals that only other programs found, on the selected nights."""
    found = defaultdict(list)
    for each in unfound_mammals(store, selection):
        recording = find_recording_row(store, each.recording_id)
        for part in night_parts(recording):
            if recording.site and selection.covers(part.night):
                found[SiteNight(recording.site, part.night)].append(each)
    return dict(found)


@dataclass(frozen=True, slots=True)
class NightlyCount:
    """`events`, `verified` and `unverified` are None where a count of zero would not be true."""

    site: str
    night: date | None
    label: str
    outcome: str
    events: int | None
    verified: int | None
    unverified: int | None
    rejected: int
    searched_s: float
    covered_s: float
    recordings: int
    unanalysed_recordings: int
    triggered_recordings: int
    gap_s: float
    deaf_s: float
    set_aside: int
    to_check: int
    listened_s: float
    armed_s: float
    reason: str
    limit: str


def nightly_counts(store: Store, selection: Selection, survey: Survey) -> Iterator[NightlyCount]:
    """Yield the nights that were asked for or, if none were, those of each site's visits."""
    asked, nights = nights_asked_for(selection), survey.nights_by_site()
    visits = site_visits(planned_deployments(store), nights, selection)
    for site in table_sites(store, selection, survey):
        known = nights.get(site, [])
        visited = {night for visit in visits.get(site, []) for night in visit.nights}
        dated = asked or [night for night in every_night(known) if night in visited]
        for night in [*dated, *([None] if None in known else [])]:
            for label in survey.labels:
                yield _count(survey, site, night, label)


def table_sites(store: Store, selection: Selection, survey: Survey) -> list[str]:
    """A site stays in the table on nights when it was not surveyed, so that seasons line up."""
    sites = {*selected_sites(store, selection), *(site for site, _ in survey.efforts)}
    if not (selection.sites or selection.file):
        sites.update(row.site or NO_SITE for row in planned_deployments(store))
    return sorted(sites)


def nights_asked_for(selection: Selection) -> list[date]:
    """Return every night of the period, if it has both ends."""
    first, last = selection.first_night, selection.last_night
    if not (first and last):
        return []
    if last.year - first.year > _MAX_YEARS:
        raise UserError(f"From {first} to {last} is more than {_MAX_YEARS} years. Check the dates.")
    return nights_from(first, last)


def _count(survey: Survey, site: str, night: date | None, label: str) -> NightlyCount:
    cell, effort = survey.cell(site, night, label), survey.effort(site, night)
    is_counted = cell.count is not None or cell.outcome is Outcome.TO_CHECK
    return NightlyCount(
        site=site,
        night=night,
        label=label,
        outcome=cell.outcome.value,
        events=cell.finds.events if is_counted else None,
        verified=cell.finds.verified if is_counted else None,
        unverified=cell.finds.unverified if is_counted else None,
        rejected=cell.finds.rejected,
        searched_s=round(cell.searched_s, 3),
        covered_s=round(effort.covered_s, 3),
        recordings=effort.recordings,
        unanalysed_recordings=effort.unanalysed_recordings,
        triggered_recordings=effort.triggered_recordings,
        gap_s=round(sum(effort.gaps_s.values()), 3),
        deaf_s=round(sum(effort.deaf_s.values()), 3),
        set_aside=cell.finds.set_aside,
        to_check=cell.finds.to_check,
        listened_s=round(cell.listened_s, 3),
        armed_s=round(effort.armed_s, 3),
        reason=cell.reason,
        limit=cell.limit,
    )


@dataclass(frozen=True, slots=True)
class EventCounts:
    """The events of some recordings by kind, so that the survey's own rule can judge them."""

    kinds: Counter[EventKind] = field(default_factory=Counter)

    @classmethod
    def read(cls, store: Store, recording_ids: Iterable[int]) -> Self:
        kinds: Counter[EventKind] = Counter()
        if analysis_ids := [a.id for each in recording_ids for a in analyses_of(store, each)]:
            for set_aside in (False, True):
                for tally in tallies_of(store, Selection(set_aside=set_aside), analysis_ids):
                    kinds[EventKind.of(tally, set_aside)] += tally.events
        return cls(kinds)

    @property
    def by_label(self) -> dict[str, int]:
        """Count the events that neither a person nor an accepted model has dismissed."""
        events: Counter[str] = Counter()
        for kind, count in self.kinds.items():
            if kind.final_label and kind.accepted_as != SET_ASIDE_LABEL:
                events[kind.final_label] += count
        return dict(sorted(events.items()))

    @property
    def verified(self) -> int:
        return sum(count for kind, count in self.kinds.items() if kind.verdict in VERIFIED)

    def that_could_be(self, label: str, survey: Survey) -> int:
        """Count the events that are this animal, or may yet prove to be."""
        return sum(
            count
            for kind, count in self.kinds.items()
            if survey.bearing(kind, label) is not Bearing.IS_NOT_IT
        )


def recordings_at_no_site(store: Store, selection: Selection, planned: RowsBySite) -> list[int]:
    """List their ids. For some sites only, list those whose recorder has a row at one of them."""
    sheet = Sheet("", [row for site in selection.sites for row in planned.get(site, [])])
    return [
        each.id
        for each in selected_recordings(store, replace(selection, sites=(NO_SITE,)))
        if any(selection.covers(part.night) for part in night_parts(each))
        if not selection.sites or sheet.rows_for(each.recorder, each.file, each.path)
    ]
