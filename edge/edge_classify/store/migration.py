"""The database's format version, and the steps that bring an older database up to it.

A new database is made by schema.sql alone. To change the schema, copy today's schema.sql into
migrations/ for the last step to use, add a step, and add a released example to the tests.
"""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

from edge_classify.config.zones import parse_zone
from edge_classify.errors import UserError
from edge_classify.names import group_of, says_more_than_a_doubt, verdict_kind
from edge_classify.recorders.timekeeping import site_time
from edge_classify.store.connection import Store
from edge_classify.store.deployments import (
    AssignmentReader,
    put_in_force,
    save_assignments,
    save_placements,
)
from edge_classify.store.labels import respell
from edge_classify.store.listening import gap_fingerprint
from edge_classify.store.recordings import save_recording
from edge_classify.store.records import (
    NO_SITE,
    Assignment,
    Deployment,
    Origin,
    Placement,
    Position,
    Recorded,
    Weight,
    parse_time,
    position_of,
    public_event_id,
)
from edge_classify.store.survey_settings import Threshold
from edge_classify.store.verdict_matching import rematch

APPLICATION_ID = int.from_bytes(b"EdgC")
FORMAT = 3

_SCHEMA = Path(__file__).with_name("schema.sql")
_SCRIPTS = Path(__file__).with_name("migrations")
_FORMAT_2_TABLES = """
    analyses clip_totals clips copies deployments event_features events gaps label_groups
    loose_clips naming_models outbox recordings rulings shared_clips station_notes stretches
    survey_settings verdicts written_files
""".split()  # noqa: SIM905
_FORMAT_2_VIEWS = """
    candidate_events current_events current_recordings events_to_rule judged_events set_aside_events
    standing_matches stored_events stored_recordings verdict_candidates verdict_matches
    verdicts_on_same_span verdicts_to_apply
""".split()  # noqa: SIM905
_OLD_RECORDINGS = """
    SELECT old.*, source_name, new.latitude AS own_latitude, new.longitude AS own_longitude
    FROM old_recordings AS old JOIN recordings AS new USING (id)
"""


def is_up_to_date(db: sqlite3.Connection, path: Path) -> bool:
    return _version(db, path) == FORMAT


def bring_up_to_date(db: sqlite3.Connection, path: Path) -> None:
    """Make a connection ready. An empty or older database is upgraded wholly or not at all."""
    db.create_function("public_event_id", 4, public_event_id)
    if is_up_to_date(db, path):
        return
    db.row_factory = sqlite3.Row
    db.execute("BEGIN IMMEDIATE")
    with db:
        version = _version(db, path)  # Another process may have got here first.
        if version == 0:
            _run(db, _SCHEMA)
        for step in STEPS[version - 1 :] if version else ():
            step(Store(path.parent, db))
        db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {FORMAT}")


def to_format_2(store: Store) -> None:
    store.db.create_function("built_in_group", 1, group_of)
    _run(store.db, _SCRIPTS / "to_format_2.sql")


def to_format_3(store: Store) -> None:
    db = store.db
    # A user may have added tables and views. Those stay, and so must their references to ours.
    db.execute("PRAGMA legacy_alter_table = ON")
    for kind, name, table in db.execute(
        "SELECT type, name, tbl_name FROM sqlite_master WHERE type != 'table' AND sql IS NOT NULL"
    ).fetchall():
        if table in _FORMAT_2_TABLES + _FORMAT_2_VIEWS:
            db.execute(f'DROP {kind} IF EXISTS "{name}"')
    for table in _FORMAT_2_TABLES:
        db.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
    db.execute("PRAGMA legacy_alter_table = OFF")
    _run(db, _SCHEMA)

    db.create_function("least_score", 1, lambda score: Threshold(score).least_score)
    db.create_function("verdict_kind", 1, verdict_kind)
    db.create_function("says_more_than_a_doubt", 1, says_more_than_a_doubt)
    db.create_function("a_microsecond_after", 1, _a_microsecond_after)
    _run(db, _SCRIPTS / "to_format_3.sql")
    db.execute("CREATE INDEX old_recordings_by_site ON old_recordings (site)")
    _move_places(store)
    _move_sheet(store)
    _move_gaps(store)
    for table in _FORMAT_2_TABLES:
        db.execute(f"DROP TABLE old_{table}")
    respell(store)
    rematch(store, [each for (each,) in db.execute("SELECT id FROM recordings")])


STEPS: list[Callable[[Store], None]] = [to_format_2, to_format_3]


