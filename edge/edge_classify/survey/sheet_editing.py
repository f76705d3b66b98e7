"""The deployment sheet as a table to edit: its stored rows, and rows made from what cards say.

A row that is offered names its recorder and its nights, so that saving it moves no recording, and
the recorder's next card is not taken to be from the same site.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, time, timedelta
from hashlib import sha256
from itertools import chain, groupby
from pathlib import Path

from edge_classify.errors import UserError
from edge_classify.names import name_key
from edge_classify.recorders.timekeeping import is_doubtful, survey_night
from edge_classify.store.connection import Store
from edge_classify.store.deployments import (
    RecorderNight,
    clock_readings,
    planned_deployments,
    recorder_nights,
)
from edge_classify.store.recordings import recordings_with_ids
from edge_classify.store.records import Deployment
from edge_classify.survey.folders import Folder
from edge_classify.survey.nights import DAY
from edge_classify.survey.places import LONGEST_PAUSE
from edge_classify.survey.sheet import has_clock_column, sheet_from, sheet_table
from edge_classify.survey.sheet_matching import Sheet, recorder_key
from edge_classify.survey.wrong_clocks import ClockFault, WrongClock, wrong_clocks
from edge_classify.user_dates import ORDERS, parse_date
from edge_classify.user_table import Row, Table, column_key

_TABLE = Path("The table")
_NOON = time(12)
_MINUTE = timedelta(minutes=1)


@dataclass(slots=True)
class TableRow:
    deployment: Deployment
    is_saved: bool
    nights: list[RecorderNight] = field(default_factory=list)
    """The recordings that it holds."""
    has_excluded: bool = False

    @property
    def recordings(self) -> int:
        return sum(night.recordings for night in self.nights)

    @property
    def needs_a_name(self) -> bool:
        """Tell whether its site is only our guess."""
        return not self.is_saved and not all(night.site_stated for night in self.nights)

    def holds(self, night: RecorderNight) -> bool:
        row, (start, end) = self.deployment, self.deployment.span
        if recorder_key(row.recorder) not in ("", recorder_key(night.source_name)):
            return False
        if night.first and night.last:
            return start <= night.last and night.first < end
        return not (row.start or row.end)


def table_rows(store: Store) -> list[TableRow]:
    """Return the stored rows, and then one for each stay of a recorder that none of them holds."""
    saved = [TableRow(row, is_saved=True) for row in planned_deployments(store)]
    by_site = defaultdict(list)
    for row in saved:
        by_site[name_key(row.deployment.site or "")].append(row)
    for night in recorder_nights(store, excluded=True):
        for row in by_site[name_key(night.site)]:
            row.has_excluded |= row.holds(night)
    offered: list[TableRow] = []
    for _, group in groupby(recorder_nights(store), lambda night: night.source_name):
        nights = list(group)
        unheld: list[RecorderNight] = []
        for night in nights:
            holder = next((row for row in by_site[name_key(night.site)] if row.holds(night)), None)
            (holder.nights if holder else unheld).append(night)
        offered += _offered(store, unheld, nights)
    return saved + offered


def table_cells(table: Sequence[TableRow]) -> tuple[list[str], list[list[str]]]:
    """Return the headings and the cells. Whole nights are written as dates alone."""
    headings, lines = sheet_table([row.deployment for row in table])
    for row, cells in zip(table, lines, strict=True):
        start, end = row.deployment.start, row.deployment.end
        for heading, moment in {"start": start, "end": end and end - DAY}.items():
            if moment and moment.timetz() == _NOON:
                cells[headings.index(heading)] = moment.date().isoformat()
    return headings, lines


def saved_digest(table: Iterable[TableRow]) -> str:
    """Return a text that changes whenever the stored rows do."""
    saved = sheet_table([row.deployment for row in table if row.is_saved])
    return sha256(repr(saved).encode()).hexdigest()


def refuse_if_changed(store: Store, shown_digest: str) -> None:
    """A table that was shown before the last change would undo it."""
    if saved_digest(table_rows(store)) != shown_digest:
        raise UserError(
            "The sites or their clocks have been changed since this table was shown, so it was not "
            "saved. Reload the page, and make your changes again."
        )


def removable_rows(table: Sequence[TableRow]) -> list[bool]:
    """Tell which rows would stay away. A site with recordings needs a row: it keeps its fullest."""
    fullest: dict[str, TableRow] = {}
    for row in sorted(table, key=lambda row: (row.is_saved, row.recordings)):
        if row.recordings:
            fullest[name_key(row.deployment.site or "")] = row
    needed = set(map(id, fullest.values()))
    return [len(table) > 1 and row.is_saved and id(row) not in needed for row in table]


def uploaded_sheet(store: Store, table: Table) -> Sheet:
    """Read a user's own sheet. If it has no column for clocks, they stay as they were corrected."""
    sheet = sheet_from(table)
    if has_clock_column(table):
        return sheet
    taken = _rows_taken_over(store, sheet.rows)
    rows = [
        each
        for row, earlier in zip(sheet.rows, taken, strict=True)
        for each in _with_clocks_of(earlier, row)
    ]
    return Sheet(sheet.name, rows)


