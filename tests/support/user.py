"""A results folder as its user sees it: commands, exports, the review page and the two views.

Nothing here knows how results are stored, so tests that keep to it outlast a change of format.
"""

import csv
import io
import json
import shutil
import sqlite3
from contextlib import closing

from click.testing import CliRunner

from edge_classify.app.access import Access
from edge_classify.app.server import create_app
from edge_classify.cli.main import main
from edge_classify.detect import model_file
from tests.support.batch import run
from tests.support.species import RELEASED_MODEL


def write_older_model(folder):
    """Write the network of 0.1.0 with longer frames, so that its events have spans of their own."""
    content = RELEASED_MODEL.read_bytes()
    info = model_file.read_info(content, "older")
    front_end = info.front_end.model_copy(update={"frame_s": 0.0042})
    info = info.model_copy(update={"name": "older", "front_end": front_end})
    path = folder / "older.tflite"
    path.write_bytes(model_file.pack(bytes(model_file.flatbuffer_in(content)), info))
    return path


def classify(card, out, *options, expect=0, **settings):
    """Classify a card. `settings` go into a file that is given as --config."""
    if settings:
        config = out.with_name(f"{out.name}.yaml")
        config.parent.mkdir(parents=True, exist_ok=True)
        config.write_text(json.dumps(settings))
        options = (*options, "--config", config)
    return run(card, "--out", out, "--jobs", 1, *options, expect=expect)


def merge(source, into):
    run("merge", source, "--out", into)
    return into


def copy_of(out, name):
    return shutil.copytree(out, out.with_name(name))


def output(*arguments, any_exit_status=False):
    """Run a command and return its standard output, without its notes."""
    result = CliRunner().invoke(main, [str(each) for each in arguments], catch_exceptions=False)
    assert any_exit_status or result.exit_code == 0, result.output
    return result.stdout


def parse(text, separator=","):
    return list(csv.DictReader(io.StringIO(text, newline=""), delimiter=separator))


def export(out, name="csv", *options):
    text = output("export", "--out", out, "--format", name, *options)
    return parse(text, "\t" if name == "raven" else ",")


def write_table(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.DictWriter(stream, list(dict.fromkeys(key for row in rows for key in row)))
        writer.writeheader()
        writer.writerows(rows)
    return path


def select(out, sql):
    with closing(sqlite3.connect(out / "detections.sqlite")) as db:
        db.row_factory = sqlite3.Row
        return [dict(row) for row in db.execute(sql)]


def view(out, name):
    assert name in ("judged_events", "current_recordings")
    return select(out, f"SELECT * FROM {name}")


class Page:
    """The review page, as one reviewer uses it. An event is a row of `judged_events`."""

    def __init__(self, out, reviewer="Ann"):
        self.out, self.reviewer = out, reviewer
        self.client = create_app(out, Access.for_host("127.0.0.1")).test_client()

    def event(self, file):
        """Find the event with the best score in the recording whose name ends with `file`."""
        found = [row for row in view(self.out, "judged_events") if row["file"].endswith(file)]
        assert found, f"{file} has no event that counts"
        return max(found, key=lambda row: (not row["added"], row["score"]))

    def judge(self, event, verdict, label=""):
        """Give a verdict on an event, or on the best event of a file. Return what `undo` takes."""
        return self._post("/verdicts", events=[self._shown(event)], verdict=verdict, label=label)

    def name(self, event, label):
        return self.judge(event, "relabelled", label)

    def note(self, event, text):
        return self._post("/notes", event=self._shown(event), text=text)

    def add_call(self, beside, label, start_ms=0, end_ms=60, low_khz=112, high_khz=120):
        box = {"start_ms": start_ms, "end_ms": end_ms, "low_khz": low_khz, "high_khz": high_khz}
        return self._post(f"/events/{self._shown(beside)['id']}/missed-calls", label=label, **box)

    def undo(self, verdicts):
        answer = self.client.post("/undo", json={"verdicts": verdicts})
        assert answer.status_code == 200, answer.json

    def queue(self, verdict):
        return self.client.get("/queue", query_string={"verdict": verdict}).json["event_ids"]

    def _shown(self, event):
        event = self.event(event) if isinstance(event, str) else event
        replaces = event["judged_at"]  # As the second press does, if the verdict is a colleague's.
        return {"id": event["id"], "revision": event["revision"], "replaces": replaces}

    def _post(self, route, **body):
        answer = self.client.post(route, json=body | {"reviewer": self.reviewer})
        assert answer.status_code == 200, answer.json
        return answer.json["verdicts"]
