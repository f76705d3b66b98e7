-- Database format 3. What was recorded, what a model said and what a person decided are kept in
-- three groups of tables that never overwrite one another. A fourth group is derived from them.
--
-- Times are ISO 8601 text, with an offset where one is known. A column that ends in `_at` and holds
-- a number is Unix time. Spans are true seconds: skipped silence is restored and time expansion
-- undone. Channels count from 0.

-- WHAT WAS RECORDED ------------------------------------------------------------------------------

-- A file's sound, a stretch of live listening, a gap in which a station could not listen, or up to
-- an hour in which a recorder's summary shows that it was armed.
CREATE TABLE recordings (
    id                INTEGER PRIMARY KEY,
    fingerprint       TEXT NOT NULL UNIQUE,  -- Ends in -2, -3... where different files share one.
    bare_fingerprint  TEXT,                  -- That of a copy which has lost its metadata.
    source            TEXT NOT NULL CHECK (source IN ('file', 'live', 'gap', 'armed')),
    recorder          TEXT NOT NULL,
    source_name       TEXT NOT NULL,         -- The recorder's id, or the card's, or a folder's name.
    device            TEXT NOT NULL,         -- Make and model.
    clock_time        TEXT,                  -- The start, as the recorder wrote it.
    doubtful_clock    INTEGER NOT NULL,
    latitude          REAL,
    longitude         REAL,
    sample_rate       INTEGER,
    time_expansion    INTEGER NOT NULL,
    given_expansion   INTEGER,               -- The --time-expansion with which the file was read.
    channels          INTEGER,
    duration_s        REAL,
    stored_duration_s REAL,                  -- The length that an audio editor shows.
    triggered         INTEGER NOT NULL,
    damaged           INTEGER NOT NULL,
    is_piece          INTEGER NOT NULL,      -- Another program may have cut it from another file.
    temperature_c     REAL,
    battery_v         REAL,
    filter_low_hz     REAL,
    filter_high_hz    REAL,
    trigger_low_hz    REAL,                  -- Only a sound in this band could start a recording.
    trigger_high_hz   REAL,
    listed_files      INTEGER,               -- The files that a recorder saved while it was armed,
    scrubbed_files    INTEGER,               -- and those that it deleted as noise.
    -- A station also notes the seconds since it booted, so that a wrong clock can be put right.
    boot_id           TEXT,
    uptime_s          REAL,
    gap_cause         TEXT,
    updated_at        REAL NOT NULL          -- Never goes back. A merge keeps the later row.
);
CREATE INDEX recordings_by_bare_fingerprint ON recordings (bare_fingerprint)
WHERE bare_fingerprint IS NOT NULL;
CREATE INDEX recordings_by_boot ON recordings (boot_id, uptime_s) WHERE boot_id IS NOT NULL;

-- Every path at which a recording was found. Each recording has one 'original', which is the file
-- that is read. What a station hears has a name here too, but no path.
CREATE TABLE files (
    id           INTEGER PRIMARY KEY,
    recording_id INTEGER NOT NULL REFERENCES recordings ON DELETE CASCADE,
    role         TEXT NOT NULL
        CHECK (role IN ('original', 'earlier path', 'copy', 'no metadata', 'piece')),
    file         TEXT NOT NULL,  -- Its place below the folder that was given.
    path         TEXT,
    size_bytes   INTEGER,
    modified_at  REAL,           -- Only shows a change. It is never taken for the recording's time.
    problem      TEXT CHECK (problem IN ('unreadable', 'rate_too_low', 'failed')),
    reason       TEXT NOT NULL,  -- The role, the problem or any damage, in words for the user.
    found_at     REAL NOT NULL,
    UNIQUE (recording_id, role, path)
);
CREATE UNIQUE INDEX originals ON files (recording_id) WHERE role = 'original';
CREATE INDEX files_by_path ON files (path) WHERE path IS NOT NULL;

-- WHAT MODELS SAID -------------------------------------------------------------------------------

