-- Species that were learned from examples, and the features by which events are named.

-- The network's label, where `label` is a learned species. Verdicts and ids go by `detected_as`,
-- so that naming an event does not make it another.
ALTER TABLE events ADD named_from TEXT;
ALTER TABLE events ADD detected_as TEXT AS (coalesce(named_from, label));
-- Like the events that a person rejected. Unless it has a verdict, it is set aside.
ALTER TABLE events ADD false_alarm INTEGER NOT NULL DEFAULT 0;

CREATE TABLE event_features (
    event_id   INTEGER NOT NULL REFERENCES events ON DELETE CASCADE,
    network_id TEXT NOT NULL,
    features   BLOB NOT NULL,  -- A signed byte each. Empty: this network finds no such call there.
    PRIMARY KEY (event_id, network_id)
) WITHOUT ROWID;

-- The models in `analyses` that name species, each with the model that finds its events.
CREATE TABLE naming_models (
    name     TEXT PRIMARY KEY,
    found_by TEXT NOT NULL,
    species  TEXT NOT NULL,  -- A JSON list.
    -- Like `judged_at`. It may have learned from any verdict before this, and from none after.
    first_used_at TEXT NOT NULL
) WITHOUT ROWID;

-- The group of each name that a model or a person has used, where it is known.
CREATE TABLE label_groups (label TEXT PRIMARY KEY, label_group TEXT NOT NULL) WITHOUT ROWID;

INSERT INTO label_groups
SELECT label, built_in_group(label) AS label_group
FROM (SELECT key AS label FROM (SELECT DISTINCT thresholds FROM analyses), json_each(thresholds)
      UNION SELECT final_label FROM verdicts WHERE final_label IS NOT NULL)
WHERE label_group IS NOT NULL;

CREATE TRIGGER clip_relabelled AFTER UPDATE OF label ON clips BEGIN
    UPDATE clip_totals SET size_bytes = size_bytes - old.size_bytes WHERE label = old.label;
    INSERT INTO clip_totals VALUES (new.label, new.size_bytes)
    ON CONFLICT (label) DO UPDATE SET size_bytes = size_bytes + new.size_bytes;
END;

-- What people said of the sounds: verdicts, with the reviewer's name, and notes.

DROP VIEW judged_events;
DROP TRIGGER verdict_undone;
DROP TRIGGER verdict_added;
DROP TRIGGER event_added;
DROP VIEW events_to_rule;
DROP TABLE rulings;
DROP VIEW verdict_matches;

-- A 'decided' row names the sound in `final_label`, or rejects it with NULL. An 'unsure' row
-- replaces a verdict and decides nothing. A 'note' row replaces only the note before it.
ALTER TABLE verdicts ADD kind TEXT NOT NULL DEFAULT 'decided'
    CHECK (kind IN ('decided', 'unsure', 'note'));
ALTER TABLE verdicts ADD reviewer TEXT;
ALTER TABLE verdicts ADD note TEXT;
-- For a call that a person added: the model that missed it. It never passes to that model's events.
ALTER TABLE verdicts ADD missed_by TEXT;
-- `judged_at` in a form that no spreadsheet takes for a date.
ALTER TABLE verdicts ADD stamp TEXT AS (
    iif(kind = 'note', 'n', 'v')
    || replace(replace(replace(replace(substr(judged_at, 1, 26), '-', ''), 'T', ''), ':', ''), '.', '')
);
CREATE INDEX verdicts_by_span ON verdicts (fingerprint, offset_s);

-- The events that a row could be about: they bear either of its labels, or one of the same group as
-- the name given, and lie mostly within its span. A row that names an animal also fits a longer
-- event that holds most of its span.
-- `distance` is 0 for the very event that was judged. Next come its label, the name given and that
-- name's group, each on its own channel and then on another: two models may hear one sound best on
-- different ones.
CREATE VIEW verdict_candidates AS
SELECT e.id AS event_id, e.analysis_id, v.id AS verdict_id,
       iif((e.detected_as, e.offset_s, e.duration_s, e.channel)
           = (v.label, v.offset_s, v.duration_s, v.channel),
           0,
           CASE WHEN e.detected_as = v.label THEN 1
                WHEN v.final_label IN (e.detected_as, e.label) THEN 3
                ELSE 5 END + (e.channel != v.channel)) AS distance,
       e.label AS event_label, a.model
