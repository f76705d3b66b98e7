"""Which rows of a deployment sheet fit a recording, and what to tell the user of that."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cache, lru_cache
from itertools import accumulate, product
from typing import NamedTuple

from edge_classify.names import name_key
from edge_classify.store.records import NO_SITE, Deployment, Placement, Recorded
from edge_classify.survey.folders import Folder, Parts, folder_key, path_parts, runs_of_folders
from edge_classify.wording import counted, hint, listed

_AT_NO_SITE = Deployment(site=NO_SITE)
_ZONES_DIFFER_BY_S = timedelta(days=2).total_seconds()


class Match(NamedTuple):
    """The rows that fit a recording. With none, it is `outside` if the sheet lists its source."""

    rows: tuple[Deployment, ...] = ()
    outside: bool = False

    @property
    def is_ambiguous(self) -> bool:
        return len({(r.site, r.timezone, r.position, r.clock_offset_s) for r in self.rows}) > 1

    @property
    def deployment(self) -> Deployment | None:
        """Return what the sheet says of the recording, or None if it does not speak of it."""
        if self.outside or self.is_ambiguous:
            return _AT_NO_SITE
        return self.rows[0] if self.rows else None

    @property
    def has_span(self) -> bool:
        return any(row.start or row.end for row in self.rows)


class Sheet:
    """The rows of one sheet, or all the stored rows. Of these, the ones given last beat others."""

    def __init__(self, name: str, rows: list[Deployment]) -> None:
        self.name, self.rows = name, rows
        # None stands for any folder or any recorder, and an empty one for a cell left empty.
        self._rows: dict[tuple[Parts | None, str | None], list[Deployment]] = defaultdict(list)
        for row in rows:
            folder, recorder = subject_of(row)
            for key in (folder, recorder), (folder, None), (None, recorder):
                self._rows[key].append(row)
        self._spans = cache(lambda folder, recorder: _Spans(self._rows.get((folder, recorder), [])))
        self._listed_folders = lru_cache(maxsize=1024)(self._find_listed_folders)

    def __reduce__(self) -> tuple[type["Sheet"], tuple[str, list[Deployment]]]:
        """Let a sheet be sent to another process, without its caches."""
        return Sheet, (self.name, self.rows)

    def match(
        self,
        recorded: Recorded,
        folders: Sequence[Folder],
        is_in_span: Callable[[Deployment], bool],
    ) -> Match:
        """`folders` are those in which the recording has been seen, its likeliest home first."""
        if not self.rows:
            return Match()
        recorder, listing = recorder_key(recorded.source_name), []
        for folder in folders:
            keys = self._listed_folders(folder)
            in_full = [self._spans(key, r) for key in [*keys, ()] for r in {recorder, ""}]
            if rows := [
                row for spans in in_full for row in spans.near(recorded) if is_in_span(row)
            ]:
                latest = max(row.given_at for row in rows)
                newest = (row for row in rows if row.given_at == latest)
                return Match(tuple(sorted(newest, key=lambda row: (row.line, row.digest))))
            in_part = [self._spans(key, None) for key in keys]
            in_part += [self._spans(None, recorder)] if recorder else []
            listing += in_full if any(in_full) else in_part
        in_a_span = (is_in_span(row) for spans in listing for row in spans.near(recorded))
        return Match(outside=any(listing) and not any(in_a_span))

    def rows_for(self, recorder: str, file: str, path: str | None) -> list[Deployment]:
        """List the rows for this recorder and this file's folder, whatever their dates."""
        keys = product(runs_of_folders(Folder.of(file, path).whole), {recorder_key(recorder), ""})
        rows = (row for key in keys for row in self._rows.get(key, ()))
        return sorted(rows, key=lambda row: (row.given_at, row.span, row.line, row.digest))

    def overlaps(self) -> Iterator[tuple[Deployment, Deployment]]:
        """Yield the pairs of rows that have one folder and recorder, and some time in common."""
        by_subject = defaultdict(list)
        for row in sorted(self.rows, key=lambda row: row.span):
            by_subject[subject_of(row)].append(row)
        for longest, *later in by_subject.values():
            for row in later:
                if row.span[0] < longest.span[1]:
                    yield longest, row
                longest = max(longest, row, key=lambda each: each.span[1])

    def _find_listed_folders(self, folder: Folder) -> list[Parts]:
        """A card may be given by itself, and then its folder's name is part of the path given."""

        def listed_among(keys: set[Parts]) -> list[Parts]:
            return [key for key in keys if key and (key, None) in self._rows]

        return listed_among(folder.beginnings()) or listed_among(runs_of_folders(folder.whole))


