"""Commands in any order, on two copies of a survey that drift apart and are merged.

For a long run, set EDGE_CLASSIFY_TEST_SEQUENCES to the number of sequences to try. Shrinking takes
minutes, so only a long run does it.
"""

import json
import os
import shutil
from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import timedelta
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, given, note, settings
from hypothesis import strategies as st

from tests.support.batch import DUSK, RATE, clips_on_disk, run, table
from tests.support.species import voice
from tests.support.user import (
    Page,
    classify,
    export,
    merge,
    output,
    view,
    write_older_model,
    write_table,
)
from tests.support.wavs import audiomoth_wav, save

SEQUENCES = int(os.environ.get("EDGE_CLASSIFY_TEST_SEQUENCES", 0))

# Each card's recorder, and the voice in each of its files. A file holds one sound.
CARDS = {
    "north": ("24E1440500000001", ["Low", "mouse"]),
    "south": ("24E1440500000002", ["High", "mouse"]),
    "later": ("24E1440500000001", ["Low"]),
}
USUAL_EFFORT_MIN = 5
NAMES = {"bat": ["Noctule", "Serotine"], "small_mammal": ["Wood mouse", "Snow vole"]}


def step(command, *choices):
    """Choose a command's copy, and then each of its other arguments."""
    return st.tuples(st.just(command), *map(st.sampled_from, [(0, 1), *choices]))


# Hypothesis's own state machine turns most rules off in each run, which so few runs cannot afford.
EITHER, VERDICTS = (False, True), ("first name", "second name", "rejected", "unsure")
STEPS = st.one_of(
    step("classify", list(CARDS), (None, "Wood", "Barn"), EITHER),
    step(
        "deployments",
        range(3),
        ("Wood", "Hedge"),
        ("2024-09-04", "2024-09-09"),
        ("", -28800, 86400),
    ),
    step("exclude", range(3), EITHER),
    step("thresholds", (0.65, 0.999, None)),
    step("least_effort", (0, 0.01, 10)),
    step("daytime", EITHER),
    step("accept", (0, 0.95, None)),
    step("review", range(5), VERDICTS, EITHER),
    step("import_table", range(5), VERDICTS),
    step("learn_and_name", (0, 1)),
    step("name", EITHER),
    step("merge"),
)