def _move_places(store: Store) -> None:
    """Keep each recording's place, and add the statements from which that place follows."""
    db = store.db
    spans = defaultdict(list)
    for row in db.execute("SELECT * FROM old_deployments ORDER BY start_time DESC"):
        spans[row["site"]].append((row["start_time"], row["end_time"]))
    guesses = _guesses(store, Weight.STATED if spans else Weight.GUESSED)
    for old in db.execute(_OLD_RECORDINGS):
        start = parse_time(old["start_time"])
        placement = Placement(
            site=old["site"],
            site_stated=old["site_stated"],
            excluded=old["excluded"],
            provisional=old["provisional"],
            latitude=old["latitude"],
            longitude=old["longitude"],
            timezone=old["timezone"],
            clock_offset_s=old["clock_offset_s"],
            doubtful_clock=old["doubtful_clock"],
            start_time=start,
            site_time=parse_time(old["site_time"]) or (start and start.replace(tzinfo=None)),
        )
        assignments = list(_statements_of(old, spans.get(old["site"])))
        if not (old["site_stated"] or old["provisional"] or _is_at_its_station(old)):
            assignments.append(guesses[old["site"]])
        save_placements(store, [(old["id"], placement)])
        save_assignments(store, [(old["id"], each) for each in assignments])


def _statements_of(old: sqlite3.Row, spans: list[tuple[str, str]] | None) -> Iterator[Assignment]:
    """`spans` are those of the sheet's rows for the recording's site, the latest first."""
    site, at = old["site"] if old["site_stated"] else None, old["updated_at"]
    position, offset_s = _position_from_sheet(old), old["clock_offset_s"]
    is_by_sheet = site is not None and bool(site == NO_SITE or spans or position or offset_s)
    options = Deployment(
        origin=Origin.OPTIONS,
        site=None if is_by_sheet else site,
        timezone=old["timezone"],
        position=_position_from_settings(old),
    )
    if options != Deployment(origin=Origin.OPTIONS):
        yield Assignment(options, Weight.STATED, at - 1)
    if is_by_sheet:
        begun = (span for span in spans or () if span[0] <= (old["site_time"] or ""))
        start, end = map(parse_time, next(begun, ("", "")))
        row = Deployment(
            site=site, start=start, end=end, position=position, clock_offset_s=offset_s
        )
        own_time = json.loads(old["as_recorded"] or "{}").get("time")
        clock_time = parse_time(own_time) if offset_s and old["source"] == "live" else None
        yield Assignment(row, Weight.CORRECTED, at, clock_time)
    if old["excluded"]:
        yield Assignment(Deployment(origin=Origin.EXCLUSION), Weight.CORRECTED, at)


def _guesses(store: Store, weight: Weight) -> dict[str, Assignment]:
    """Make a guess of each guessed site. One source's guesses are equally old."""
    earliest: dict[str, float] = {}
    for name, updated_at in store.db.execute(
        f"SELECT site, min(updated_at) FROM old_recordings GROUP BY 1 UNION ALL"
        f" SELECT source_name, min(updated_at) FROM ({_OLD_RECORDINGS}) GROUP BY 1"
    ):
        earliest[name] = min(updated_at, earliest.get(name, updated_at))
    query = (
        f"SELECT site, source_name, min(fingerprint) FROM ({_OLD_RECORDINGS})"
        " WHERE NOT site_stated GROUP BY site"
    )
    return {
        site: Assignment(
            Deployment(origin=Origin.GUESS, site=site, recorder=source, guessed_from=fingerprint),
            weight,
            min(earliest[site], earliest[source]) - 2,
        )
        for site, source, fingerprint in store.db.execute(query)
    }


def _move_sheet(store: Store) -> None:
    """Format 2 kept a row's zone, position and offset only on the recordings that it placed."""
    latest_placed = f"""
        SELECT *, (:recorder = '' OR ltrim(lower(recorder), '0') = ltrim(lower(:recorder), '0'))
                  AND instr(lower(replace(coalesce(path, file), '\\', '/')), lower(:folder)) AS fits
        FROM ({_OLD_RECORDINGS})
        WHERE site = :site AND coalesce(site_time, '') >= :start_time
          AND (:end_time = '' OR site_time < :end_time)
        ORDER BY fits DESC, site_time DESC LIMIT 1
    """
    rows = []
    for line, old in enumerate(store.db.execute("SELECT * FROM old_deployments").fetchall(), 2):
        row = Deployment(
            site=old["site"],
            folder=old["folder"],
            recorder=old["recorder"],
            start=parse_time(old["start_time"]),
            end=parse_time(old["end_time"]),
            line=line,
        )
        if placed := store.db.execute(latest_placed, dict(old)).fetchone():
            row = replace(row, timezone=placed["timezone"], position=_position_from_sheet(placed))
            row = replace(row, clock_offset_s=placed["clock_offset_s"] if placed["fits"] else None)
        rows.append(row)
    [given_at] = store.db.execute("SELECT coalesce(max(updated_at), 1) FROM recordings").fetchone()
    put_in_force(store, rows, given_at)


