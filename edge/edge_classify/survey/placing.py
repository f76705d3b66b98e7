"""Deciding which deployments apply to which recordings, and bringing the placements up to date.

A run places what it brings, by its own options and sheet or else by the stored sheet. What is
already stored keeps its place unless the user asks for a correction, because one card often holds
last month's recordings beside this month's.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import partial
from pathlib import Path
from typing import NamedTuple

from edge_classify.config.zones import parse_zone
from edge_classify.errors import UserError
from edge_classify.names import name_key
from edge_classify.recorders.contradictions import Habits
from edge_classify.recorders.discovery import printable
from edge_classify.sound.event_sound import ClipOrigin
from edge_classify.store import deployments as stored
from edge_classify.store.connection import Store
from edge_classify.store.recordings import (
    RunFiles,
    clock_times_by_source,
    find_recording,
    last_file_of_each_folder,
    save_recording,
)
from edge_classify.store.records import (
    Assignment,
    Deployment,
    Origin,
    Placement,
    Position,
    Recorded,
    Weight,
)
from edge_classify.survey.folders import (
    Folder,
    KnownRecording,
    Parts,
    RecordingReader,
    folder_key,
    is_volume,
    path_parts,
)
from edge_classify.survey.guessed_sites import SiteGuesser, guessed_names
from edge_classify.survey.places import EXCLUSIONS, Locator, Place, fits, is_same_site
from edge_classify.survey.sheet_matching import Match, Sheet, SheetAccount
from edge_classify.wording import MOST_LISTED, counted, hint, listed


class Correction(Enum):
    """Which stored places a run may replace."""

    NONE = auto()
    GUESSED_SITES = auto()  # Only if the run brings no new recording.
    ALL = auto()


@dataclass(frozen=True, slots=True)
class StatedPlace:
    """What the user has said of a run's recordings. A row of the sheet beats the rest."""

    site: str | None = None
    timezone: str | None = None
    position: Position | None = None
    sheet: Sheet | None = None
    correction: Correction = Correction.NONE

    def options(self, *, with_site: bool, with_position: bool = True) -> list[Deployment]:
        """Return the options as one deployment, or as none if nothing is left of them."""
        said = Deployment(
            origin=Origin.OPTIONS,
            site=self.site if with_site else None,
            timezone=self.timezone,
            position=self.position if with_position else None,
        )
        return [said] if said.site or said.timezone or said.position else []


class Arrival(NamedTuple):
    """A recording that has been read or heard, with the place at which it is to be stored."""

    recorded: Recorded
    placement: Placement
    assignments: Sequence[Assignment] = ()
    is_placed_anew: bool = True

    @property
    def clip_origin(self) -> ClipOrigin:
        recorded, placement = self.recorded, self.placement
        return ClipOrigin(
            fingerprint=recorded.fingerprint,
            file=recorded.file if recorded.path else None,
            recorder=recorded.recorder,
            site=placement.site,
            position=placement.position,
            start_time=placement.start_time,
        )

    def save(self, store: Store) -> int:
        """Return the recording's id."""
        with store.transaction():
            placement = self.placement if self.is_placed_anew else None
            recording_id = save_recording(store, self.recorded, placement)
            stored.save_assignments(store, ((recording_id, each) for each in self.assignments))
        return recording_id


