-- Copies the tables of format 2, renamed to old_*, into those of schema.sql. migration.py adds the
-- places, which take more than SQL.

INSERT INTO recordings (
    id, fingerprint, bare_fingerprint, source, recorder, source_name, device, clock_time,
    doubtful_clock, latitude, longitude, sample_rate, time_expansion, given_expansion, channels,
    duration_s, stored_duration_s, triggered, damaged, is_piece, temperature_c, battery_v,
    filter_low_hz, filter_high_hz, boot_id, uptime_s, updated_at
)
SELECT id, fingerprint, bare_fingerprint, source,
       iif(recorder = 'Live' AND source = 'file', '', recorder),  -- AudioMoth Live names none.
       coalesce(json_extract(as_recorded, '$.site'), nullif(recorder, ''), site), device,
       iif(as_recorded IS NULL, start_time, json_extract(as_recorded, '$.time')),
       coalesce(json_extract(as_recorded, '$.doubtful_clock'), doubtful_clock),
       iif(as_recorded IS NULL, iif(has_own_position, latitude, NULL),
           iif(source = 'file', json_extract(as_recorded, '$.position[0]'), NULL)),
       iif(as_recorded IS NULL, iif(has_own_position, longitude, NULL),
           iif(source = 'file', json_extract(as_recorded, '$.position[1]'), NULL)),
       sample_rate, time_expansion, json_extract(options, '$.time_expansion'), channels,
       duration_s, stored_duration_s, triggered, damaged, is_piece, temperature_c, battery_v,
       filter_low_hz, filter_high_hz, boot_id, uptime_s, updated_at
FROM (
    SELECT *, source = 'file' AND (latitude, longitude) IS NOT (
        json_extract(options, '$.latitude'), json_extract(options, '$.longitude')
    ) AS has_own_position
    FROM old_recordings
) LEFT JOIN old_stretches USING (fingerprint);

INSERT INTO files (recording_id, role, file, path, size_bytes, modified_at, problem, reason, found_at)
SELECT id, 'original', file, path, size_bytes, modified_at, nullif(status, 'analysed'), reason,
       updated_at
FROM old_recordings;

INSERT INTO files (recording_id, role, file, path, reason, found_at)
SELECT id, 'earlier path', json_extract(as_recorded, '$.file'), json_extract(as_recorded, '$.path'),
       '', 0
FROM old_recordings WHERE json_extract(as_recorded, '$.path') != path;

-- Format 2 told a duplicate's role only in words. The files that it took for pieces of another
-- computer's AudioMoth Live file are left out, so that the next run analyses them.
INSERT INTO files (recording_id, role, file, path, size_bytes, modified_at, reason, found_at)
SELECT id, role, c.file, c.path, c.size_bytes, c.modified_at, c.reason, updated_at
FROM (
    SELECT *, CASE WHEN reason LIKE 'Expanded or split from %' THEN 'piece'
                   WHEN reason LIKE 'A copy of % without its metadata.%' THEN 'no metadata'
                   ELSE 'copy' END AS role
    FROM old_copies
) AS c JOIN old_recordings USING (fingerprint)
WHERE NOT (role = 'piece' AND recorder = 'Live');

INSERT INTO naming_models (name, species, label_groups, first_used_at)
SELECT name, species, (
    SELECT json_group_array((SELECT label_group FROM old_label_groups WHERE label = value))
    FROM json_each(species)
), first_used_at
FROM old_naming_models;

-- Format 2 credited a named analysis to the learned model. It now belongs to the network. If the
-- network has another analysis of that recording too, the one that does not count keeps its credit.
CREATE TEMP TABLE credited AS
SELECT a.*, updated_at, r.analysis_id IS a.id AS is_current, a.model AS shown_model,
       coalesce(lowest_scores, a.thresholds) AS lowest,
       iif(row_number() OVER (
           PARTITION BY recording_id, coalesce(found_by, model), a.thresholds, a.time_expansion
           ORDER BY r.analysis_id IS a.id DESC, found_by IS NULL DESC, a.id DESC
       ) = 1, coalesce(found_by, model), model || ' (again)') AS network