-- A network, and the thresholds with which it ran. The calls that people add have the model 'person'.
CREATE TABLE methods (
    id            INTEGER PRIMARY KEY,
    model         TEXT NOT NULL,
    thresholds    TEXT NOT NULL,  -- JSON, with a key for every label that the network knows.
    lowest_scores TEXT NOT NULL,  -- JSON. Events were stored down to these scores.
    UNIQUE (model, thresholds, lowest_scores)
);

-- A model that has learned to name the species in a network's events.
CREATE TABLE naming_models (
    id            INTEGER PRIMARY KEY,
    name          TEXT NOT NULL UNIQUE,
    species       TEXT NOT NULL,  -- A JSON list.
    label_groups  TEXT NOT NULL,  -- A JSON list of those species' groups.
    first_used_at TEXT NOT NULL   -- It may have learned from any verdict before this, and none after.
);

-- One method's search of one recording. Earlier analyses are kept, but only the current one counts.
CREATE TABLE analyses (
    id              INTEGER PRIMARY KEY,
    recording_id    INTEGER NOT NULL REFERENCES recordings ON DELETE CASCADE,
    method_id       INTEGER NOT NULL REFERENCES methods,
    time_expansion  INTEGER NOT NULL,
    frames          INTEGER NOT NULL,  -- How much audio there was to analyse. A file can grow.
    checksum        INTEGER NOT NULL,  -- Of a file's sound, which an editor can change.
    analysed_s      REAL NOT NULL,
    deaf_s          REAL,              -- The part of `analysed_s` not heard. NULL: not judged.
    deafness        TEXT,
    is_extract      INTEGER NOT NULL DEFAULT 0,  -- It has only some events, and covers no sound.
    is_current      INTEGER NOT NULL DEFAULT 0,
    naming_model_id INTEGER REFERENCES naming_models,  -- The model whose names its events show.
    named_at        REAL NOT NULL DEFAULT 0,           -- A merge keeps the later choice of that.
    UNIQUE (recording_id, method_id, time_expansion)
);
CREATE UNIQUE INDEX current_analyses ON analyses (recording_id) WHERE is_current;

-- A row is never changed, except while a station is still hearing the event.
CREATE TABLE events (
    id                INTEGER PRIMARY KEY AUTOINCREMENT,  -- An id is never used twice.
    analysis_id       INTEGER NOT NULL REFERENCES analyses ON DELETE CASCADE,
    channel           INTEGER NOT NULL,
    offset_s          REAL NOT NULL,
    duration_s        REAL NOT NULL,
    stored_offset_s   REAL NOT NULL,     -- The same span as an audio editor shows it.
    stored_duration_s REAL NOT NULL,
    label             TEXT NOT NULL,     -- The network's own.
    score             REAL NOT NULL,
    faint             INTEGER NOT NULL,  -- It fell short of the method's threshold.
    low_hz            REAL NOT NULL,
    high_hz           REAL NOT NULL,
    calls             INTEGER,           -- NULL: not counted.
    peak_hz           REAL,
    public_id         TEXT NOT NULL,     -- The `event_id` of exports, the same in every copy.
    UNIQUE (analysis_id, offset_s, channel, label, duration_s)
);

CREATE TABLE event_features (
    event_id   INTEGER NOT NULL REFERENCES events ON DELETE CASCADE,
    network_id TEXT NOT NULL,
    features   BLOB NOT NULL,  -- A signed byte each. Empty: this network finds no such call there.
    shape      BLOB,           -- Of its calls, in signed bytes too. NULL: not yet measured.
    PRIMARY KEY (event_id, network_id)
) WITHOUT ROWID;

-- A learned model's word on an event: its species, or that it is like the rejected events.
CREATE TABLE namings (
    event_id        INTEGER NOT NULL REFERENCES events ON DELETE CASCADE,
    naming_model_id INTEGER NOT NULL REFERENCES naming_models,
    species         TEXT,
    false_alarm     INTEGER NOT NULL,
    score           REAL,  -- The chance that `species` is right. A model of format 2 gives none.
    PRIMARY KEY (event_id, naming_model_id)
) WITHOUT ROWID;