def _rows_taken_over(store: Store, rows: Sequence[Deployment]) -> list[list[Deployment]]:
    """For each new row, list the rows that now hold its recordings, once for each recorder."""
    # The times of the recordings are those that were corrected, and so are compared here.
    undated = Sheet("", [replace(x, start=None, end=None, line=at) for at, x in enumerate(rows)])
    taken: list[dict[Deployment, None]] = [{} for _ in rows]
    for holder in table_rows(store):
        recordings = recordings_with_ids(store, [each.any_recording_id for each in holder.nights])
        for night in holder.nights:
            recorded = recordings[night.any_recording_id]

            def is_in_span(row: Deployment, night: RecorderNight = night) -> bool:
                return TableRow(rows[row.line], is_saved=False).holds(night)

            folders = [Folder.of(recorded.file, recorded.path)]
            for row in undated.match(recorded, folders, is_in_span).rows:
                earlier = replace(
                    holder.deployment,
                    recorder=night.source_name,
                    clock_offset_s=night.clock_offset_s,
                )
                taken[row.line][earlier] = None
    return list(map(list, taken))


def _with_clocks_of(earlier: Sequence[Deployment], row: Deployment) -> list[Deployment]:
    """Part a row as the earlier ones were, so that a correction reaches no other recordings."""
    if not any(each.clock_offset_s for each in earlier):
        return [row]
    parts = [
        replace(
            row,
            recorder=each.recorder,
            clock_offset_s=each.clock_offset_s,
            start=row.start if row.span[0] > each.span[0] else each.start,
            end=row.end if row.span[1] < each.span[1] else each.end,
        )
        for each in sorted(earlier, key=lambda each: each.span)
    ]
    parts[0] = replace(parts[0], start=row.start or parts[0].start)
    parts[-1] = replace(parts[-1], end=row.end or parts[-1].end)
    return parts


def edited_sheet(store: Store, headings: Sequence[str], cells: Sequence[str]) -> Sheet:
    """Read the table's cells, which come row by row, as an uploaded sheet would be read."""
    keys = [column_key(heading) for heading in headings]
    if "site" not in keys or len(cells) % len(keys):
        raise UserError("The table did not arrive whole. Reload the page.")
    unnamed = [row for row in table_rows(store) if not row.deployment.site]
    left_as_offered = [list(filter(None, line)) for line in table_cells(unnamed)[1]]
    rows = []
    for number, first in enumerate(range(0, len(cells), len(keys)), 1):
        line = [cell.strip() for cell in cells[first : first + len(keys)]]
        if any(line) and list(filter(None, line)) not in left_as_offered:
            rows.append(Row(_TABLE, number, dict(zip(keys, line, strict=True)), None))
    if not rows:
        raise UserError("There is no row to save. Add one, and give it a site.")
    return sheet_from(Table(_TABLE, keys, rows, dict(zip(keys, headings, strict=True))))