FROM verdicts AS v
JOIN recordings AS r ON r.fingerprint = v.fingerprint
JOIN analyses AS a ON a.recording_id = r.id AND a.time_expansion = v.time_expansion
JOIN events AS e ON e.analysis_id = a.id
WHERE (e.detected_as IN (v.label, v.final_label) OR e.label = v.final_label
       OR (SELECT label_group FROM label_groups WHERE label = e.detected_as)
        = (SELECT label_group FROM label_groups WHERE label = v.final_label))
  AND (v.missed_by IS NULL
       OR v.missed_by != coalesce((SELECT found_by FROM naming_models WHERE name = a.model), a.model))
  AND e.low_hz <= v.high_hz AND v.low_hz <= e.high_hz
  AND min(e.offset_s + e.duration_s, v.offset_s + v.duration_s) - max(e.offset_s, v.offset_s)
      >= 0.5 * iif(v.final_label IS NULL, e.duration_s, min(e.duration_s, v.duration_s));

-- In each analysis a row speaks only for its nearest candidates. So where the judged event itself
-- is, it speaks for no other. A call that a person added takes only what was said of that very call.
CREATE VIEW verdict_matches AS
SELECT event_id, verdict_id, distance = 0 AS exact, kind, final_label, reviewer, note, judged_at,
       stamp, undone,
       CASE WHEN kind = 'note' THEN NULL
            WHEN kind = 'unsure' THEN 'unsure'
            WHEN final_label IS NULL THEN 'rejected'
            WHEN final_label = event_label THEN 'confirmed'
            ELSE 'relabelled' END AS verdict
FROM verdict_candidates AS candidate JOIN verdicts ON verdicts.id = verdict_id
WHERE distance = 0 OR (model != 'person' AND NOT EXISTS (
    SELECT 1 FROM verdict_candidates AS nearer
    WHERE nearer.verdict_id = candidate.verdict_id AND nearer.analysis_id = candidate.analysis_id
      AND nearer.distance < candidate.distance
));

-- Each row with the rows on the same span, itself included.
CREATE VIEW verdicts_on_same_span AS
SELECT v.id AS verdict_id, other.id AS other_id,
       NOT other.undone AND other.judged_at > v.judged_at
           AND (other.kind = 'note') = (v.kind = 'note') AS replaces
FROM verdicts AS v
JOIN verdicts AS other USING (fingerprint, offset_s, duration_s, time_expansion, channel, label);

CREATE VIEW standing_matches AS
SELECT * FROM verdict_matches AS match
WHERE NOT undone AND NOT EXISTS (
    SELECT 1 FROM verdicts_on_same_span WHERE verdict_id = match.verdict_id AND replaces
);

-- The verdict and the note in force for each event that has either: the one given on that very
-- event, or else the newest that speaks for it. The triggers below keep it so.
CREATE TABLE rulings (
    event_id    INTEGER PRIMARY KEY REFERENCES events ON DELETE CASCADE,
    verdict_id  INTEGER,
    verdict     TEXT,           -- NULL where there is only a note.
    final_label TEXT,           -- Not NULL exactly where the event is verified.
    reviewer    TEXT,
    judged_at   TEXT,
    note        TEXT,
    revision    TEXT NOT NULL   -- The stamps of the verdict and the note. It changes with either.
);

-- Inserting an event's id here works out its ruling afresh.
CREATE VIEW events_to_rule (event_id) AS SELECT NULL WHERE FALSE;

CREATE TRIGGER rule_on_event INSTEAD OF INSERT ON events_to_rule BEGIN
    DELETE FROM rulings WHERE event_id = new.event_id;
    INSERT INTO rulings
    SELECT event_id, verdict_id, verdict, final_label, reviewer, judged_at, NULL, stamp
    FROM standing_matches WHERE event_id = new.event_id AND kind != 'note'
    ORDER BY exact DESC, judged_at DESC LIMIT 1;
    INSERT INTO rulings (event_id, note, revision)
    SELECT event_id, note, stamp
    FROM standing_matches WHERE event_id = new.event_id AND kind = 'note'
    ORDER BY exact DESC, judged_at DESC LIMIT 1
    ON CONFLICT DO UPDATE SET note = excluded.note, revision = revision || excluded.revision;