-- A name that another program gave. Like a verdict it names a span and never an event, but in the
-- seconds that an audio editor shows. An end or a top frequency that is not known is infinite.
CREATE TABLE suggestions (
    recording_id  INTEGER NOT NULL REFERENCES recordings ON DELETE CASCADE,
    start_s       REAL NOT NULL,
    end_s         REAL NOT NULL,
    low_hz        REAL NOT NULL,
    high_hz       REAL NOT NULL,
    label         TEXT NOT NULL,  -- For a clip, the network's label of its event. Otherwise ''.
    name          TEXT NOT NULL,
    source        TEXT NOT NULL,
    score         REAL,
    reach         TEXT NOT NULL CHECK (reach IN ('sound', 'clip', 'file')),
    remark        TEXT NOT NULL,
    imported_from TEXT NOT NULL,  -- An import's digest, or '' for the file's own metadata.
    is_small_mammal INTEGER NOT NULL,  -- Then it stands in the way of a zero.
    PRIMARY KEY (recording_id, start_s, end_s, low_hz, high_hz, label, name, source, reach, remark,
                 imported_from)
) WITHOUT ROWID;
CREATE INDEX suggested_small_mammals ON suggestions (recording_id) WHERE is_small_mammal;

-- A mono WAV file at the true rate. It is listed under one event, its owner. The last three columns
-- repeat what the owner's row says, so that an index can rank the clips when they need room.
CREATE TABLE clips (
    event_id   INTEGER PRIMARY KEY REFERENCES events ON DELETE CASCADE,
    file       TEXT NOT NULL UNIQUE,  -- Below the results folder.
    offset_s   REAL NOT NULL,         -- Where in the recording it begins.
    size_bytes INTEGER NOT NULL,
    label      TEXT NOT NULL,
    score      REAL NOT NULL,
    superseded INTEGER NOT NULL
);
CREATE INDEX clips_by_worth ON clips (superseded, label, score, event_id DESC);

-- The other events that lie in a clip.
CREATE TABLE shared_clips (
    event_id INTEGER PRIMARY KEY REFERENCES events ON DELETE CASCADE,
    owner_id INTEGER NOT NULL REFERENCES clips ON DELETE CASCADE
);
CREATE INDEX shared_clips_by_owner ON shared_clips (owner_id);

-- WHAT PEOPLE DECIDED ----------------------------------------------------------------------------

-- A statement of where recordings count: a sheet's row, a run's or a station's options, our guess,
-- an exclusion or its undoing. What it states never changes, so `digest` names it in every copy.
CREATE TABLE deployments (
    id             INTEGER PRIMARY KEY,
    digest         TEXT NOT NULL UNIQUE,
    origin         TEXT NOT NULL
        CHECK (origin IN ('sheet', 'options', 'guess', 'exclusion', 'restoration')),
    site           TEXT,  -- '' puts recordings at no site. NULL says nothing of the site.
    folder         TEXT NOT NULL,
    recorder       TEXT NOT NULL,
    start_time     TEXT,
    end_time       TEXT,
    latitude       REAL,
    longitude      REAL,
    timezone       TEXT,
    clock_offset_s REAL,
    line           INTEGER NOT NULL,  -- In its sheet.
    guessed_from   TEXT NOT NULL,     -- A fingerprint, which tells apart guesses that read alike.
    -- These two place nothing, so they are not in the digest. Those that were given last hold.
    grid_reference TEXT NOT NULL DEFAULT '',
    details        TEXT NOT NULL DEFAULT '[]',  -- The sheet's other cells: JSON [heading, text] pairs.
    -- It also applies to recordings that come later, while it was given after it was withdrawn.
    given_at       REAL NOT NULL DEFAULT 0,
    withdrawn_at   REAL NOT NULL DEFAULT 0
);

-- The recordings of which each statement was made.
CREATE TABLE assignments (
    recording_id  INTEGER NOT NULL REFERENCES recordings ON DELETE CASCADE,
    deployment_id INTEGER NOT NULL REFERENCES deployments,
    weight        INTEGER NOT NULL,  -- 0: guessed. 1: stated. 2: a correction.
    decided_at    REAL NOT NULL,
    clock_time    TEXT,              -- What a station's clock read when it was given an offset.
    PRIMARY KEY (recording_id, deployment_id)
) WITHOUT ROWID;