@dataclass(slots=True)
class Settled:
    """What placing did, for the user."""

    moved: set[int] = field(default_factory=set)
    """The ids of stored recordings that got a new site, zone, position or time."""
    set_apart: set[str] = field(default_factory=set)
    """The names that guessed sites were given, to keep them apart from others."""
    kept_at: Counter[str] = field(default_factory=Counter)
    on_earlier_offset: int = 0
    cautions: Counter[tuple[str, str]] = field(default_factory=Counter)
    sheet_lines: list[str] = field(default_factory=list)

    def lines(self) -> Iterator[str]:
        yield from self.sheet_lines
        if self.moved:
            moved = counted(len(self.moved), "recording")
            yield f"{moved} that had been stored got a new site, zone, position or time."
        if self.on_earlier_offset:
            yield (
                f"{counted(self.on_earlier_offset, 'recording')} made after a change of summer "
                "time kept the offset from before it, as recorders do not change their clocks. "
                "If the clock was reset, begin a new row of a sheet there."
            )
        for (source, caution), count in self.cautions.most_common(MOST_LISTED):
            yield f"{counted(count, 'recording')} of {source}: {caution}"
        if (more := len(self.cautions) - MOST_LISTED) > 0:
            yield f"And {more:,} more disagreements of time or position."
        if self.set_apart:
            yield (
                "Kept apart, as they may be different places of one recorder or folder name: "
                f"{listed(sorted(self.set_apart))}. "
                + hint(
                    "To name or join sites: edge-classify deployments",
                    "Name or join them under Sites.",
                )
            )
        if self.kept_at:
            yield (
                f"{counted(self.kept_at.total(), 'recording')} already stored kept the site, zone "
                f"and position given before ({listed(site or 'no site' for site in self.kept_at)})"
                ", though this run gives others. "
                + hint(
                    "To correct them, run it again with --correct, or "
                    "apply a sheet with: edge-classify deployments FILE.csv",
                    "Correct them under Sites.",
                )
            )


