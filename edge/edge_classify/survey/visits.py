"""A site's visits: the runs of nights for which a recorder was left there."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date, timedelta

from edge_classify.recorders.timekeeping import survey_night
from edge_classify.store.records import NO_SITE, Deployment, Position, RecordingRow, position_of
from edge_classify.store.selection import Selection
from edge_classify.survey.nights import DAY, nights_from, parse_night, runs
from edge_classify.survey.places import LONGEST_PAUSE

Period = tuple[date, date]
"""A first and a last night."""
RowsBySite = Mapping[str, list[Deployment]]
"""The rows of the sheet for each site, in order of time."""

# A recorder that is put out before 06:00 has part of the night that is ending.
_SMALL_HOURS = timedelta(hours=6)


@dataclass(frozen=True, slots=True)
class Visit:
    """Visits are numbered from 1 at each site."""

    site: str
    number: int
    first_night: date
    last_night: date

    @property
    def nights(self) -> list[date]:
        return nights_from(self.first_night, self.last_night)

    @property
    def name(self) -> str:
        return period_in_words(self.first_night, self.last_night)


class SitePositions:
    """Where a site was on a visit: as the sheet says, or else as its recordings mostly do."""

    def __init__(self) -> None:
        self._recorded: dict[str, Counter[tuple[date | None, Position]]] = defaultdict(Counter)

    def add(self, recording: RecordingRow) -> None:
        if position := position_of(recording.latitude, recording.longitude):
            # A GPS fix wanders from file to file. Five decimals are about a metre.
            rounded = round(position[0], 5), round(position[1], 5)
            self._recorded[recording.site][parse_night(recording.trusted_night), rounded] += 1

    def of(self, site: str, visit: Visit | None, planned: RowsBySite) -> Position | None:
        """Without a visit, go by all of the site's rows and recordings."""
        recorded: Counter[Position] = Counter()
        for (night, position), count in self._recorded[site].items():
            if not visit or (night and visit.first_night <= night <= visit.last_night):
                recorded[position] += count
        stated = (row.position for row in rows_of(site, visit, planned) if row.position)
        return next(stated, max(recorded, key=recorded.__getitem__, default=None))


def rows_by_site(planned: Iterable[Deployment]) -> RowsBySite:
    rows = defaultdict(list)
    for row in sorted(planned, key=lambda row: row.span):
        rows[row.site or NO_SITE].append(row)
    return dict(rows)


def rows_of(site: str, visit: Visit | None, planned: RowsBySite) -> list[Deployment]:
    """List the sheet's rows that speak of a visit or, without one, of the site."""
    return [row for row in planned.get(site, []) if not visit or planned_period(row, visit)]


def site_visits(
    planned: Iterable[Deployment],
    recorded: Mapping[str, Iterable[date | None]],
    selection: Selection | None = None,
) -> dict[str, list[Visit]]:
    """Return the visits to each site, given the sheet's rows and the nights with recordings.

    A row with both dates is a visit, with any nights that its recorder lost. Rows that overlap or
    touch are one visit. Other nights belong together until there is a pause of over a week.
    """
    selection = selection or Selection()
    rows = rows_by_site(row for row in planned if selection.has_site(row.site))
    earliest, latest = selection.first_night or date.min, selection.last_night or date.max
    visits = {}
    for site in sorted({*rows, *recorded} - {NO_SITE}):
        periods = _periods(rows.get(site, []), set(filter(None, recorded.get(site, ()))))
        cut = [(max(first, earliest), min(last, latest)) for first, last in periods]
        kept = [(first, last) for first, last in cut if first <= last]
        visits[site] = [Visit(site, number, *period) for number, period in enumerate(kept, 1)]
    return visits


def first_planned_night(row: Deployment) -> date | None:
    return (row.span[0] - _SMALL_HOURS).date() if row.start else None


def last_planned_night(row: Deployment) -> date | None:
    """Return the last whole night before the row's end, or last night if that is still to come.

    A row for one evening has no whole night, and gives that evening's.
    """
    if not row.end:
        return None
    evening = min(first_planned_night(row) or date.min, survey_night(row.span[1]))
    return min(max((row.span[1] - DAY).date(), evening), date.today() - DAY)


def planned_period(row: Deployment, visit: Visit) -> Period | None:
    """Return the part of a visit that a row speaks of, if there is any."""
    first = max(first_planned_night(row) or date.min, visit.first_night)
    last = min(last_planned_night(row) or date.max, visit.last_night)
    return (first, last) if first <= last else None


def period_in_words(first: date, last: date) -> str:
    """Write a period as a person would: "28 May to 3 June 2026"."""
    end = f"{last.day} {last:%B} {last.year}"
    if first == last:
        return end
    if first.year != last.year:
        return f"{first.day} {first:%B} {first.year} to {end}"
    return f"{first.day}{f' {first:%B}' * (first.month != last.month)} to {end}"


def _periods(rows: list[Deployment], recorded: set[date]) -> list[Period]:
    edges = [(first_planned_night(row), last_planned_night(row)) for row in rows]
    dated = [(first, last) for first, last in edges if first and last and first <= last]
    others = [n for n in recorded if not any(first <= n <= last for first, last in dated)]
    undated = [
        period
        for first, last in runs(others, LONGEST_PAUSE + DAY)
        for period in _parted(first, last, others, dated)
    ]
    # A row with one date stretches the nearest run of nights to that date.
    for start, end in edges:
        if start and not end and (later := [run for run in undated if run[1] >= start]):
            undated.append((min(start, later[0][0]), later[0][1]))
        if end and not start and (earlier := [run for run in undated if run[0] <= end]):
            undated.append((max(earlier)[0], max(end, max(earlier)[1])))
    joined: list[Period] = []
    for first, last in sorted([*dated, *undated]):
        if joined and first - joined[-1][1] <= DAY:
            joined[-1] = joined[-1][0], max(last, joined[-1][1])
        else:
            joined.append((first, last))
    return joined


def _parted(first: date, last: date, nights: list[date], dated: list[Period]) -> list[Period]:
    """Part a run of nights wherever a dated row lies within it."""
    by_rows_before = defaultdict(list)
    for night in nights:
        if first <= night <= last:
            by_rows_before[sum(start < night for start, _ in dated)].append(night)
    return sorted((min(each), max(each)) for each in by_rows_before.values())