-- A verdict names a span of a recording and never an event, so it outlasts the analysis that it was
-- given on. Rows are only added or marked undone, and undoing one uncovers the one before it.
CREATE TABLE verdicts (
    id             INTEGER PRIMARY KEY,
    fingerprint    TEXT NOT NULL,
    time_expansion INTEGER NOT NULL,  -- Another factor puts other sounds at the same true time.
    channel        INTEGER NOT NULL,
    offset_s       REAL NOT NULL,
    duration_s     REAL NOT NULL,
    low_hz         REAL NOT NULL,
    high_hz        REAL NOT NULL,
    label          TEXT NOT NULL,     -- What the network called the sound.
    kind           TEXT NOT NULL CHECK (kind IN ('named', 'rejected', 'unsure', 'note')),
    name           TEXT,              -- As it was typed. For a note, the event's name at the time.
    reviewer       TEXT,
    note           TEXT,
    judged_at      TEXT NOT NULL,     -- In UTC.
    missed_by      TEXT,              -- For a call that a person added, the model that missed it.
    undone         INTEGER NOT NULL DEFAULT 0,
    imported_from  TEXT,              -- The digest of the import that gave it.
    -- `judged_at` in a form that no spreadsheet takes for a date.
    stamp          TEXT AS (
        iif(kind = 'note', 'n', 'v') || replace(replace(replace(replace(
            substr(judged_at, 1, 26), '-', ''), 'T', ''), ':', ''), '.', '')
    ),
    UNIQUE (fingerprint, judged_at, channel, offset_s, label)
);

-- A table that was imported. It stands while it was imported after it was last taken back.
CREATE TABLE imports (
    digest      TEXT PRIMARY KEY,  -- Of its content.
    file        TEXT NOT NULL,
    path        TEXT NOT NULL,
    program     TEXT NOT NULL,     -- '' for a table that we exported.
    imported_at REAL NOT NULL,
    undone_at   REAL NOT NULL
) WITHOUT ROWID;

-- The survey's one threshold for a label. Without a row, each method's own holds.
CREATE TABLE thresholds (
    label      TEXT PRIMARY KEY,
    configured REAL,           -- By the settings of a run.
    chosen     REAL,           -- By the command `thresholds`, whose --reset empties it.
    in_force   REAL,           -- The chosen or else the configured, as an event's score can reach it.
    decided_at REAL NOT NULL   -- A merge keeps the later row.
) WITHOUT ROWID;

-- The survey's details and targets, the scores that it accepts, what its zeros need, and the
-- suspected clocks that were right.
CREATE TABLE survey_settings (
    name       TEXT PRIMARY KEY,
    value,                             -- NULL: a person took the setting back.
    decided_at REAL NOT NULL DEFAULT 0 -- A merge keeps the later row, or the stricter need of a zero.
) WITHOUT ROWID;

-- Learned models whose examples the survey shows and learns from: those that a person added, and
-- those that name its events. `choice` is NULL until a person adds or removes the model.
CREATE TABLE library (
    model      TEXT PRIMARY KEY,
    choice     TEXT CHECK (choice IN ('added', 'removed')),
    decided_at REAL NOT NULL,  -- A merge keeps the later row.
    content    BLOB NOT NULL,  -- The model file. Empty once it is removed.
    withdrawn  TEXT            -- JSON: a removed model's examples, which others may have copied.
);

-- DERIVED. Each table has one writer, and can be made again from the tables above. ----------------

-- Where and when each recording counts. survey/places.py works it out.
CREATE TABLE placements (
    recording_id   INTEGER PRIMARY KEY REFERENCES recordings ON DELETE CASCADE,
    site           TEXT NOT NULL,     -- '' is no site: the recording is listed, and counts nowhere.
    site_stated    INTEGER NOT NULL,  -- 0: the name is our guess.
    excluded       INTEGER NOT NULL,
    provisional    INTEGER NOT NULL,  -- 1 until its batch has seen all its files.
    latitude       REAL,
    longitude      REAL,
    timezone       TEXT,
    clock_offset_s REAL,
    doubtful_clock INTEGER NOT NULL,
    caution        TEXT,              -- What was made of metadata that contradict each other.
    remedy         TEXT,              -- What the surveyor can do about that.
    start_time     TEXT,
    site_time      TEXT,              -- What a clock at the site read at the start.
    night          TEXT,
    -- These three let a view give the time and the night of any moment in the recording.
    start_us       INTEGER,           -- `start_time` without its offset, in microseconds since 1970.
    utc_offset     TEXT,
    next_night_s   REAL               -- How far into the recording the next night begins.
);
CREATE INDEX placements_by_site ON placements (site, night);
CREATE INDEX provisional_placements ON placements (recording_id) WHERE provisional;