END;

-- Inserting a row's id here rules again on every event that it, or a row on its span, could reach.
CREATE VIEW verdicts_to_apply (verdict_id) AS SELECT NULL WHERE FALSE;

CREATE TRIGGER apply_verdict INSTEAD OF INSERT ON verdicts_to_apply BEGIN
    INSERT INTO events_to_rule
    SELECT DISTINCT event_id
    FROM verdicts_on_same_span AS span
    JOIN verdict_candidates AS candidate ON candidate.verdict_id = span.other_id
    WHERE span.verdict_id = new.verdict_id;
END;

-- A new event may be nearer to a verdict than one that was stored just before it.
CREATE TRIGGER event_added AFTER INSERT ON events WHEN EXISTS (SELECT 1 FROM verdicts) BEGIN
    INSERT INTO verdicts_to_apply SELECT verdict_id FROM verdict_candidates WHERE event_id = new.id;
END;

CREATE TRIGGER verdict_added AFTER INSERT ON verdicts BEGIN
    INSERT INTO verdicts_to_apply VALUES (new.id);
END;

CREATE TRIGGER verdict_undone AFTER UPDATE OF undone ON verdicts BEGIN
    INSERT INTO verdicts_to_apply VALUES (new.id);
END;

INSERT INTO verdicts_to_apply SELECT id FROM verdicts;

-- How many calls an event holds, and the median of their peak frequencies. NULL: not counted.
ALTER TABLE events ADD calls INTEGER;
ALTER TABLE events ADD peak_hz REAL;

-- Where recordings count, what their microphones could hear, and which events count.

-- A `site` of '' is no site: the recording is listed, and counts nowhere.
ALTER TABLE recordings ADD site_stated INTEGER NOT NULL DEFAULT 1;  -- 0: the name is our guess.
-- 1 until a batch has seen all its files, and so can tell which of them are from one place.
ALTER TABLE recordings ADD provisional INTEGER NOT NULL DEFAULT 0;
ALTER TABLE recordings ADD clock_offset_s REAL;  -- Already added to its times.
-- JSON: the recorder's own time and position, and where the file was first seen.
-- NULL: the other columns still say so.
ALTER TABLE recordings ADD as_recorded TEXT;
ALTER TABLE recordings ADD excluded INTEGER NOT NULL DEFAULT 0;
CREATE INDEX recordings_by_site ON recordings (site);
CREATE INDEX provisional_recordings ON recordings (id) WHERE provisional;

-- The part of `analysed_s` in which the microphone could not hear, and why. NULL: not judged.
ALTER TABLE analyses ADD deaf_s REAL;
ALTER TABLE analyses ADD deafness TEXT;
-- JSON like `thresholds`, and NULL where it is the same.
ALTER TABLE analyses ADD lowest_scores TEXT;       -- Events were stored down to these.
ALTER TABLE analyses ADD changed_thresholds TEXT;  -- Chosen after the run, and now in force.

ALTER TABLE events ADD faint INTEGER NOT NULL DEFAULT 0;  -- Below the threshold in force.
-- Another channel's event is the same sound. Only format 1 stored both.
ALTER TABLE events ADD repeated INTEGER NOT NULL DEFAULT 0;

-- The rows of the deployment sheets that were applied. Times are the site's, without an offset.
CREATE TABLE deployments (
    site       TEXT NOT NULL,
    recorder   TEXT NOT NULL,
    folder     TEXT NOT NULL,
    start_time TEXT NOT NULL,  -- '' where the sheet gives none.
    end_time   TEXT NOT NULL,
    PRIMARY KEY (site, recorder, folder, start_time)
) WITHOUT ROWID;

