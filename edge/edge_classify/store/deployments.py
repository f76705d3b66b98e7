"""What people have said of where recordings count, and the placements that follow from it."""

import json
import sqlite3
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import fields, replace
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple

from edge_classify.config.zones import parse_zone
from edge_classify.names import name_key
from edge_classify.recorders.timekeeping import night_end, survey_night
from edge_classify.store.connection import Store, among
from edge_classify.store.records import (
    NO_SITE,
    Assignment,
    Deployment,
    Origin,
    Placement,
    Position,
    Weight,
    parse_time,
    position_of,
)

IN_FORCE = "given_at > withdrawn_at"
# Of two decisions to assign one deployment, a correction beats a plain statement. The later of two
# corrections holds, and the earlier of two statements.
KEEP_STRONGER_ASSIGNMENT = f"""
    ON CONFLICT DO UPDATE
    SET weight = excluded.weight, decided_at = excluded.decided_at, clock_time = excluded.clock_time
    WHERE excluded.weight > weight OR excluded.weight = weight AND iif(
        weight = {Weight.CORRECTED},
        excluded.decided_at > decided_at,
        excluded.decided_at < decided_at
    )
"""
_PLACEMENT_FIELDS = [field.name for field in fields(Placement)]
_PLACEMENT_COLUMNS = [*_PLACEMENT_FIELDS, "night", "start_us", "utc_offset", "next_night_s"]
OF_SOURCES = f"(?1 IS NULL OR source_name {among('?1')})"
_HAS_STATED_SITE = f"""EXISTS (
    SELECT 1 FROM assignments JOIN deployments ON deployments.id = deployment_id
    WHERE recording_id = r.id AND site IS NOT NULL
      AND origin IN ('{Origin.SHEET}', '{Origin.OPTIONS}')
)"""
_EPOCH = datetime(1970, 1, 1)

Sources = Collection[str] | None
"""Values of `source_name`, to which work is confined. None stands for all of them."""


class Guessed(NamedTuple):
    """A recording whose site nobody has stated, with one of our guesses at it."""

    recording_id: int
    guess: Deployment
    guessed_at: float
    recorder: str
    clock_time: datetime | None
    """None also where the clock is doubtful."""
    position: Position | None


class SiteUse(NamedTuple):
    """When one spelling of a site's name was first stated, and last given in a correction."""

    site: str
    first_stated_at: float
    last_corrected_at: float


class ClockReading(NamedTuple):
    """What the clock showed when an analysed file began, and what has been made of that."""

    recording_id: int
    source_name: str
    site: str
    file: str
    path: str | None
    duration_s: float | None
    doubtful_clock: bool
    timezone: str | None
    clock_offset_s: float | None
    position: Position | None
    clock_time: datetime
    start_time: datetime
    site_time: datetime


class RecorderNight(NamedTuple):
    """What one recorder made at one site in one night. Times are the site's."""

    source_name: str
    site: str
    night: str | None
    timezone: str | None
    clock_offset_s: float | None
    site_stated: bool
    recordings: int
    any_recording_id: int
    position: Position | None
    first: datetime | None
    last: datetime | None


def next_decision_time(store: Store) -> float:
    """Return the time now, or a later one if a slow clock would let an older decision win."""
    [latest] = store.db.execute(
        "SELECT max(coalesce((SELECT max(decided_at) FROM assignments), 0),"
        " coalesce((SELECT max(max(given_at, withdrawn_at)) FROM deployments), 0))"
    ).fetchone()
    return max(time.time(), float(latest) + 0.001)


def save_assignments(store: Store, assignments: Iterable[tuple[int, Assignment]]) -> None:
    """Store each assignment for the recording with that id."""
    ids: dict[Deployment, int] = {}
    with store.transaction():
        for recording_id, (deployment, weight, decided_at, clock_time) in assignments:
            if deployment not in ids:
                ids[deployment] = deployment_id(store, deployment)
            store.db.execute(
                f"INSERT INTO assignments VALUES (?, ?, ?, ?, ?) {KEEP_STRONGER_ASSIGNMENT}",
                [recording_id, ids[deployment], weight, decided_at, _text(clock_time)],
            )


def forget_guesses(store: Store, recording_id: int) -> None:
    with store.transaction():
        store.db.execute(
            "DELETE FROM assignments WHERE recording_id = ?"
            " AND deployment_id IN (SELECT id FROM deployments WHERE origin = ?)",
            [recording_id, Origin.GUESS],
        )