class Placer:
    """Places the recordings of one command, or of a station."""

    def __init__(self, store: Store, stated: StatedPlace | None = None) -> None:
        self._store, self._stated = store, stated or StatedPlace()
        self._now = stored.next_decision_time(store)
        self._sheet = self._stated.sheet or Sheet("", [])
        self._rows_in_force = stored.deployments_in_force(store, Origin.SHEET)
        replaced_sites = {name_key(row.site or "") for row in self._sheet.rows}
        self._stored_sheet = Sheet(
            "The stored deployment sheet",
            [row for row in self._rows_in_force if name_key(row.site or "") not in replaced_sites],
        )
        self._accounts = SheetAccount(self._sheet), SheetAccount(self._stored_sheet)
        self._locator = Locator(
            spellings={name_key(site): site for site in stored.known_sites(store)},
            exclusions=stored.deployments_in_force(store, *EXCLUSIONS),
        )

    def arrival(self, recorded: Recorded) -> Arrival:
        """Place a recording by itself. A file's place is provisional until `settle` is called."""
        known, options = KnownRecording(recorded), []
        if before := find_recording(self._store, recorded.fingerprint):
            [(known, placement)] = RecordingReader(self._store).read([before.id])
            if _placed_by(before) == _placed_by(recorded):
                return Arrival(recorded, placement, is_placed_anew=False)
            if before.recorder != recorded.recorder:  # It was unfinished, and now names its own.
                stored.forget_guesses(self._store, before.id)
            known.recorded = recorded
        folders = [known.folder]
        place = Place.of(known, self._assigned(known, self._stated.options(with_site=False)))
        row = self._match(self._sheet, known, place, folders).deployment
        if not before:
            options = self._assigned(known, self._stated.options(with_site=row is None))
        said = [*options, *self._assigned(known, [row] if row else [])]
        said += self._by_stored_sheet(known, Place.of(known, said), folders)[1]
        placement = self._locator.place(known, Place.of(known, said), folders)
        return Arrival(recorded, replace(placement, provisional=recorded.is_from_card), options)

    def settle(self, run: RunFiles | None = None) -> Settled:
        """Place the run's recordings for good or, without a run, every recording."""
        sources = None
        if run and not self._stated.sheet:  # No recorder's placing bears on another's.
            sources = stored.provisional_sources(self._store)
            sources |= run.source_names() if self._stated != StatedPlace() else set()
            if not sources:
                return Settled()
        ids = stored.ids_by_clock(self._store, sources)
        starts = clock_times_by_source(self._store, sources)
        self._locator.habits = {source: Habits.of(times) for source, times in starts}
        settled, reader = Settled(), RecordingReader(self._store)
        matches = self._assign(reader, ids, run, settled)
        self._derive(reader, ids, matches, settled)
        settled.sheet_lines += self._store_sheet()
        return settled

    def _assign(
        self, reader: RecordingReader, ids: Sequence[int], run: RunFiles | None, settled: Settled
    ) -> dict[int, tuple[SheetAccount, Match]]:
        """Store the new assignments. Return what a sheet said of each recording that it met."""
        by_given, by_stored = self._accounts
        guesser, matches = SiteGuesser(reader, self._now), {}
        brings_nothing_new = self._brings_nothing_new(run)
        for chunk in reader.chunks(ids):
            decided = []
            for known, placement in chunk:
                recorded, folders = known.recorded, reader.folders_of(known)
                is_in_run = run is None or placement.provisional or recorded.fingerprint in run
                match = self._match(self._sheet, known, Place.of(known), folders)
                by_given.used.update(match.rows)
                new = self._by_this_run(
                    known, placement, match, is_in_run, is_in_run and brings_nothing_new
                )
                stored_match, by_default = self._by_stored_sheet(
                    known, Place.of(known, new), folders
                )
                place = Place.of(known, new := new + by_default)
                decided += [(recorded.id, each) for each in new]

                if by_default:
                    matches[recorded.id] = by_stored, stored_match
                elif is_in_run and self._stated.sheet:
                    matches[recorded.id] = by_given, match
                if place.site is None and place.guess is None and recorded.is_from_card:
                    guesser.add(known, placement)
                elif (
                    is_in_run
                    and recorded.holds_sound
                    and not placement.provisional
                    and self._correction_would_move(known, place, placement, match)
                ):
                    settled.kept_at[placement.site] += 1
            stored.save_assignments(self._store, decided)
        taken = stored.settled_sites(self._store) + [
            u.site for u in stored.stated_sites(self._store)
        ]
        stored.save_assignments(self._store, list(guesser.assignments(taken)))
        return matches

    def _brings_nothing_new(self, run: RunFiles | None) -> bool:
        """Test whether the run can only be meant to say where stored recordings were made.

        A run that brings recordings may be of an unwiped card, and so may that run's repetition.
        """
        if run is None or stored.has_new_recordings(self._store):
            return False
        options = self._stated.options(with_site=True) + self._stated.options(with_site=False)
        return not run.has_any_assigned([*options, *self._sheet.rows])

    def _by_this_run(
        self,
        known: KnownRecording,
        placement: Placement,
        match: Match,
        is_in_run: bool,
        brings_nothing_new: bool,
    ) -> list[Assignment]:
        before, row = Place.of(known), match.deployment
        if is_in_run and self._stated.correction is Correction.ALL:
            new = self._as_corrections(known, match)
        elif placement.provisional:  # The run's options were assigned when it arrived.
            new = self._assigned(known, [row] if row else [])
        elif row and not is_same_site(row.site, placement.site):
            if row.site and not before.site and (match.has_span or brings_nothing_new):
                new = self._assigned(
                    known, [row, *self._stated.options(with_site=False) * is_in_run]
                )
            else:  # Or the stored sheet would move it in a later run.
                new = self._assigned(known, [before.guess] if before.guess else [])
        else:
            options = (
                self._options_that_fill_in(before, placement, row, brings_nothing_new)
                if is_in_run
                else []
            )
            new = self._assigned(known, [row, *options] if row else options)
        return new if new and Place.of(known, new) != before else []

    def _options_that_fill_in(
        self, before: Place, placement: Placement, row: Deployment | None, brings_nothing_new: bool
    ) -> list[Deployment]:
        """Return what a run's options may add to a stored recording."""
        stated = self._stated
        if row is None and stated.site:
            if (
                stated.correction is Correction.GUESSED_SITES
                and brings_nothing_new
                and before.site is None
            ):
                return stated.options(with_site=True)
            if not is_same_site(stated.site, placement.site):
                return []
        return stated.options(
            with_site=False, with_position=bool(row or stated.site or brings_nothing_new)
        )

    def _by_stored_sheet(
        self, known: KnownRecording, place: Place, folders: Sequence[Folder]
    ) -> tuple[Match, list[Assignment]]:
        """Apply the stored sheet, unless a sheet or a person has already decided otherwise."""
        if (place.row and place.site) or (place.is_guess_kept and place.site is None):
            return Match(), []
        match = self._match(self._stored_sheet, known, place, folders)
        if (row := match.deployment) is None:
            return match, []
        fills_in = is_same_site(row.site, place.site) if place.site else match.has_span
        given_at = max(each.given_at for each in match.rows or self._stored_sheet.rows[:1])
        new = [each._replace(decided_at=given_at) for each in self._assigned(known, [row])]
        applies = place.site is None or (row.site and fills_in)
        return match, new if applies and Place.of(known, new) != Place.of(known) else []

    def _correction_would_move(
        self, known: KnownRecording, place: Place, at: Placement, match: Match
    ) -> bool:
        """Test whether a correction would have given the recording another place."""

        def shown(each: Place) -> tuple[object, ...]:
            position = each.position or known.recorded.position or each.settings_position
            site = at.site if each.site is None else each.site
            return name_key(site), each.timezone, position, each.clock_offset_s

        corrections = self._as_corrections(known, match)
        return bool(corrections) and shown(Place.of(known, corrections)) != shown(place)

    def _derive(
        self,
        reader: RecordingReader,
        ids: Sequence[int],
        matches: dict[int, tuple[SheetAccount, Match]],
        settled: Settled,
    ) -> None:
        stated_sites = stored.stated_sites(self._store)
        by_claim = sorted(
            stated_sites, key=lambda u: (u.last_corrected_at, -u.first_stated_at, u.site)
        )
        locator = Locator(
            habits=self._locator.habits,
            spellings={name_key(use.site): use.site for use in by_claim},
            guessed_names=guessed_names(reader.assignments.guessed(), stated_sites),
            exclusions=self._locator.exclusions,
        )
        sites_before = set(stored.settled_sites(self._store))
        for chunk in reader.chunks(ids):
            changed = []
            for known, before in chunk:
                recorded, place = known.recorded, Place.of(known)
                after = locator.place(known, place, reader.folders_of(known))
                if not _is_same_placement(after, before):
                    changed.append((recorded.id, after))
                if not recorded.holds_sound or after.excluded:
                    continue
                if recorded.id in matches:
                    account, match = matches[recorded.id]
                    account.count(match, recorded, after)
                if before.provisional or not _is_same_placement(
                    after, replace(before, excluded=False)
                ):
                    _note_new_place(settled, recorded, before, after)
                    is_new_guess = place.site is None and after.site not in sites_before
                    if is_new_guess and place.guess and after.site != place.guess.recorder:
                        settled.set_apart.add(after.site)
            stored.save_placements(self._store, changed)

        by_given, by_stored = self._accounts
        if self._stated.sheet:
            settled.sheet_lines += [*by_given.lines_on_recordings(), *by_given.lines_on_rows()]
        if any(account is by_stored for account, _ in matches.values()):
            settled.sheet_lines += by_stored.lines_on_recordings()

    def _store_sheet(self) -> list[str]:
        """Let the sheet replace earlier rows, but for those of other sites that have recordings."""
        if not (rows := set(self._sheet.rows)):
            return []
        sites = set(map(name_key, stored.known_sites(self._store)))
        kept = {row for row in self._stored_sheet.rows if name_key(row.site or "") in sites}
        latest = max((row.given_at for row in self._rows_in_force), default=0)
        replaced = set(self._rows_in_force) - kept - rows
        with self._store.transaction():
            stored.withdraw(self._store, replaced, self._now)
            if not _in_full(rows) <= _in_full(
                r for r in self._rows_in_force if r.given_at == latest
            ):
                stored.put_in_force(self._store, rows, self._now)
        at_sites = listed(sorted({row.site or "no site" for row in replaced}))
        said = f"This sheet replaces {counted(len(replaced), 'stored row')}, for {at_sites}."
        return [f"{said} To keep a site's earlier visits, list them too."] if replaced else []

    def _match(
        self, sheet: Sheet, known: KnownRecording, place: Place, folders: Sequence[Folder]
    ) -> Match:
        return sheet.match(known.recorded, folders, partial(self._locator.is_in_span, known, place))

    def _as_corrections(self, known: KnownRecording, match: Match) -> list[Assignment]:
        row = match.deployment
        said = self._stated.options(with_site=row is None) + ([row] if row else [])
        return self._assigned(known, said, Weight.CORRECTED)

    def _assigned(
        self, known: KnownRecording, said: Iterable[Deployment], weight: Weight = Weight.STATED
    ) -> list[Assignment]:
        """An offset for a station's clock lapses if the station later sets that clock itself."""
        clock_time = None if known.recorded.is_from_card else known.recorded.clock_time
        return [
            Assignment(each, weight, self._now, clock_time if each.clock_offset_s else None)
            for each in said
        ]