def clocks_of_stays(store: Store) -> list[WrongClock]:
    """Return each recorder's stay at a site as a clock that the user may know to be wrong."""
    readings = defaultdict(list)
    for each in clock_readings(store):
        readings[each.source_name, each.site].append(each)
    clocks = []
    for stay in (stay for row in table_rows(store) for stay in _stays(row.nights)):
        source, site, first, last = stay[0].source_name, stay[0].site, stay[0].first, stay[-1].last
        own = [r for r in readings[source, site] if first and last and first <= r.site_time <= last]
        if own:
            clocks.append(WrongClock(ClockFault.WRONG_DATE, source, site, None, None, own))
    return clocks


def with_clock_mended(store: Store, recording_id: int, typed_time: str, site: str = "") -> Sheet:
    """Return the whole sheet, changed so that this recording began at that time, at the site.

    The recordings that were made with the same setting of the clock move with it.
    """
    true_time, table = _true_time(typed_time), table_rows(store)
    clocks = chain(wrong_clocks(store), clocks_of_stays(store))
    clock = next((each for each in clocks if each.recording_ids[0] == recording_id), None)
    if clock is None:
        raise UserError("The recordings have changed since this page was opened. Reload it.")

    holder = next((row for row in table if _stays_on(clock, row)), None)
    if clock.row and not (holder and holder.is_saved):
        holder = next(row for row in table if row.is_saved and row.deployment == clock.row)
    holder = holder or TableRow(Deployment(timezone=clock.readings[0].timezone), is_saved=False)
    changed = _mended_rows(holder, clock, true_time, " ".join(site.split()))
    # Once a sheet lists a recorder, its recordings that no row holds count at no site.
    kept = [
        row.deployment
        for row in table
        if row is not holder and row.deployment.site
        if row.is_saved or (row.deployment.recorder == clock.recorder and not _stays_on(clock, row))
    ]
    rows = [replace(row, line=line) for line, row in enumerate(kept + changed, 1)]
    return Sheet(_TABLE.name, rows)


def _mended_rows(
    holder: TableRow, clock: WrongClock, true_time: datetime, site: str
) -> list[Deployment]:
    """Return the rows that replace `holder`. Dates that came from the wrong clock move with it."""
    row = replace(holder.deployment, site=site or holder.deployment.site or clock.site)
    if not row.site:
        raise UserError("Say at which site these recordings were made.")
    moved = [night for stay in _stays_on(clock, holder) for night in stay]
    others = [night for night in holder.nights if night not in moved]
    shown = [clock.shown, clock.readings[-1].site_time]
    shown += [edge for night in moved for edge in (night.first, night.last) if edge]
    shift = true_time - clock.shown
    start, end = _whole_nights(min(shown) + shift, max(shown) + shift)
    mended = replace(row, recorder=clock.recorder, clock_offset_s=clock.offset_s(true_time) or None)
    if not _has_own_dates(holder):
        kept = [_row_for(stay, holder.deployment) for stay in _stays(others)]
        return [*kept, replace(mended, start=start, end=end)]
    if clock.fault is ClockFault.RESET:
        _refuse_outside(row, (true_time, true_time))
        return clock.corrected(row, true_time)
    _refuse_outside(row, (start, end))
    return [*_rows_of_other_recorders(row, others, clock.recorder), mended]


def _stays_on(clock: WrongClock, row: TableRow) -> list[list[RecorderNight]]:
    """Return those of a row's stays in which this clock made a recording."""
    return [
        stay
        for stay in _stays(row.nights)
        if stay[0].source_name == clock.recorder and stay[0].first and stay[-1].last
        if stay[0].first <= clock.readings[-1].site_time and clock.shown <= stay[-1].last
    ]


def _true_time(typed: str) -> datetime:
    readings = {parse_date(typed, order) for order in ORDERS} - {None}
    moment = readings.pop() if len(readings) == 1 else None
    if not isinstance(moment, datetime) or moment.tzinfo:
        raise UserError(
            "Give the date and the time that a clock at the site showed, year first, as in "
            "2026-06-25 21:30."
        )
    if is_doubtful(moment) or moment > datetime.now() + DAY:
        raise UserError(f"It cannot have been made in {moment:%B %Y}. Check the date.")
    return moment