FROM old_analyses AS a
JOIN old_recordings AS r ON r.id = recording_id
LEFT JOIN old_naming_models ON name = model;

-- Format 1 stored a call once for each channel that heard it. Format 2 hid the repeats, unless a
-- person had named one and rejected the other. All repeats now move to an analysis that never
-- counts, and the verdicts on them give way to the verdict on the event that stays.
CREATE TEMP TABLE repeats (id INTEGER PRIMARY KEY);
INSERT INTO repeats
SELECT id FROM old_events WHERE repeated
UNION SELECT this.id FROM old_rulings AS ours
JOIN old_events AS this ON this.id = ours.event_id
JOIN old_analyses AS a ON a.id = this.analysis_id
WHERE ours.verdict = 'rejected' AND a.lowest_scores IS NULL AND EXISTS (
    SELECT 1 FROM old_events AS other JOIN old_rulings AS theirs ON theirs.event_id = other.id
    WHERE other.analysis_id = this.analysis_id AND theirs.final_label IS NOT NULL
      AND other.offset_s BETWEEN this.offset_s - 60 AND this.offset_s + this.duration_s + 0.02
      AND other.channel != this.channel AND other.detected_as = this.detected_as
      AND other.low_hz <= this.high_hz AND this.low_hz <= other.high_hz
      AND min(other.offset_s + other.duration_s, this.offset_s + this.duration_s)
          - max(other.offset_s, this.offset_s) + 0.02 >= 0.5 * min(other.duration_s, this.duration_s)
);

UPDATE old_verdicts SET undone = 1
WHERE kind != 'note' AND (fingerprint, channel, offset_s, duration_s, label) IN (
    SELECT fingerprint, channel, offset_s, e.duration_s, detected_as
    FROM repeats JOIN old_events AS e USING (id)
    JOIN old_analyses AS a ON a.id = e.analysis_id JOIN old_recordings AS r ON r.id = recording_id
    WHERE NOT repeated OR r.analysis_id = a.id
);

-- The analysis of an analysis's repeats has that analysis's id, negated.
INSERT INTO credited (
    id, recording_id, network, shown_model, thresholds, lowest, time_expansion, frames, checksum,
    analysed_s, is_current, updated_at
)
SELECT -id, recording_id, shown_model || ' (repeats)', NULL, thresholds, lowest, time_expansion,
       0, 0, 0, 0, updated_at
FROM credited WHERE id IN (SELECT analysis_id FROM repeats JOIN old_events USING (id));

INSERT INTO methods (model, thresholds, lowest_scores)
SELECT DISTINCT network, thresholds, lowest FROM credited;

INSERT INTO analyses (
    id, recording_id, method_id, time_expansion, frames, checksum, analysed_s, deaf_s, deafness,
    is_current, naming_model_id, named_at
)
SELECT c.id, recording_id, m.id, time_expansion, frames, checksum, analysed_s, deaf_s, deafness,
       is_current, namer.id, iif(namer.id IS NULL, 0, updated_at)
FROM credited AS c
JOIN methods AS m ON (m.model, m.thresholds, m.lowest_scores) = (network, c.thresholds, lowest)
LEFT JOIN naming_models AS namer ON namer.name = shown_model;

-- Format 2 rewrote `faint` whenever a threshold was changed. It is again what the run found.
INSERT INTO events
SELECT e.id, iif(e.id IN repeats, -analysis_id, analysis_id), channel, offset_s, duration_s,
       stored_offset_s, stored_duration_s, detected_as, score,
       iif(changed_thresholds IS NULL, faint, score < (
           SELECT least_score(value) FROM json_each(thresholds) WHERE key = detected_as
       )),
       low_hz, high_hz, calls, peak_hz, public_event_id(fingerprint, channel, offset_s, detected_as)
FROM old_events AS e CROSS JOIN old_analyses AS a ON a.id = analysis_id
CROSS JOIN (SELECT id AS recording_id, fingerprint FROM recordings) USING (recording_id)
ORDER BY e.id;

