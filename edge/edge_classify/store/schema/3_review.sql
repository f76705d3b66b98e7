-- What people made of the sounds. A verdict names a span of a recording and never an event, so it
-- outlasts the analysis that it was given on. Rows are only added or marked undone: merging two
-- stores is then a union, and undoing a verdict uncovers the one before it.
CREATE TABLE verdicts (
    id             INTEGER PRIMARY KEY,
    fingerprint    TEXT NOT NULL,
    time_expansion INTEGER NOT NULL,  -- Another factor puts other sounds at the same true time.
    channel        INTEGER NOT NULL,
    offset_s       REAL NOT NULL,
    duration_s     REAL NOT NULL,
    low_hz         REAL NOT NULL,
    high_hz        REAL NOT NULL,
    label          TEXT NOT NULL,     -- What the model called it.
    final_label    TEXT,              -- What the person called it. NULL: rejected.
    judged_at      TEXT NOT NULL,     -- In UTC.
    undone         INTEGER NOT NULL DEFAULT 0,
    UNIQUE (fingerprint, judged_at, channel, offset_s, label)
);

-- A verdict speaks for an event that bears either of its labels and lies mostly within its span.
-- One that names an animal also speaks for a longer event that holds most of its span.
CREATE VIEW verdict_matches AS
SELECT e.id AS event_id, v.id AS verdict_id, v.final_label, judged_at, undone,
       CASE WHEN v.final_label IS NULL THEN 'rejected'
            WHEN v.final_label = e.label THEN 'confirmed'
            ELSE 'relabelled' END AS verdict,
       (e.label, e.offset_s, e.duration_s) = (v.label, v.offset_s, v.duration_s) AS exact
FROM verdicts AS v
JOIN recordings AS r ON r.fingerprint = v.fingerprint
JOIN analyses AS a ON a.recording_id = r.id AND a.time_expansion = v.time_expansion
JOIN events AS e ON e.analysis_id = a.id AND e.channel = v.channel
WHERE e.label IN (v.label, v.final_label)
  AND e.low_hz <= v.high_hz AND v.low_hz <= e.high_hz
  AND min(e.offset_s + e.duration_s, v.offset_s + v.duration_s) - max(e.offset_s, v.offset_s)
      >= 0.5 * iif(v.final_label IS NULL, e.duration_s, min(e.duration_s, v.duration_s));

-- The verdict in force for each event that has one: the newest given on that very event, or else
-- the newest that speaks for it. The triggers below keep it so.
CREATE TABLE rulings (
    event_id    INTEGER PRIMARY KEY REFERENCES events ON DELETE CASCADE,
    verdict_id  INTEGER NOT NULL,
    verdict     TEXT NOT NULL,
    final_label TEXT
);

-- Inserting an event's id here works out its ruling afresh.
CREATE VIEW events_to_rule (event_id) AS SELECT NULL WHERE FALSE;

CREATE TRIGGER rule_on_event INSTEAD OF INSERT ON events_to_rule BEGIN
    DELETE FROM rulings WHERE event_id = new.event_id;
    INSERT INTO rulings
    SELECT event_id, verdict_id, verdict, final_label FROM verdict_matches
    WHERE event_id = new.event_id AND NOT undone ORDER BY exact DESC, judged_at DESC LIMIT 1;
END;

CREATE TRIGGER event_added AFTER INSERT ON events WHEN EXISTS (SELECT 1 FROM verdicts) BEGIN
    INSERT INTO events_to_rule VALUES (new.id);
END;

CREATE TRIGGER verdict_added AFTER INSERT ON verdicts BEGIN
    INSERT INTO events_to_rule SELECT event_id FROM verdict_matches WHERE verdict_id = new.id;
END;

CREATE TRIGGER verdict_undone AFTER UPDATE OF undone ON verdicts BEGIN
    INSERT INTO events_to_rule SELECT event_id FROM verdict_matches WHERE verdict_id = new.id;
END;

-- `final_label` is the name under which an event counts. A rejected event has none.
CREATE VIEW judged_events AS
SELECT current_events.*, verdict, iif(verdict IS NULL, label, final_label) AS final_label,
       (SELECT timezone FROM recordings WHERE recordings.id = recording_id) AS timezone
FROM current_events LEFT JOIN rulings ON rulings.event_id = current_events.id;