def put_in_force(store: Store, deployments: Iterable[Deployment], given_at: float) -> None:
    """Let these also apply to the recordings that come later."""
    with store.transaction():
        store.db.executemany(
            "UPDATE deployments SET (given_at, line, grid_reference, details) = (?, ?, ?, ?)"
            " WHERE id = ?",
            [
                (given_at, r.line, r.grid_reference, json.dumps(r.details), deployment_id(store, r))
                for r in deployments
            ],
        )


def withdraw(store: Store, deployments: Iterable[Deployment], withdrawn_at: float) -> None:
    """Stop these from applying to later recordings. Those that they have placed stay there."""
    with store.transaction():
        store.db.executemany(
            "UPDATE deployments SET withdrawn_at = ? WHERE digest = ?",
            [(withdrawn_at, each.digest) for each in deployments],
        )


def deployments_in_force(store: Store, *origins: Origin) -> list[Deployment]:
    query = f"SELECT * FROM deployments WHERE {IN_FORCE} AND origin {among()} ORDER BY line, digest"
    return [deployment_from(row) for row in store.db.execute(query, [json.dumps(origins)])]


def deployment_id(store: Store, deployment: Deployment) -> int:
    """Return the id of a deployment, and store it if it is new."""
    latitude, longitude = deployment.position or (None, None)
    store.db.execute(
        """
        INSERT OR IGNORE INTO deployments (
            digest, origin, site, folder, recorder, start_time, end_time, latitude, longitude,
            timezone, clock_offset_s, line, guessed_from, grid_reference
        ) VALUES (
            :digest, :origin, :site, :folder, :recorder, :start, :end, :latitude, :longitude,
            :timezone, :clock_offset_s, :line, :guessed_from, :grid_reference
        )
        """,
        {
            **vars(deployment),
            "digest": deployment.digest,
            "start": _text(deployment.start),
            "end": _text(deployment.end),
            "latitude": latitude,
            "longitude": longitude,
        },
    )
    query = "SELECT id FROM deployments WHERE digest = ?"
    return int(store.db.execute(query, [deployment.digest]).fetchone()[0])


class AssignmentReader:
    """Reads assignments, and each of their deployments only once."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._deployments: dict[int, Deployment] = {}

    def of(self, recording_ids: Sequence[int]) -> dict[int, list[Assignment]]:
        found = defaultdict(list)
        query = f"SELECT * FROM assignments WHERE recording_id {among()}"
        for row in self._store.db.execute(query, [json.dumps(recording_ids)]).fetchall():
            deployment, weight = self._deployment(row["deployment_id"]), Weight(row["weight"])
            found[row["recording_id"]].append(
                Assignment(deployment, weight, row["decided_at"], parse_time(row["clock_time"]))
            )
        return found

    def guessed(self) -> Iterator[Guessed]:
        """Yield the recordings at guessed sites, recorder by recorder in order of their clocks."""
        rows = self._store.db.execute(
            f"""
            SELECT r.id, deployment_id, decided_at, r.recorder,
                   iif(doubtful_clock, NULL, r.clock_time), r.latitude, r.longitude
            FROM assignments CROSS JOIN deployments ON deployments.id = deployment_id
            CROSS JOIN recordings AS r ON r.id = recording_id
            WHERE origin = '{Origin.GUESS}' AND NOT {_HAS_STATED_SITE}
            ORDER BY r.recorder, substr(r.clock_time, 1, 19), fingerprint, digest
            """
        )
        for recording_id, guess_id, guessed_at, recorder, clock_time, latitude, longitude in rows:
            yield Guessed(
                recording_id=recording_id,
                guess=self._deployment(guess_id),
                guessed_at=guessed_at,
                recorder=recorder,
                clock_time=parse_time(clock_time),
                position=position_of(latitude, longitude),
            )

    def _deployment(self, wanted_id: int) -> Deployment:
        if wanted_id not in self._deployments:
            query = "SELECT * FROM deployments WHERE id = ?"
            [row] = self._store.db.execute(query, [wanted_id]).fetchall()
            self._deployments[wanted_id] = deployment_from(row)
        return self._deployments[wanted_id]


def stated_sites(store: Store) -> list[SiteUse]:
    """List the site names that people have assigned to recordings."""
    query = f"""
        SELECT site, min(decided_at),
               max(iif(weight = {Weight.CORRECTED} AND origin = '{Origin.SHEET}', decided_at, 0))
        FROM assignments JOIN deployments ON deployments.id = deployment_id
        WHERE site != '' AND origin IN ('{Origin.SHEET}', '{Origin.OPTIONS}') GROUP BY site
    """
    return list(store.records(SiteUse, query))


def ids_by_clock(store: Store, sources: Sources = None) -> list[int]:
    """List recordings in the order that their recorders' clocks give."""
    query = (
        f"SELECT id FROM recordings WHERE {OF_SOURCES}"
        " ORDER BY substr(clock_time, 1, 19), fingerprint"
    )
    return [each for (each,) in store.db.execute(query, [sources_as_json(sources)])]