-- What the user has chosen for the whole survey.
CREATE TABLE survey_settings (name TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;

-- What follows brings the rows of format 1 under these rules.

UPDATE recordings SET site = recorder WHERE site = '';
UPDATE gaps SET site = recorder WHERE coalesce(site, '') = '';
UPDATE recordings SET site_stated = 0
WHERE site = recorder OR (recorder = '' AND instr(replace(path, '\', '/'), '/' || site || '/'));

UPDATE recordings SET site = first.site
FROM (SELECT site, min(id) FROM recordings WHERE site_stated GROUP BY lower(site)) AS first
WHERE site_stated AND lower(recordings.site) = lower(first.site) AND recordings.site != first.site;
UPDATE gaps SET site = known.site FROM (SELECT DISTINCT site FROM recordings) AS known
WHERE lower(gaps.site) = lower(known.site) AND gaps.site != known.site;

UPDATE analyses SET deaf_s = analysed_s, deafness = 'no ultrasound' WHERE recording_id IN (
    SELECT id FROM recordings WHERE filter_high_hz < 40000 AND sample_rate >= 96000
);

-- Of one sound on two channels, a verified event stays, then a judged one, then the best score.
-- Both stay where a person gave them different names.
UPDATE events AS this SET repeated = 1
WHERE analysis_id IN (
    SELECT analyses.id FROM analyses JOIN recordings ON recordings.id = recording_id
    WHERE channels > 1
) AND EXISTS (
    SELECT 1 FROM events AS other
    LEFT JOIN rulings AS theirs ON theirs.event_id = other.id
    LEFT JOIN rulings AS ours ON ours.event_id = this.id
    WHERE other.analysis_id = this.analysis_id
      AND other.offset_s BETWEEN this.offset_s - 60 AND this.offset_s + this.duration_s + 0.02
      AND other.channel != this.channel AND other.label = this.label
      AND other.low_hz <= this.high_hz AND this.low_hz <= other.high_hz
      AND min(other.offset_s + other.duration_s, this.offset_s + this.duration_s)
          - max(other.offset_s, this.offset_s) + 0.02 >= 0.5 * min(other.duration_s, this.duration_s)
      AND (ours.verdict IS NULL OR ours.final_label IS theirs.final_label)
      AND (theirs.final_label IS NOT NULL, theirs.verdict IS NOT NULL, other.score, this.channel)
        > (ours.final_label IS NOT NULL, ours.verdict IS NOT NULL, this.score, other.channel)
);

-- The listener works on a copy of the outbox in memory, so that messages leave when the disk takes
-- nothing. `key` names a row before it has an id. A destination may now be one of `notify`.
ALTER TABLE outbox ADD key TEXT;
ALTER TABLE outbox ADD picture BLOB;  -- A spectrogram, as PNG.
ALTER TABLE outbox ADD refusals INTEGER NOT NULL DEFAULT 0;  -- With enough, it is set aside.
UPDATE outbox SET key = id;
CREATE UNIQUE INDEX outbox_by_key ON outbox (key);

UPDATE station_notes
SET body = json_remove(json_set(body, '$.station', json_extract(body, '$.post')), '$.post')
WHERE name = 'heartbeat';

-- Events that overlap share one clip. It is listed in `clips` under one of them, its owner.
CREATE TABLE shared_clips (
    event_id INTEGER PRIMARY KEY REFERENCES events ON DELETE CASCADE,
    owner_id INTEGER NOT NULL REFERENCES clips ON DELETE CASCADE
);
CREATE INDEX shared_clips_by_owner ON shared_clips (owner_id);

-- 1 for what AudioMoth's app may have expanded or split from another file.
ALTER TABLE recordings ADD is_piece INTEGER NOT NULL DEFAULT 0;
CREATE INDEX pieces ON recordings (recorder) WHERE is_piece;

-- The tables, reports and exports that were written from this database, as they were then.
-- A row is stored just before its file is renamed into place, so that may not have happened.
CREATE TABLE written_files (
    path              TEXT PRIMARY KEY,  -- Only the name, for a file in the results folder.
    kind              TEXT NOT NULL,
    size_bytes        INTEGER,
    modified_ns       INTEGER,
    checksum          INTEGER,
    replaced_checksum INTEGER,
    -- The program's version. Triggers on the other tables, made in format.py, set it to NULL.
    current_for       TEXT
) WITHOUT ROWID;
CREATE INDEX current_files ON written_files (current_for) WHERE current_for IS NOT NULL;

-- The views through which results are read. Each of the events' is a plain join, so that a query
-- on one can walk the indexes of `events`.

DROP VIEW current_recordings;
DROP VIEW current_events;

-- Every recording, with its current analysis. `thresholds` are those in force.
CREATE VIEW stored_recordings AS
SELECT recordings.*, model, coalesce(changed_thresholds, thresholds) AS thresholds,
       coalesce(lowest_scores, thresholds) AS lowest_scores,
       coalesce(analysed_s, 0.0) AS analysed_s, deaf_s, deafness,
       coalesce(found_by, model) AS found_by, species
FROM recordings
LEFT JOIN analyses ON analyses.id = recordings.analysis_id
LEFT JOIN naming_models ON naming_models.name = model;

CREATE VIEW current_recordings AS SELECT * FROM stored_recordings WHERE NOT excluded;

-- Every event of every analysis. `final_label` is the name under which it would count: a rejected
-- event has none. `earlier` marks those that are not of their recording's current analysis.
-- `revision` stands for all that can change after a person has seen the event: the stamps of its
-- verdict and note, and then "as" and any learned species.
CREATE VIEW stored_events AS
SELECT events.*,
       recordings.id AS recording_id, fingerprint, source, recordings.file, path, site, recorder,
       sample_rate, analyses.time_expansion, doubtful_clock, latitude, longitude, model,
       clips.file AS clip, clips.offset_s AS clip_offset_s,
       verdict, iif(verdict = 'rejected', NULL, coalesce(final_label, events.label)) AS final_label,
       timezone, reviewer, judged_at, note, model = 'person' AS added,
       iif(named_from IS NULL, revision, coalesce(revision || ' ', '') || 'as ' || events.label)
           AS revision,
       final_label IS NOT NULL AS verified, verdict_id, excluded,
       events.analysis_id IS NOT recordings.analysis_id AS earlier
FROM events
JOIN analyses ON analyses.id = events.analysis_id
JOIN recordings ON recordings.id = analyses.recording_id
LEFT JOIN rulings ON rulings.event_id = events.id
LEFT JOIN shared_clips ON shared_clips.event_id = events.id
LEFT JOIN clips ON clips.event_id = coalesce(owner_id, events.id);

-- The events that count at some threshold: those of current analyses, and what a person verified
-- or added that the current analysis misses. Where several earlier analyses hold such a sound, the
-- event with the newest verdict stands for it, and of equals the oldest.
CREATE VIEW candidate_events AS
SELECT * FROM stored_events AS this
WHERE NOT excluded AND NOT repeated AND CASE
    WHEN NOT earlier THEN NOT false_alarm OR verdict IS NOT NULL
    WHEN NOT (verified OR (added AND verdict IS NOT NULL)) THEN FALSE
    ELSE time_expansion = (SELECT time_expansion FROM recordings WHERE id = this.recording_id)
    AND NOT EXISTS (
        SELECT 1 FROM verdict_matches AS match
        CROSS JOIN stored_events AS other ON other.id = match.event_id
        WHERE match.verdict_id = this.verdict_id AND other.analysis_id != this.analysis_id
          AND (NOT other.earlier
               OR (other.judged_at, this.analysis_id) > (this.judged_at, other.analysis_id))
    )
END;

-- The events that count. A verified one does so whatever its score.
CREATE VIEW judged_events AS SELECT * FROM candidate_events WHERE NOT faint OR verified;

-- The events that would count, were they not like those that a person rejected.
CREATE VIEW set_aside_events AS
SELECT * FROM stored_events
WHERE false_alarm AND verdict IS NULL AND NOT (earlier OR faint OR repeated OR excluded);

-- What the current models found, at the thresholds in force.
CREATE VIEW current_events AS
SELECT * FROM stored_events WHERE NOT (earlier OR faint OR repeated OR excluded OR false_alarm);