def _move_gaps(store: Store) -> None:
    """Make each gap a recording, placed like the station's stretch that is nearest to it."""
    nearest_stretch = """
        SELECT r.id, r.doubtful_clock, site_stated, excluded, timezone, clock_offset_s,
               p.latitude, p.longitude
        FROM recordings AS r JOIN placements AS p ON recording_id = r.id
        WHERE source = 'live' AND recorder = :recorder AND site = :site AND boot_id {} :boot_id
        ORDER BY uptime_s > :uptime_s, abs(uptime_s - :uptime_s) LIMIT 1
    """
    reader = AssignmentReader(store)
    for gap in store.db.execute("SELECT * FROM old_gaps").fetchall():
        start, site = datetime.fromisoformat(gap["start_time"]), gap["site"] or NO_SITE
        of_boot = store.db.execute(nearest_stretch.format("="), dict(gap)).fetchone()
        like = of_boot or store.db.execute(nearest_stretch.format("!="), dict(gap)).fetchone()
        placement = Placement(site=site, doubtful_clock=not gap["clock_trusted"], start_time=start)
        stated = Deployment(origin=Origin.OPTIONS, site=None if site == gap["recorder"] else site)
        assignments = [Assignment(stated, Weight.STATED, 0)]
        if like:
            shared = (
                "site_stated",
                "excluded",
                "timezone",
                "clock_offset_s",
                "latitude",
                "longitude",
            )
            placement = replace(placement, **{name: like[name] for name in shared})
            assignments = reader.of([like["id"]])[like["id"]]
        zone = parse_zone(placement.timezone) if placement.timezone else None
        # A gap that begins at noon may have been stored a millisecond early.
        at_site = site_time(start + timedelta(milliseconds=1), zone, placement.longitude)
        clock_time = start - timedelta(seconds=placement.clock_offset_s or 0)
        is_doubtful = (
            like["doubtful_clock"] if placement.clock_offset_s else placement.doubtful_clock
        )
        recorded = Recorded(
            fingerprint=gap_fingerprint(gap["recorder"], gap["boot_id"], gap["uptime_s"]),
            source="gap",
            recorder=gap["recorder"],
            source_name=gap["recorder"],
            clock_time=clock_time,
            doubtful_clock=bool(is_doubtful),
            duration_s=gap["duration_s"],
            boot_id=gap["boot_id"],
            uptime_s=gap["uptime_s"],
            gap_cause=gap["cause"],
            file=f"live/boot-{gap['boot_id'][:8]}/gap" if is_doubtful else "live/gap",
        )
        gap_id = save_recording(store, recorded, replace(placement, site_time=at_site))
        retimed = (a._replace(clock_time=a.clock_time and clock_time) for a in assignments)
        save_assignments(store, [(gap_id, each) for each in retimed])
        # A merge prefers the later row, which must not depend on which copy was upgraded last.
        store.db.execute(
            "UPDATE recordings SET updated_at = ? WHERE id = ?",
            [
                (start + timedelta(seconds=gap["duration_s"])).timestamp() * gap["clock_trusted"],
                gap_id,
            ],
        )


def _position_from_settings(old: sqlite3.Row) -> Position | None:
    if old["source"] == "live":  # A station's own position was that of its settings.
        if old["as_recorded"] is None:
            return position_of(old["latitude"], old["longitude"])
        return position_of(*json.loads(old["as_recorded"])["position"] or (None, None))
    options = json.loads(old["options"])
    return position_of(options.get("latitude"), options.get("longitude"))


def _position_from_sheet(old: sqlite3.Row) -> Position | None:
    position = position_of(old["latitude"], old["longitude"])
    own = position_of(old["own_latitude"], old["own_longitude"])
    return None if position == (own or _position_from_settings(old)) else position


def _is_at_its_station(old: sqlite3.Row) -> bool:
    return bool(old["source"] == "live" and old["site"] == old["recorder"])


def _a_microsecond_after(time: str) -> str:
    later = datetime.fromisoformat(time) + timedelta(microseconds=1)
    return later.isoformat(timespec="microseconds")


def _version(db: sqlite3.Connection, path: Path) -> int:
    application, version, tables = db.execute(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
        " FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if tables and application != APPLICATION_ID:
        raise UserError(f"{path} is another program's database. Choose a different folder.")
    if version > FORMAT:
        raise UserError(
            f"{path} has format {version}, and this edge-classify reads up to format "
            f"{FORMAT}. Upgrade edge-classify to use these results."
        )
    return int(version)


def _run(db: sqlite3.Connection, script: Path) -> None:
    """Run the statements one by one, because `executescript` would commit the transaction."""
    statement = ""
    for line in script.read_text(encoding="utf-8").splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            db.execute(statement)
            statement = ""