def _in_full(rows: Iterable[Deployment]) -> set[tuple[object, ...]]:
    """Return the rows together with the cells that do not count when rows are compared."""
    return {(row, row.grid_reference, row.details) for row in rows}


def _note_new_place(
    settled: Settled, recorded: Recorded, before: Placement, after: Placement
) -> None:
    if not before.provisional:
        settled.moved.add(recorded.id)
    if after.caution:
        in_full = " ".join(filter(None, [after.caution, after.remedy]))
        settled.cautions[recorded.source_name, in_full] += 1
    start, has_own_zone = after.start_time, recorded.clock_time and recorded.clock_time.tzinfo
    if start and after.timezone and not (has_own_zone or recorded.problem):
        in_force = parse_zone(after.timezone).utcoffset(start.replace(tzinfo=None))
        settled.on_earlier_offset += start.utcoffset() != in_force


def _is_same_placement(one: Placement, other: Placement) -> bool:
    """Two times that are one moment compare as equal, whatever their offsets."""
    return one == other and str(one.start_time) == str(other.start_time)


def _placed_by(recorded: Recorded) -> tuple[object, ...]:
    """Return the facts from which a recording's place follows."""
    return str(recorded.clock_time), recorded.doubtful_clock, recorded.position, recorded.recorder


def exclude(store: Store, folder: Path | None, site: str | None, restore: bool) -> list[str]:
    """Return what to tell the user. A recording whose home is another folder is not excluded."""
    key = _stored_as(folder, store) if folder else ()
    restoration = Deployment(origin=Origin.RESTORATION, site=site or None, folder="/".join(key))
    rule = restoration if restore else replace(restoration, origin=Origin.EXCLUSION)
    reader, chosen, homes = RecordingReader(store), [], set()
    by_site, only_copies = Counter[str](), 0
    for known, placement in reader.read(stored.ids_by_clock(store)):
        folders = reader.folders_of(known)
        if fits(rule, placement.site, folders):
            chosen.append(known.recorded.id)
            homes.add(folders[0].named)
            by_site[placement.site or "no site"] += known.recorded.holds_sound
        else:
            only_copies += fits(restoration, placement.site, folders)
    if not chosen and not only_copies:
        asked = " at ".join(f"'{each}'" for each in (folder, site) if each)
        raise UserError(
            f"No stored recording is from {asked}. See path and site in recordings.csv."
        )

    # The next card at a mount point holds other recordings, and so may a site's next card.
    reaches_later_files = bool(folder) and (restore or not any(map(is_volume, homes)))
    with store.transaction():
        assignment = Assignment(rule, Weight.CORRECTED, stored.next_decision_time(store))
        stored.save_assignments(store, ((each, assignment) for each in chosen))
        if reaches_later_files:
            stored.put_in_force(store, [rule], assignment.decided_at)
    Placer(store).settle()

    lines = [f"{'Restored' if restore else 'Excluded'} {counted(by_site.total(), 'recording')}"]
    lines += [f"  {count:,} at {name}" for name, count in sorted(by_site.items())]
    if only_copies:
        lines.append(f"Kept {counted(only_copies, 'recording')}, of which it only holds copies.")
    if reaches_later_files and not restore:
        lines.append("Files that are added to this folder later will not count either.")
    return lines if restore else [*lines, "Nothing is deleted. To undo this, add --restore."]


def _stored_as(folder: Path, store: Store) -> Parts:
    """Use the whole path if recordings are from there, so that `card1` is not every `card1`."""
    whole, typed = (folder_key(path_parts(printable(str(p)))) for p in (folder.resolve(), folder))
    seen = (Folder.of(path, path) for path, _ in last_file_of_each_folder(store))
    return whole if not typed or any(each.lies_in(whole) for each in seen) else typed