-- The verdict and the note in force for each event that has either. store/verdict_matching.py works it out.
CREATE TABLE event_verdicts (
    event_id   INTEGER PRIMARY KEY REFERENCES events ON DELETE CASCADE,
    verdict_id INTEGER,
    note_id    INTEGER,
    carried    INTEGER NOT NULL  -- A person found an animal here, and the current analysis misses it.
);

-- Each way in which a model or a person has spelled a name, and the spelling that is shown.
CREATE TABLE labels (spelling TEXT PRIMARY KEY, name TEXT NOT NULL) WITHOUT ROWID;

-- HOUSEKEEPING -----------------------------------------------------------------------------------

-- One row, which counts the transactions that changed the results.
CREATE TABLE changes (count INTEGER NOT NULL);
INSERT INTO changes VALUES (0);

-- The tables, reports and exports that were written from this database, as they were then.
-- A row is stored just before its file is renamed into place, so that may not have happened.
CREATE TABLE written_files (
    path              TEXT PRIMARY KEY,  -- Only the name, for a file in the results folder.
    kind              TEXT NOT NULL,
    size_bytes        INTEGER NOT NULL,
    modified_ns       INTEGER NOT NULL,
    checksum          INTEGER NOT NULL,
    replaced_checksum INTEGER,
    current_for       TEXT               -- The program's version and the count of changes.
) WITHOUT ROWID;

-- Files to delete. A clip is here while it is being written, and again once its row has gone, so
-- that a crash leaves no file unaccounted for. `writer` is the program that is still writing it.
CREATE TABLE loose_clips (file TEXT PRIMARY KEY, writer TEXT) WITHOUT ROWID;

CREATE TABLE clip_totals (label TEXT PRIMARY KEY, size_bytes INTEGER NOT NULL);

-- A clip's row also goes when its event does, so triggers keep the two tables above in step.
CREATE TRIGGER clip_added AFTER INSERT ON clips BEGIN
    DELETE FROM loose_clips WHERE file = new.file;
    INSERT INTO clip_totals VALUES (new.label, new.size_bytes)
    ON CONFLICT (label) DO UPDATE SET size_bytes = size_bytes + new.size_bytes;
END;

CREATE TRIGGER clip_removed AFTER DELETE ON clips BEGIN
    INSERT INTO loose_clips VALUES (old.file, NULL) ON CONFLICT (file) DO NOTHING;
    UPDATE clip_totals SET size_bytes = size_bytes - old.size_bytes WHERE label = old.label;
END;

CREATE TRIGGER clip_relabelled AFTER UPDATE OF label ON clips BEGIN
    UPDATE clip_totals SET size_bytes = size_bytes - old.size_bytes WHERE label = old.label;
    INSERT INTO clip_totals VALUES (new.label, new.size_bytes)
    ON CONFLICT (label) DO UPDATE SET size_bytes = size_bytes + new.size_bytes;
END;

-- The listener's latest word about itself, and what it must remember across a restart, as JSON.
CREATE TABLE station_notes (name TEXT PRIMARY KEY, body TEXT NOT NULL) WITHOUT ROWID;

-- Messages that have not yet been acknowledged, with a row for each destination. The listener works
-- on a copy in memory, so `key` names a row before it has an id.
CREATE TABLE outbox (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    key         TEXT NOT NULL UNIQUE,
    destination TEXT NOT NULL,
    kind        TEXT NOT NULL,
    body        TEXT NOT NULL,
    picture     BLOB,                       -- A spectrogram, as PNG.
    refusals    INTEGER NOT NULL DEFAULT 0,
    last_error  TEXT
);