def write_cards(root):
    for night, (card, (recorder, voices)) in enumerate(CARDS.items()):
        for number, name in enumerate(voices):
            start = DUSK + timedelta(days=night, minutes=number)
            samples = voice(name, night)[RATE // 4 : 3 * RATE // 2]
            content = audiomoth_wav(samples, start=start, device=recorder)
            save(root / card / f"{card}-{name}.wav", content)


@dataclass(frozen=True)
class Decision:
    """What a person last said of a sound. `number` orders the decisions of both copies."""

    number: int
    verdict: str
    name: str | None = None


@dataclass(frozen=True)
class Acceptance:
    """The score from which these networks' small mammals count unchecked."""

    number: int = field(default=0, compare=False)
    score: float | None = None
    networks: frozenset = frozenset()

    def counts(self, event):
        if event["verdict"] or event["group"] != "small_mammal":
            return not event["verdict"]
        return network_of(event) in self.networks and float(event["score"]) >= self.score


@dataclass
class Copy:
    """A results folder, and what must be in it."""

    out: Path
    files: set = field(default_factory=set)
    decisions: dict = field(default_factory=dict)
    threshold: tuple = (0, None)
    accepted: Acceptance = field(default_factory=Acceptance)
    least_effort_min: float = USUAL_EFFORT_MIN
    daytime: bool = False
    chosen: set = field(default_factory=set)
    """Those of the last two that have ever been changed."""

    def choose(self, need, value):
        if value != getattr(self, need):
            setattr(self, need, value)
            self.chosen.add(need)

    def take(self, other):
        for need, stricter in ("least_effort_min", max), ("daytime", all):
            sides = (self, other), (other, self)
            if asked := [
                getattr(a, need) for a, b in sides if need in a.chosen or a.files - b.files
            ]:
                self.choose(need, stricter(asked))
        self.files |= other.files
        self.threshold = max(self.threshold, other.threshold, key=lambda each: each[0])
        self.accepted = max(self.accepted, other.accepted, key=lambda each: each.number)
        for file, decision in other.decisions.items():
            ours = self.decisions.get(file, decision)
            self.decisions[file] = max(ours, decision, key=lambda each: each.number)


def shown(out):
    """Return all that a user sees, apart from the order of rows."""
    tables = {
        "events": export(out, "csv", "--min-score", 0.01),
        "detections.csv": table(out, "detections"),
        "recordings.csv": table(out, "recordings"),
        "nightly": export(out, "nightly"),
    }
    seen = {name: sorted(rows, key=json.dumps) for name, rows in tables.items()}
    rows = view(out, "current_recordings")
    return seen | {"thresholds": {row["file"]: json.loads(row["thresholds"]) for row in rows}}


def clips_of_events(out):
    """Return the events that have a clip, and check that each clip is on the disk."""
    rows = [row for row in view(out, "judged_events") if row["clip"]]
    assert {row["clip"] for row in rows} <= clips_on_disk(out)
    return {identity(row) for row in rows}


def identity(event):
    return event["file"], event["offset_s"], event["detected_as"], network_of(event)


def network_of(row):
    return "older" if row["model"].startswith("older") else "newer"


def assert_exports_agree(out, accepted):
    events = export(out)
    ids = sorted(row["event_id"] for row in events)
    assert len(set(ids)) == len(ids) == len(view(out, "judged_events"))
    assert table(out, "detections") == events
    assert sorted(row["EVENT_ID"] for row in export(out, "kaleidoscope")) == ids
    in_files = Counter(row["file"] for row in events)
    recordings = [row for row in table(out, "recordings") if row["excluded"] == "0"]
    assert +Counter({row["file"]: int(row["detections"]) for row in recordings}) == in_files

    kept = [row for row in events if row["final_label"]]
    assert {row["Event ID"] for row in export(out, "raven")} == {row["event_id"] for row in kept}
    assert sum(int(row["events"] or 0) for row in export(out, "recordings")) == len(kept)
    placed = [row for row in kept if row["site"]]
    occurrences = export(out, "darwin-core", "--name", "Snow vole=Chionomys nivalis")
    assert {row["occurrenceID"][9:] for row in occurrences} == {row["event_id"] for row in placed}

    expected = Counter((row["site"], row["night"], row["group"]) for row in placed)
    nightly = {
        (row["site"], row["night"], row["label"]): int(row["events"])
        for row in export(out, "nightly")
        if row["label"] in ("bat", "small_mammal", "insect") and row["events"] not in ("0", "NA")
    }
    assert nightly == expected
    ones = {
        (row["site"], night, row["label"])
        for row in export(out, "history")
        for night, mark in row.items()
        if mark == "1" and row["label"] in ("bat", "small_mammal", "insect")
    }
    decided = [
        row
        for row in placed
        if row["verdict"] in ("confirmed", "relabelled") or accepted.counts(row)
    ]
    assert ones == {(row["site"], row["night"], row["group"]) for row in decided}


def assert_zeros_need(out, minutes, daytime):
    when = "by day or night" if daytime else "in the dark"
    assert f"A zero needs {minutes:g} min of listening {when}" in output("thresholds", "--out", out)
    for row in export(out, "nightly"):
        if row["outcome"] in ("not detected", "too little effort"):
            listened_s = float(row["listened_s"])
            is_enough = listened_s > 0 and listened_s >= 60 * minutes
            assert (row["outcome"] == "not detected") == is_enough
            assert listened_s == float(row["searched_s"]) or not daytime


class Survey:
    """Two copies of one survey. Each step changes one of them, and then checks it."""

    def __init__(self, cards, first, folder):
        self.cards, self.folder, self.number, self.model = cards, folder, 0, None
        self.copies = [
            Copy(shutil.copytree(first, folder / name), self.files_on("north")) for name in "ab"
        ]
        self.older = write_older_model(folder)
        self.clipped = [clips_of_events(first) for _ in self.copies]

    def files_on(self, card):
        return {path.name for path in (self.cards / card).iterdir()}

    def pick_card(self, side, number):
        """Choose one of the cards that this copy has classified."""
        cards = [card for card in CARDS if self.files_on(card) <= self.copies[side].files]
        return cards[number % len(cards)]

    def next_number(self):
        self.number += 1
        return self.number

    def twice(self, side, command):
        """Give a command, check the results, and check that giving it again changes nothing."""
        out = self.copies[side].out
        files = clips_on_disk(out)
        command(out)
        assert files <= clips_on_disk(out), "a clip was deleted"
        self.check(side)
        before = shown(out), clips_on_disk(out)
        command(out)
        assert (shown(out), clips_on_disk(out)) == before, "a repeated command changed the results"

    def check(self, side):
        copy = self.copies[side]
        assert {row["file"] for row in table(copy.out, "recordings")} == copy.files
        self.check_decisions(copy)
        clipped = clips_of_events(copy.out)
        counted = {identity(row) for row in view(copy.out, "judged_events")}
        assert counted & self.clipped[side] <= clipped, "an event has lost its clip"
        self.clipped[side] |= clipped
        if threshold := copy.threshold[1]:
            for row in view(copy.out, "current_recordings"):
                assert json.loads(row["thresholds"])["small_mammal"] == threshold
        assert_exports_agree(copy.out, copy.accepted)
        assert_zeros_need(copy.out, copy.least_effort_min, copy.daytime)

    def check_decisions(self, copy):
        """Each sound bears the newest verdict that this copy has been told of, and no other."""
        events = export(copy.out, "csv", "--min-score", 0.01)
        for recording in view(copy.out, "current_recordings"):
            decision = copy.decisions.get(recording["file"])
            judged = [row for row in events if row["file"] == recording["file"] and row["verdict"]]
            if decision is None:
                assert not judged
                continue
            assert judged, f"the verdict on {recording['file']} is lost"
            for row in judged:
                assert row["reviewer"] == f"Reviewer {decision.number}"
                if decision.name:
                    assert row["final_label"] == decision.name
                else:
                    assert row["verdict"] == decision.verdict

    def pick(self, side, number):
        """Choose an event of the group that its file's voice belongs to, if any counts."""
        events = [
            row
            for row in view(self.copies[side].out, "judged_events")
            if row["detected_as"] == ("small_mammal" if "mouse" in row["file"] else "bat")
        ]
        events.sort(key=lambda row: (row["file"], row["offset_s"]))
        return events[number % len(events)] if events else None

    def decide(self, side, event, verdict):
        decision = Decision(self.next_number(), verdict)
        if verdict.endswith("name"):
            name = NAMES[event["detected_as"]][verdict == "second name"]
            decision = replace(decision, verdict="relabelled", name=name)
        self.copies[side].decisions[event["file"]] = decision
        return decision, f"Reviewer {decision.number}"

    def classify(self, side, card, site, older):
        options = ["--site", site] * bool(site) + ["--model", self.older] * older
        self.copies[side].files |= self.files_on(card)
        self.twice(side, lambda out: classify(self.cards / card, out, *options))

    def deployments(self, side, number, site, last_night, offset_s):
        recorder = CARDS[self.pick_card(side, number)][0]
        row = {"site": site, "recorder": recorder, "start": "2024-09-01", "end": last_night}
        row |= {"timezone": "Europe/London", "clock_offset_s": offset_s}
        sheet = write_table(self.folder / "sheet.csv", [row])
        self.twice(side, lambda out: run("deployments", sheet, "--out", out))

    def exclude(self, side, number, restore):
        card = self.pick_card(side, number)
        options = [self.cards / card] + ["--restore"] * restore
        self.twice(side, lambda out: run("exclude", *options, "--out", out))
        counted = {row["file"] for row in view(self.copies[side].out, "current_recordings")}
        assert self.files_on(card) & counted == (self.files_on(card) if restore else set())

    def thresholds(self, side, score):
        copy = self.copies[side]
        if score != copy.threshold[1]:  # To state what already holds is no new decision.
            copy.threshold = self.next_number(), score
        if not score:
            copy.choose("least_effort_min", USUAL_EFFORT_MIN)
            copy.choose("daytime", False)
            self.note_acceptance(copy, None)
        self.change(side, f"small_mammal={score}" if score else "--reset")

    def least_effort(self, side, minutes):
        self.copies[side].choose("least_effort_min", minutes)
        self.change(side, f"--min-effort={minutes}")

    def daytime(self, side, daytime):
        self.copies[side].choose("daytime", daytime)
        self.change(side, "--daytime" if daytime else "--no-daytime")

    def accept(self, side, score):
        copy = self.copies[side]
        if not view(copy.out, "current_recordings"):  # No model in use gives the label.
            return
        self.note_acceptance(copy, score)
        self.change(side, f"--accept=small_mammal={'never' if score is None else score}")

    def note_acceptance(self, copy, score):
        networks = [] if score is None else map(network_of, table(copy.out, "recordings"))
        if (new := Acceptance(self.next_number(), score, frozenset(networks))) != copy.accepted:
            copy.accepted = new

    def change(self, side, option):
        self.twice(side, lambda out: run("thresholds", option, "--out", out))

    def review(self, side, number, verdict, undone):
        if not (event := self.pick(side, number)):
            return
        copy = self.copies[side]
        earlier = dict(copy.decisions)
        decision, reviewer = self.decide(side, event, verdict)
        page = Page(copy.out, reviewer)
        given = page.judge(event, decision.verdict, decision.name or "")
        if undone:
            page.undo(given)
            copy.decisions = earlier
        # The server brings the tables up to date as it stops, and so does an import.
        unedited = write_table(self.folder / "unedited.csv", export(copy.out))
        run("import", unedited, "--out", copy.out)
        self.check(side)

    def import_table(self, side, number, verdict):
        if not (event := self.pick(side, number)):
            return
        [row] = [
            row
            for row in export(self.copies[side].out)
            if (row["file"], float(row["offset_s"]), row["label"])
            == (event["file"], event["offset_s"], event["label"])
        ]
        earlier = dict(self.copies[side].decisions)
        decision, reviewer = self.decide(side, event, verdict)
        edit = {"final_label": decision.name} if decision.name else {"verdict": decision.verdict}
        if row | edit == row:  # The table would hold no edit.
            self.copies[side].decisions = earlier
            return
        edited = write_table(self.folder / "edited.csv", [row | edit | {"reviewer": reviewer}])
        self.twice(side, lambda out: run("import", edited, "--out", out))

    def learn_and_name(self, side, named_side):
        """Name a sound first if none is named, as `learn` needs an example."""
        out = self.copies[side].out
        if not self.pick(side, 0):
            return
        if not any(row["verified"] for row in view(out, "judged_events")):
            self.review(side, 0, "first name", undone=False)
        self.model, before = self.folder / f"model{self.next_number()}.tflite", shown(out)
        run("learn", out, "--to", self.model)
        assert shown(out) == before, "learning changed the results"
        self.name(named_side, reset=False)

    def name(self, side, reset):
        option = "--reset" if reset or not self.model else self.model
        self.twice(side, lambda out: run("name", option, "--out", out))

    def merge(self, side):
        ours, theirs = self.copies[side], self.copies[1 - side]
        other_way = shutil.copytree(theirs.out, self.folder / f"merge{self.next_number()}")
        merge(ours.out, other_way)
        source = shown(theirs.out)
        ours.take(theirs)
        self.clipped[side] |= self.clipped[1 - side]
        self.twice(side, lambda out: merge(theirs.out, out))
        assert shown(theirs.out) == source, "a merge changed its source"
        assert shown(ours.out) == shown(other_way), "the direction of a merge mattered"


@pytest.fixture(scope="module")
def beginning(tmp_path_factory):
    """The folder of cards, and the results of the first card."""
    write_cards(cards := tmp_path_factory.mktemp("cards"))
    classify(cards / "north", first := tmp_path_factory.mktemp("first") / "out")
    return cards, first


@settings(
    max_examples=SEQUENCES or 12,
    derandomize=True,
    phases=[Phase.generate, Phase.shrink] if SEQUENCES else [Phase.generate],
    report_multiple_bugs=False,
    suppress_health_check=list(HealthCheck),
)
@given(steps=st.lists(STEPS, min_size=12, max_size=40 if SEQUENCES else 14))
def test_commands_in_any_order_lose_nothing_and_agree(beginning, tmp_path_factory, steps):
    survey = Survey(*beginning, tmp_path_factory.mktemp("copies"))
    for number, (command, *arguments) in enumerate([*steps, ("merge", 0)], 1):
        note(f"Step {number}: {command} {arguments}")
        getattr(survey, command)(*arguments)
    shutil.rmtree(survey.folder)