def provisional_sources(store: Store) -> set[str]:
    query = (
        "SELECT DISTINCT source_name FROM placements JOIN recordings ON id = recording_id"
        " WHERE provisional"
    )
    return {each for (each,) in store.db.execute(query)}


def has_new_recordings(store: Store) -> bool:
    """A file that fails is stored afresh by every run, and so is not new."""
    query = (
        "SELECT 1 FROM placements JOIN files USING (recording_id)"
        " JOIN recordings ON recordings.id = recording_id"
        " WHERE provisional AND source = 'file' AND role = 'original' AND problem IS NOT 'failed'"
    )
    return store.db.execute(query).fetchone() is not None


def placements_of(
    store: Store, recording_ids: Sequence[int], schema: str = "main"
) -> dict[int, Placement]:
    query = (
        f"SELECT recording_id, {', '.join(_PLACEMENT_FIELDS)} FROM {schema}.placements"
        f" WHERE recording_id {among()}"
    )
    found = {}
    for recording_id, *columns in store.db.execute(query, [json.dumps(recording_ids)]):
        values: dict[str, Any] = dict(zip(_PLACEMENT_FIELDS, columns, strict=True))
        values |= {name: parse_time(values[name]) for name in ("start_time", "site_time")}
        found[recording_id] = Placement(**values)
    return found


def placement_of(store: Store, recording_id: int) -> Placement:
    return placements_of(store, [recording_id])[recording_id]


def save_placements(store: Store, placements: Iterable[tuple[int, Placement]]) -> None:
    """Store each placement for the recording with that id. Nothing else writes `placements`."""
    with store.transaction():
        store.db.executemany(
            f"INSERT OR REPLACE INTO placements (recording_id, {', '.join(_PLACEMENT_COLUMNS)})"
            f" VALUES (:id, :{', :'.join(_PLACEMENT_COLUMNS)})",
            (_placement_columns(each) | {"id": recording_id} for recording_id, each in placements),
        )


def known_sites(store: Store) -> list[str]:
    """List the sites that have recordings."""
    query = "SELECT DISTINCT site FROM placements WHERE site != '' ORDER BY 1"
    return [site for (site,) in store.db.execute(query)]


def settled_sites(store: Store) -> list[str]:
    """List the sites that have recordings, without the names that a batch may yet change."""
    query = "SELECT DISTINCT site FROM placements WHERE site != '' AND NOT provisional"
    return [site for (site,) in store.db.execute(query)]


def count_excluded(store: Store) -> int:
    query = (
        "SELECT count(*) FROM placements JOIN recordings ON id = recording_id"
        " WHERE excluded AND source IN ('file', 'live')"
    )
    return int(store.db.execute(query).fetchone()[0])


def excluded_nights(store: Store) -> dict[str, list[tuple[str, date | None]]]:
    """Return, for each site, each recorder and night of which something was excluded.

    An undated recording, or one with a doubtful clock, has no night.
    """
    query = (
        "SELECT DISTINCT site, recorder, iif(p.doubtful_clock, NULL, night)"
        " FROM placements AS p JOIN recordings ON id = recording_id WHERE excluded"
    )
    found = defaultdict(list)
    for site, recorder, night in store.db.execute(query):
        found[site].append((recorder, date.fromisoformat(night) if night else None))
    return dict(found)


def planned_deployments(store: Store) -> list[Deployment]:
    """Return the stored sheet's rows, with each site spelled as it is in the results."""
    spellings = {name_key(site): site for site in known_sites(store)}
    rows = sorted(
        deployments_in_force(store, Origin.SHEET), key=lambda row: (row.given_at, row.span)
    )
    return [
        replace(row, site=spellings.setdefault(name_key(row.site or NO_SITE), row.site or NO_SITE))
        for row in rows
    ]