-- VIEWS ------------------------------------------------------------------------------------------

-- Every file's and every stretch's recording, at its place and with its current analysis.
CREATE VIEW placed_recordings AS
SELECT r.id, fingerprint, bare_fingerprint, source, file, path,
       coalesce(problem, 'analysed') AS status,
       trim(reason || coalesce(' ' || caution, '') || coalesce(' ' || remedy, '')
            || iif(is_extract, ' Only some of its events were copied here.', '')) AS reason,
       caution, remedy, is_extract IS TRUE AS is_extract,
       site, site_stated, excluded, provisional, recorder, device,
       start_time, site_time, night, p.doubtful_clock, timezone, clock_offset_s,
       p.latitude, p.longitude, size_bytes, modified_at,
       sample_rate, r.time_expansion, channels, duration_s, stored_duration_s,
       triggered, damaged, is_piece, temperature_c, battery_v, filter_low_hz, filter_high_hz,
       trigger_low_hz, trigger_high_hz, updated_at, a.id AS analysis_id, coalesce(analysed_s, 0.0) AS analysed_s, deaf_s, deafness,
       coalesce(namer.name, model) AS model, model AS found_by, species,
       CASE WHEN EXISTS (SELECT 1 FROM thresholds WHERE in_force) AND m.id THEN (
           SELECT json_group_object(own.key, max(lowest.value, coalesce(
               (SELECT coalesce(chosen, configured) FROM thresholds WHERE label = own.key), own.value
           ))) FROM json_each(m.thresholds) AS own JOIN json_each(lowest_scores) AS lowest USING (key)
       ) ELSE m.thresholds END AS thresholds,
       lowest_scores,
       iif(given_expansion, json_object('time_expansion', given_expansion), '{}') AS options,
       json_object('time', clock_time, 'latitude', r.latitude, 'longitude', r.longitude)
           AS as_recorded
FROM recordings AS r
JOIN placements AS p ON p.recording_id = r.id
JOIN files AS f ON f.recording_id = r.id AND role = 'original'
LEFT JOIN analyses AS a ON a.recording_id = r.id AND is_current
LEFT JOIN methods AS m ON m.id = method_id
LEFT JOIN naming_models AS namer ON namer.id = naming_model_id
WHERE source IN ('file', 'live');

CREATE VIEW current_recordings AS SELECT * FROM placed_recordings WHERE NOT excluded;

-- A station's outages, with a row for each night that one touches.
CREATE VIEW gaps AS
SELECT boot_id, uptime_s, site, recorder, night,
       strftime('%Y-%m-%dT%H:%M:%f', start_us / 1000 / 1000.0, 'unixepoch') || utc_offset
           AS start_time,
       duration_s, gap_cause AS cause, NOT p.doubtful_clock AS clock_trusted
FROM recordings AS r JOIN placements AS p ON p.recording_id = r.id
WHERE boot_id IS NOT NULL AND source = 'gap' AND NOT excluded;

