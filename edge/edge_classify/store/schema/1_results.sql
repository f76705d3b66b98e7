-- Times are ISO 8601 text, with an offset where one is known. Spans are true seconds: skipped
-- silence is restored and time expansion undone. Channels count from 0.

CREATE TABLE recordings (
    id                INTEGER PRIMARY KEY,
    fingerprint       TEXT NOT NULL UNIQUE,  -- Ends in -2, -3... where different files share one.
    bare_fingerprint  TEXT,           -- That of a copy which has lost its metadata.
    source            TEXT NOT NULL CHECK (source IN ('file', 'live')),
    file              TEXT NOT NULL,  -- Its place on the card.
    path              TEXT,           -- Where it was last seen. Live audio has no path.
    status            TEXT NOT NULL,
    reason            TEXT NOT NULL,  -- Why it was not analysed, or how it was damaged.
    site              TEXT NOT NULL,
    recorder          TEXT NOT NULL,
    device            TEXT NOT NULL,  -- Make and model.
    start_time        TEXT,
    site_time         TEXT,           -- What a clock at the site read at the start.
    night             TEXT,
    doubtful_clock    INTEGER NOT NULL,
    timezone          TEXT,           -- The zone that the user gave, if any.
    options           TEXT NOT NULL,  -- JSON: what else the user said of it.
    size_bytes        INTEGER,
    modified_at       REAL,           -- Only to notice a change, and never taken for its time.
    sample_rate       INTEGER,
    time_expansion    INTEGER NOT NULL,
    channels          INTEGER,
    duration_s        REAL,
    stored_duration_s REAL,           -- Its length as an audio editor shows it.
    triggered         INTEGER NOT NULL,
    damaged           INTEGER NOT NULL,
    latitude          REAL,
    longitude         REAL,
    temperature_c     REAL,
    battery_v         REAL,
    filter_low_hz     REAL,
    filter_high_hz    REAL,
    updated_at        REAL NOT NULL,  -- Unix time, but never going back. A merge takes the later.
    analysis_id       INTEGER REFERENCES analyses ON DELETE SET NULL  -- The current one.
);
CREATE INDEX recordings_by_path ON recordings (path);
CREATE INDEX recordings_by_analysis ON recordings (analysis_id);
CREATE INDEX recordings_by_bare_fingerprint ON recordings (bare_fingerprint)
WHERE bare_fingerprint IS NOT NULL;

-- Files that repeat the recording with this fingerprint, or its beginning.
CREATE TABLE copies (
    path        TEXT PRIMARY KEY,
    file        TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    reason      TEXT NOT NULL,
    size_bytes  INTEGER NOT NULL,
    modified_at REAL NOT NULL
);

-- One way of analysing one recording. Earlier ways are kept, but only the current one counts.
CREATE TABLE analyses (
    id             INTEGER PRIMARY KEY,
    recording_id   INTEGER NOT NULL REFERENCES recordings ON DELETE CASCADE,
    model          TEXT NOT NULL,
    thresholds     TEXT NOT NULL,     -- JSON, with a key for every label that the model knows.
    time_expansion INTEGER NOT NULL,
    frames         INTEGER NOT NULL,  -- How much audio there was to analyse. A file can grow.
    analysed_s     REAL NOT NULL,
    checksum       INTEGER NOT NULL,  -- Of a file's sound, which an editor can change.
    UNIQUE (recording_id, model, thresholds, time_expansion)
);

CREATE TABLE events (
    id                INTEGER PRIMARY KEY AUTOINCREMENT,  -- So that an id is never used twice.
    analysis_id       INTEGER NOT NULL REFERENCES analyses ON DELETE CASCADE,
    channel           INTEGER NOT NULL,
    offset_s          REAL NOT NULL,
    duration_s        REAL NOT NULL,
    stored_offset_s   REAL NOT NULL,  -- The same span as an audio editor shows it.
    stored_duration_s REAL NOT NULL,
    start_time        TEXT,
    night             TEXT,
    label             TEXT NOT NULL,
    score             REAL NOT NULL,
    low_hz            REAL NOT NULL,
    high_hz           REAL NOT NULL,
    UNIQUE (analysis_id, offset_s, channel, label)
);

-- A mono WAV file at the true rate. Label and score repeat the event's, to rank clips by index.
CREATE TABLE clips (
    event_id   INTEGER PRIMARY KEY REFERENCES events ON DELETE CASCADE,
    file       TEXT NOT NULL UNIQUE,  -- Below the results folder.
    offset_s   REAL NOT NULL,         -- Where in the recording it begins.
    size_bytes INTEGER NOT NULL,
    label      TEXT NOT NULL,
    score      REAL NOT NULL,
    superseded INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX clips_by_worth ON clips (superseded, label, score, event_id DESC);

CREATE TABLE clip_totals (label TEXT PRIMARY KEY, size_bytes INTEGER NOT NULL);

-- Files to delete. A clip is here while it is being written, and again once its row has gone, so
-- that a crash leaves no file unaccounted for. `writer` is the source that is still writing it.
CREATE TABLE loose_clips (file TEXT PRIMARY KEY, writer TEXT) WITHOUT ROWID;

CREATE TRIGGER clip_added AFTER INSERT ON clips BEGIN
    DELETE FROM loose_clips WHERE file = new.file;
    INSERT INTO clip_totals VALUES (new.label, new.size_bytes)
    ON CONFLICT (label) DO UPDATE SET size_bytes = size_bytes + new.size_bytes;
END;

CREATE TRIGGER clip_removed AFTER DELETE ON clips BEGIN
    INSERT INTO loose_clips VALUES (old.file, NULL) ON CONFLICT (file) DO NOTHING;
    UPDATE clip_totals SET size_bytes = size_bytes - old.size_bytes WHERE label = old.label;
END;

CREATE TRIGGER analysis_chosen AFTER UPDATE OF analysis_id ON recordings
WHEN old.analysis_id IS NOT new.analysis_id BEGIN
    UPDATE clips SET superseded = 1
    WHERE event_id IN (SELECT id FROM events WHERE analysis_id = old.analysis_id);
    UPDATE clips SET superseded = 0
    WHERE event_id IN (SELECT id FROM events WHERE analysis_id = new.analysis_id);
END;

CREATE VIEW current_recordings AS
SELECT recordings.*, model, thresholds, coalesce(analysed_s, 0.0) AS analysed_s
FROM recordings LEFT JOIN analyses ON analyses.id = recordings.analysis_id;

CREATE VIEW current_events AS
SELECT events.*,
       recordings.id AS recording_id, fingerprint, source, recordings.file, path, site, recorder,
       sample_rate, recordings.time_expansion, doubtful_clock, latitude, longitude, model,
       clips.file AS clip, clips.offset_s AS clip_offset_s
FROM events
JOIN recordings ON recordings.analysis_id = events.analysis_id
JOIN analyses ON analyses.id = events.analysis_id
LEFT JOIN clips ON clips.event_id = events.id;