def clock_readings(store: Store) -> Iterator[ClockReading]:
    """Yield the files that count and have a time, recorder by recorder in order of that time."""
    rows = store.db.execute(
        """
        SELECT r.id, source_name, site, file, path, duration_s, p.doubtful_clock, timezone,
               clock_offset_s, p.latitude, p.longitude, coalesce(clock_time, start_time),
               start_time, site_time
        FROM recordings AS r JOIN placements AS p ON p.recording_id = r.id
        JOIN files AS f ON f.recording_id = r.id AND role = 'original'
        WHERE source = 'file' AND problem IS NULL AND site_time IS NOT NULL AND NOT excluded
        ORDER BY source_name, site_time, file
        """
    )
    for row in rows:
        times = map(datetime.fromisoformat, row[11:])
        yield ClockReading._make([*row[:9], position_of(*row[9:11]), *times])


def recorder_nights(store: Store, *, excluded: bool = False) -> Iterator[RecorderNight]:
    """Yield the nights on which cards hold files or armed time, recorder by recorder in order."""
    rows = store.db.execute(
        """
        SELECT source_name, site, night, timezone, clock_offset_s, min(site_stated),
               sum(source = 'file'), max(r.id), round(avg(p.latitude), 6),
               round(avg(p.longitude), 6), min(site_time), max(site_time)
        FROM recordings AS r JOIN placements AS p ON p.recording_id = r.id
        WHERE (source = 'armed' OR source = 'file' AND (sample_rate OR site_time IS NOT NULL))
          AND excluded = ?
        GROUP BY source_name, night, site, timezone, clock_offset_s
        ORDER BY source_name, min(site_time)
        """,
        [excluded],
    )
    for row in rows:
        yield RecorderNight._make([*row[:8], position_of(*row[8:10]), *map(parse_time, row[10:])])


def count_recordings(store: Store) -> int:
    query = "SELECT count(*) FROM recordings WHERE source IN ('file', 'live')"
    return int(store.db.execute(query).fetchone()[0])


def latest_timezone(store: Store) -> str | None:
    """Return the time zone that was last given for any recording."""
    query = "SELECT timezone FROM deployments WHERE timezone IS NOT NULL ORDER BY id DESC LIMIT 1"
    row = store.db.execute(query).fetchone()
    return str(row[0]) if row else None


def stated_grid_references(store: Store) -> dict[Position, str]:
    """Return the grid reference that a sheet, now or earlier, gave with each position."""
    query = (
        "SELECT latitude, longitude, grid_reference FROM deployments"
        " WHERE grid_reference != '' ORDER BY given_at, digest"
    )
    return {(latitude, longitude): text for latitude, longitude, text in store.db.execute(query)}


def _placement_columns(placement: Placement) -> dict[str, object]:
    start, at_site = placement.start_time, placement.site_time
    columns = dict.fromkeys(_PLACEMENT_COLUMNS)
    columns |= {name: getattr(placement, name) for name in _PLACEMENT_FIELDS}
    if start and at_site:
        reading, night = start.replace(tzinfo=None), survey_night(at_site)
        if start.tzinfo and placement.timezone:  # Summer time may end before the night does.
            to_next_night = night_end(night, parse_zone(placement.timezone)) - start
        else:
            to_next_night = night_end(night) - at_site
        columns |= {
            "start_time": start.isoformat(),
            "site_time": at_site.isoformat(),
            "night": night.isoformat(),
            "start_us": (reading - _EPOCH) // timedelta(microseconds=1),
            "utc_offset": start.isoformat().removeprefix(reading.isoformat()),
            "next_night_s": to_next_night.total_seconds(),
        }
    return columns


def deployment_from(row: sqlite3.Row) -> Deployment:
    return Deployment(
        origin=Origin(row["origin"]),
        site=row["site"],
        folder=row["folder"],
        recorder=row["recorder"],
        start=parse_time(row["start_time"]),
        end=parse_time(row["end_time"]),
        position=position_of(row["latitude"], row["longitude"]),
        timezone=row["timezone"],
        clock_offset_s=row["clock_offset_s"],
        guessed_from=row["guessed_from"],
        grid_reference=row["grid_reference"],
        details=tuple((heading, text) for heading, text in json.loads(row["details"])),
        line=row["line"],
        given_at=row["given_at"],
    )


def _text(moment: datetime | None) -> str | None:
    return moment.isoformat() if moment else None


def sources_as_json(sources: Sources) -> str | None:
    return None if sources is None else json.dumps(list(sources))
