-- Live listening. Survey effort is in `recordings`: each stretch of listening, a quarter of an
-- hour at most, is a row there. Times are also kept as seconds since the computer's boot, so that
-- they can be put right when a clock that was wrong synchronises.

-- What is particular to a recording that was heard live.
CREATE TABLE stretches (
    fingerprint   TEXT PRIMARY KEY,  -- of its row in `recordings`
    boot_id       TEXT NOT NULL,
    uptime_s      REAL NOT NULL,     -- of its first sample
    clock_trusted INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX stretches_to_correct ON stretches (boot_id) WHERE NOT clock_trusted;

-- Time in which the station should have been listening and could not hear. Never survey effort.
-- A gap lies within one night.
CREATE TABLE gaps (
    boot_id       TEXT NOT NULL,
    uptime_s      REAL NOT NULL,
    site          TEXT,
    recorder      TEXT NOT NULL,
    night         TEXT NOT NULL,
    start_time    TEXT NOT NULL,     -- ISO 8601 with the site's offset
    duration_s    REAL NOT NULL,
    cause         TEXT NOT NULL,     -- store.gaps.GapCause
    clock_trusted INTEGER NOT NULL,
    PRIMARY KEY (recorder, boot_id, uptime_s)
) WITHOUT ROWID;
CREATE INDEX gaps_by_night ON gaps (night);

-- The listener's latest word about itself, and what it must remember across a restart, as JSON.
CREATE TABLE station_notes (
    name TEXT PRIMARY KEY,
    body TEXT NOT NULL
) WITHOUT ROWID;

-- Messages that have not yet been acknowledged, one row per destination.
CREATE TABLE outbox (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    destination TEXT NOT NULL,       -- mqtt or webhook
    kind        TEXT NOT NULL,       -- alert, fault or health
    body        TEXT NOT NULL,
    last_error  TEXT
);