class _Spans:
    """Rows in order of time, so that those near a clock's reading are found without a search."""

    def __init__(self, rows: Iterable[Deployment]) -> None:
        self._rows = sorted(rows, key=_span_on_clock_s)
        spans_s = list(map(_span_on_clock_s, self._rows))
        self._starts_s = [start_s for start_s, _ in spans_s]
        self._latest_ends_s = list(accumulate((end_s for _, end_s in spans_s), max))

    def __bool__(self) -> bool:
        return bool(self._rows)

    def near(self, recorded: Recorded) -> list[Deployment]:
        if recorded.clock_time is None or recorded.doubtful_clock:
            return self._rows
        reading_s = _seconds(recorded.clock_time)
        first = bisect_right(self._latest_ends_s, reading_s - _ZONES_DIFFER_BY_S)
        return self._rows[first : bisect_right(self._starts_s, reading_s + _ZONES_DIFFER_BY_S)]


@dataclass(slots=True)
class SheetAccount:
    """What became of the recordings to which a sheet was applied."""

    sheet: Sheet
    used: set[Deployment] = field(default_factory=set)
    _placed: Counter[str | None] = field(default_factory=Counter)
    _unlisted: Counter[str] = field(default_factory=Counter)
    _outside: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    _unset_clocks: set[str] = field(default_factory=set)
    _ambiguous: Counter[tuple[Deployment, ...]] = field(default_factory=Counter)

    def count(self, match: Match, recorded: Recorded, placement: Placement) -> None:
        if match.is_ambiguous:
            self._ambiguous[match.rows] += 1
        elif match.rows:
            self._placed[match.rows[0].site] += 1
        elif not match.outside:
            self._unlisted[placement.site] += 1
        elif placement.site == NO_SITE:
            source = recorded.recorder or recorded.file.rpartition("/")[0] or "."
            at_site = placement.site_time
            self._outside[source].append(f"{at_site:%Y-%m-%d %H:%M}" if at_site else "undated")
            if placement.doubtful_clock:
                self._unset_clocks.add(source)

    def lines_on_recordings(self) -> Iterator[str]:
        yield (
            f"{self.sheet.name}: {counted(self._placed.total(), 'recording')} "
            f"at {counted(len(self._placed), 'site')}"
        )
        for rows, count in self._ambiguous.items():
            yield (
                f"  Rows overlap: {' and '.join(map(str, rows))} each fit "
                f"{counted(count, 'recording')}. These count at no site until only one row does."
            )
        for source, times in self._outside.items():
            yield (
                f"  {counted(len(times), 'recording')} of {source} outside every row's span, "
                f"and so at no site: {' to '.join(dict.fromkeys([min(times), max(times)]))}"
            )
            if source in self._unset_clocks:
                yield "    Its clock was not set. " + hint(
                    "In its row, give clock_offset_s: the true time of "
                    "any one file, less the time that it shows, in seconds. Then run: "
                    "edge-classify deployments FILE.csv",
                    "Correct it under Sites.",
                )
        if self._outside.keys() - self._unset_clocks:
            yield "  To count those, add rows for them" + hint(
                " and run: edge-classify deployments FILE.csv", " under Sites."
            )
        if self._unlisted:
            yield (
                f"  {counted(self._unlisted.total(), 'recording')} in no row, and left at: "
                f"{listed(site or 'no site' for site in self._unlisted)}"
            )

    def lines_on_rows(self) -> Iterator[str]:
        already_named = {row: rows for rows in self._ambiguous for row in rows}
        for one, other in self.sheet.overlaps():
            if other not in already_named.get(one, ()):
                yield f"  Rows overlap in time: {one} and {other}."
        for row in self.sheet.rows:
            if row not in self.used:
                yield (
                    f"  No recording fits {row}. If its card has been classified, check the "
                    "row's folder, recorder, dates and offset."
                )
        if headings := detail_headings(self.sheet.rows):
            yield f"  Kept only to describe the sites: {listed(headings)}"


def detail_headings(rows: Iterable[Deployment]) -> list[str]:
    """List the headings of the rows' other cells, in the order of the fullest row."""
    fullest_first = sorted(rows, key=lambda row: -len(row.details))
    return list(dict.fromkeys(heading for row in fullest_first for heading, _ in row.details))


def subject_of(row: Deployment) -> tuple[Parts, str]:
    """Return the row's folder and recorder, however they were typed."""
    return folder_key(path_parts(row.folder)), recorder_key(row.recorder)


def recorder_key(recorder: str) -> str:
    """A spreadsheet saves the id 0042 as 42."""
    return name_key(recorder).lstrip("0") or name_key(recorder)[:1]


def _span_on_clock_s(row: Deployment) -> tuple[float, float]:
    """Return what the recorder's clock read at the row's start and end."""
    start, end = row.span
    offset_s = row.clock_offset_s or 0
    return _seconds(start) - offset_s, _seconds(end) - offset_s


def _seconds(reading: datetime) -> float:
    return (reading.replace(tzinfo=None) - datetime.min).total_seconds()