-- Every event of every analysis, with the one `state` that says whether it counts.
-- `label` is what the models called it, and `final_label` the name under which it would count.
-- `revision` stands for all that can change after a person has seen the event: the stamps of its
-- verdict and its note, and then "as" and any learned species.
CREATE VIEW event_states AS
SELECT e.id, public_id, analysis_id, a.recording_id, r.fingerprint, source, f.file, path, site,
       recorder, sample_rate, a.time_expansion, p.doubtful_clock, timezone, p.latitude, p.longitude,
       e.channel, e.offset_s, e.duration_s, stored_offset_s, e.stored_duration_s,
       strftime('%Y-%m-%dT%H:%M:%f',
                (start_us + CAST(round(e.offset_s * 1e6) AS INTEGER)) / 1000 / 1000.0,
                'unixepoch') || utc_offset AS start_time,
       iif(e.offset_s < next_night_s, night,
           date(night, (1 + CAST((e.offset_s - next_night_s) / 86400 AS INTEGER)) || ' days')
       ) AS night,
       e.score, e.low_hz, e.high_hz, calls, peak_hz,
       coalesce(namer.name, m.model) AS model, m.model AS found_by, m.model = 'person' AS added,
       e.label AS detected_as, coalesce(learned.name, e.label) AS label,
       iif(n.species IS NULL, NULL, e.label) AS named_from, n.score AS name_score,
       coalesce(n.false_alarm, 0) AS false_alarm,
       CASE v.kind WHEN 'named' THEN iif(
           given.name = coalesce(learned.name, (SELECT name FROM labels WHERE spelling = e.label)),
           'confirmed', 'relabelled'
       ) ELSE v.kind END AS verdict,
       CASE v.kind WHEN 'named' THEN given.name
                   WHEN 'rejected' THEN NULL
                   ELSE coalesce(learned.name, e.label) END AS final_label,
       v.kind IS 'named' AS verified, verdict_id, v.reviewer, v.judged_at, noted.note,
       coalesce(v.judged_at < namer.first_used_at, 0) AS judged_before_naming,
       CASE WHEN ev.event_id OR n.species IS NOT NULL THEN ltrim(
           coalesce(v.stamp, '') || coalesce(noted.stamp, '')
           || iif(n.species IS NULL, '', ' as ' || learned.name)
       ) END AS revision,
       clips.file AS clip, clips.offset_s AS clip_offset_s,
       excluded, NOT is_current AS earlier, coalesce(e.score < in_force, e.faint) AS faint,
       CASE WHEN excluded THEN 'excluded'
            WHEN NOT is_current THEN iif(carried, 'counts', 'superseded')
            WHEN v.kind IN ('named', 'unsure') THEN 'counts'
            WHEN coalesce(e.score < in_force, e.faint) THEN 'below threshold'
            WHEN n.false_alarm AND v.id IS NULL THEN 'set aside'
            ELSE 'counts' END AS state
FROM events AS e
JOIN analyses AS a ON a.id = e.analysis_id
JOIN placements AS p ON p.recording_id = a.recording_id
JOIN recordings AS r ON r.id = a.recording_id
JOIN files AS f ON f.recording_id = a.recording_id AND role = 'original'
JOIN methods AS m ON m.id = a.method_id
LEFT JOIN naming_models AS namer ON namer.id = a.naming_model_id
LEFT JOIN thresholds AS t ON t.label = e.label
LEFT JOIN namings AS n ON n.event_id = e.id AND n.naming_model_id = a.naming_model_id
    AND NOT EXISTS (  -- Below its species' threshold, an event keeps the network's label.
        SELECT 1 FROM thresholds AS own CROSS JOIN labels AS set_for CROSS JOIN labels AS same
        WHERE n.score < own.in_force AND set_for.spelling = own.label
          AND same.spelling = n.species AND same.name = set_for.name
    )
LEFT JOIN labels AS learned ON learned.spelling = iif(m.model = 'person', e.label, n.species)
LEFT JOIN event_verdicts AS ev ON ev.event_id = e.id
LEFT JOIN verdicts AS v ON v.id = verdict_id
LEFT JOIN labels AS given ON given.spelling = v.name
LEFT JOIN verdicts AS noted ON noted.id = note_id
LEFT JOIN shared_clips ON shared_clips.event_id = e.id
LEFT JOIN clips ON clips.event_id = coalesce(owner_id, e.id);

CREATE VIEW standing_suggestions AS SELECT * FROM suggestions
WHERE imported_from NOT IN (SELECT digest FROM imports WHERE undone_at >= imported_at);

-- Each suggestion, with every event that shares some of its time and some of its frequencies.
CREATE VIEW event_suggestions AS
SELECT e.id AS event_id, is_current, a.recording_id, name, source, s.score, reach, remark,
       imported_from, is_small_mammal, start_s
FROM analyses AS a
JOIN events AS e ON analysis_id = a.id
JOIN standing_suggestions AS s ON s.recording_id = a.recording_id
WHERE start_s < stored_offset_s + stored_duration_s AND stored_offset_s < end_s
  AND s.low_hz <= e.high_hz AND e.low_hz <= s.high_hz AND s.label IN ('', e.label);

-- The events that count. The column `repeated` is always 0: each sound is here once.
CREATE VIEW judged_events AS SELECT *, 0 AS repeated FROM event_states WHERE state = 'counts';