DELETE FROM sqlite_sequence WHERE name = 'events';
UPDATE sqlite_sequence SET name = 'events' WHERE name = 'old_events';

INSERT INTO namings (event_id, naming_model_id, species, false_alarm)
SELECT e.id, naming_model_id, iif(named_from IS NULL, NULL, label), false_alarm
FROM old_events AS e JOIN analyses AS a ON a.id = analysis_id
WHERE naming_model_id IS NOT NULL AND (named_from IS NOT NULL OR false_alarm);

INSERT INTO event_features SELECT *, NULL FROM old_event_features;
INSERT INTO clips SELECT event_id, file, offset_s, size_bytes, label, score,
                         superseded OR event_id IN repeats FROM old_clips;
INSERT INTO shared_clips SELECT * FROM old_shared_clips;
INSERT INTO loose_clips SELECT * FROM old_loose_clips;

-- Format 2 took any typed text for a name, "unknown" and "wrong" too.
INSERT INTO verdicts (
    id, fingerprint, time_expansion, channel, offset_s, duration_s, low_hz, high_hz, label, kind,
    name, reviewer, note, judged_at, missed_by, undone
)
SELECT id, fingerprint, time_expansion, channel, offset_s, duration_s, low_hz, high_hz, label,
       meant, iif(meant IN ('named', 'note'), final_label, NULL), reviewer, note, judged_at,
       missed_by, undone
FROM (
    SELECT *, CASE WHEN kind != 'decided' THEN kind
                   WHEN final_label IS NULL THEN 'rejected'
                   ELSE verdict_kind(final_label) END AS meant
    FROM old_verdicts
);

-- What such a text said beyond its doubt becomes the event's note, unless it has one.
INSERT OR IGNORE INTO verdicts (
    fingerprint, time_expansion, channel, offset_s, duration_s, low_hz, high_hz, label, kind,
    name, reviewer, note, judged_at, missed_by, undone
)
SELECT fingerprint, time_expansion, channel, offset_s, duration_s, low_hz, high_hz, label, 'note',
       label, reviewer, final_label, a_microsecond_after(judged_at), missed_by, undone
FROM old_verdicts AS v
WHERE CASE WHEN kind = 'decided' AND final_label IS NOT NULL
           THEN verdict_kind(final_label) = 'unsure' AND says_more_than_a_doubt(final_label) END
  AND id NOT IN (SELECT verdict_id FROM old_rulings WHERE note IS NOT NULL AND verdict_id NOTNULL);

-- A threshold that the command `thresholds` changed becomes the survey's. If later cards were
-- analysed with it, --reset is to take them back to the threshold of the earlier ones.
INSERT INTO thresholds (label, configured, chosen, in_force, decided_at)
SELECT label, iif(EXISTS (
           SELECT 1 FROM (SELECT DISTINCT thresholds FROM credited WHERE is_current),
                         json_each(thresholds)
           WHERE key = label AND value = chosen
       ), at_run, NULL), chosen, least_score(chosen), decided_at
FROM (
    SELECT changed.key AS label, changed.value AS chosen, run.value AS at_run,
           max(updated_at) AS decided_at
    FROM credited, json_each(changed_thresholds) AS changed, json_each(thresholds) AS run
    WHERE is_current AND run.key = changed.key AND run.value != changed.value GROUP BY 1
);

INSERT INTO survey_settings (name, value) SELECT * FROM old_survey_settings;
INSERT INTO station_notes SELECT * FROM old_station_notes;
INSERT INTO outbox (id, key, destination, kind, body, picture, refusals, last_error)
SELECT id, key, destination, kind, body, picture, refusals, last_error FROM old_outbox;
INSERT INTO written_files
SELECT path, kind, size_bytes, modified_ns, checksum, replaced_checksum, NULL
FROM old_written_files WHERE checksum IS NOT NULL;

DROP TABLE credited;
DROP TABLE repeats;