def _offered(
    store: Store, unheld: list[RecorderNight], all_nights: Sequence[RecorderNight]
) -> Iterator[TableRow]:
    """Yield one recorder's new rows. A clock that was never set gets its row when it is mended."""
    dated = [night for night in unheld if night.first and not is_doubtful(night.first)]
    is_undated = not any(night.first for night in all_nights)
    sites_by_night = Counter(night for night, _ in {(n.night, n.site) for n in all_nights})
    for stay in _stays(unheld if is_undated else dated):
        first, last = stay[0], stay[-1]
        row = _row_for(stay, Deployment(timezone=first.timezone, position=first.position))
        elsewhere = (each for each in all_nights if each.site and each.site != first.site)
        if first.site and any(_overlaps(stay, other) for other in elsewhere):
            [recorded] = recordings_with_ids(store, [first.any_recording_id]).values()
            row = replace(row, folder="/".join(Folder.of(recorded.file, recorded.path).named))
        elif first.first and last.last and any(sites_by_night[each.night] > 1 for each in stay):
            row = replace(row, start=_minute(first.first), end=_minute(last.last) + _MINUTE)
        yield TableRow(row, is_saved=False, nights=stay)


def _overlaps(stay: Sequence[RecorderNight], night: RecorderNight) -> bool:
    """Tell whether times cannot part the two, as with recorders that were given one name."""
    first, last = stay[0].first, stay[-1].last
    if first and last and night.first and night.last:
        return first <= night.last and night.first <= last
    return not (first or night.first)


def _stays(nights: Iterable[RecorderNight]) -> list[list[RecorderNight]]:
    """Group nights by recorder and site, and part them at a pause, a move or a new clock."""
    stays: list[list[RecorderNight]] = []
    latest: dict[tuple[object, ...], list[RecorderNight]] = {}
    previous: dict[str, RecorderNight] = {}
    for night in nights:
        key = night.source_name, night.site, night.clock_offset_s, night.timezone
        stay, before = latest.get(key), previous.get(night.source_name)
        has_been_away = stay and before and before.night not in (stay[-1].night, night.night)
        previous[night.source_name] = night
        if stay is None or has_been_away or not _follows(stay[-1], night):
            stays.append(stay := [])
        stay.append(night)
        latest[key] = stay
    return stays


def _follows(earlier: RecorderNight, later: RecorderNight) -> bool:
    if earlier.last and later.first:
        return later.first - earlier.last <= LONGEST_PAUSE
    return not (earlier.last or later.first)


def _row_for(stay: Sequence[RecorderNight], like: Deployment) -> Deployment:
    first, last = stay[0], stay[-1]
    row = replace(
        like, site=first.site, recorder=first.source_name, clock_offset_s=first.clock_offset_s
    )
    if first.first and last.last:
        start, end = _whole_nights(first.first, last.last)
        return replace(row, start=start, end=end)
    return row


def _rows_of_other_recorders(
    row: Deployment, nights: Iterable[RecorderNight], recorder: str
) -> list[Deployment]:
    """Keep the row as it was for any recorder that shared it with the one that is mended."""
    return [replace(row, recorder=each) for each in {n.source_name for n in nights} - {recorder}]


def _has_own_dates(row: TableRow) -> bool:
    """Tell dates that a person gave from those that came from the recorder's clock."""
    stated, stays = row.deployment, _stays(row.nights)
    from_clock = [_row_for(stay, stated).span for stay in stays]
    return row.is_saved and bool(stated.start or stated.end) and stated.span not in from_clock


def _refuse_outside(row: Deployment, period: tuple[datetime, datetime]) -> None:
    if not (row.span[0] < period[1] and period[0] < row.span[1]):
        raise UserError(
            f"That time is outside the dates of {row.site} in the table. Check it, or change "
            "those dates and save them first."
        )


def _whole_nights(first: datetime, last: datetime) -> tuple[datetime, datetime]:
    """Return the noons before and after these two times."""
    start, end = (datetime.combine(survey_night(each), _NOON) for each in (first, last))
    return start, end + DAY


def _minute(moment: datetime) -> datetime:
    return moment.replace(second=0, microsecond=0)
