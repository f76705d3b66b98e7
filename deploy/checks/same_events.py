"""same_events.py A.csv B.csv: fails unless two detections.csv files hold the same events."""

import csv
import sys
from pathlib import Path

# Processors round floating point differently, which can move an int8 score by a step or two.
SCORE_TOLERANCE = 0.02
EXACT = ["file", "channel", "label", "start_time", "duration_s", "low_hz", "high_hz", "model"]


def read(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return {
            tuple(row[key] for key in EXACT): float(row["score"]) for row in csv.DictReader(file)
        }


first, second = map(read, sys.argv[1:])
if not first or first.keys() != second.keys():
    sys.exit(
        f"FAILED: of {len(first)} events, these differ: {sorted(first.keys() ^ second.keys())}"
    )
difference = max(abs(score - second[event]) for event, score in first.items())
print(f"The same {len(first)} events, with scores at most {difference:.3f} apart.")
sys.exit(difference > SCORE_TOLERANCE)
