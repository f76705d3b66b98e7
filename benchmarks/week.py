"""A replayed week with a fault every hour: is all time accounted for, does every alert arrive?

The station's own detector, threads, store and links run at full speed on a simulated clock. The
sound is synthetic hiss, with a bat every five minutes. The disk is a small tmpfs that is really
filled, and messages go to mosquitto, a webhook and a mail server in another process. Microphone
faults and crashes are simulated. Needs Linux, mosquitto and the `dev` extra. Exit status is 1 if
anything is amiss. SIGTERM ends the replay with the present hour, and judges the hours so far.
"""

import argparse
import json
import logging
import multiprocessing
import os
import random
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
import warnings
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from edge_classify.audio.microphone import SoundSystemHungError
from edge_classify.errors import UserError
from edge_classify.station.station_clock import give_time
from tests.support.replay import AUDIOMOTH, RATE, Replay, below_24_khz, night_sound
from tests.support.servers import Broker, MailServer, Webhook

START = "2026-06-01T12:00:00+00:00"
START_S = datetime.fromisoformat(START).timestamp()
PASS_EVERY_S = 300
FAULT_AT_S = 600
WRONG_BY_S = 3 * 86_400
DEAF_AFTER_S = 300
RULES = [
    {"label": "bat", "cooldown_minutes": 0},
    {"label": "bat", "events": 3, "within_minutes": 12, "cooldown_minutes": 58},
]
MEMORY_TOLERANCE_MB = 5
TIME_TOLERANCE_S = 1  # For each day.

# Each fault of the microphone, and the state in which it leaves the station.
STATES = {
    "unplugged": "unplugged",
    "unusable": "unusable",
    "stalled": "stalled",
    "sound system hung": "stalled",
    "flat": "flat",
    "one bit of noise": "flat",
    "resampled": "resampled",
    "clipping": "clipping",
}
STOPS = ["restart", "crash in mid-call", "power cut, time server", "power cut, time given"]
OTHERS = ["overrun", "silent loss", "disk full", "database locked", "links down", "links refuse"]
KINDS = [*STATES, *STOPS, *OTHERS]


@dataclass(frozen=True)
class Fault:
    kind: str
    start_s: float
    end_s: float


def draw_faults(hours, seed, everything):
    """Every kind in turn, in random order. Only a crash begins or ends near a bat."""
    rng, kinds, faults = random.Random(seed), [], []
    for hour in range(hours):
        kinds = kinds or rng.sample(everything, len(everything))
        kind, base_s = kinds.pop(), 3600 * hour + FAULT_AT_S
        start_s = base_s + (3.7 if kind == "crash in mid-call" else rng.randint(30, 100))
        passes = rng.randint(2 if kind == "disk full" else 0, 4)
        faults.append(Fault(kind, start_s, base_s + PASS_EVERY_S * passes + rng.randint(150, 220)))
    return faults


def serve(pipe, folder):
    """The three destinations. Obeys "down", "refuse" and "up"; "end" returns what arrived."""
    logging.disable()
    warnings.simplefilter("ignore")
    with Webhook() as webhook, Broker(folder) as broker, MailServer() as mail:
        pipe.send(
            {"webhook": {"url": webhook.url}, "mqtt": broker.settings(), "notify": [mail.address]}
        )
        published = []
        for order in iter(pipe.recv, "end"):
            status = {"up": 200, "down": 429, "refuse": 500}[order]
            webhook.answer = lambda body, status=status: status
            mail.reply = {"up": "250 OK", "down": "421 Closing", "refuse": "554 No"}[order]
            if broker.process.poll() is not None:
                broker.start()
            published += [body for _, body in broker.collect()]
            if order == "down":
                broker.stop()
            pipe.send(None)
        published += [body for _, body in broker.collect()]
        mails = [
            (each.get_body().get_content(), any(each.iter_attachments())) for each in mail.accepted
        ]
        pipe.send(({"webhook": webhook.accepted, "mqtt": published}, mails))


class Week:
    def __init__(self, disk, faults, hours, servers):
        self.disk, self.faults, self.hours, self.servers = disk, faults, hours, servers
        self.hiss, self.bat = night_sound(10), night_sound(10, 2)
        self.sounds = {
            "flat": np.zeros(RATE, np.int16),
            "one bit of noise": np.random.default_rng(0).integers(-1, 2, RATE, np.int16),
            "resampled": below_24_khz(self.hiss[:RATE]),
            "clipping": np.sign(self.hiss[:RATE]) * np.int16(32767),
        }
        alerts = {"rules": RULES, "deaf_after_minutes": DEAF_AFTER_S / 60, **servers.recv()}
        self.replay = Replay(disk / "out", self.hiss, START, alerts=alerts, clips={"max_gb": 0.1})
        self.passes_s = [
            at_s
            for at_s in range(0, 3600 * hours, PASS_EVERY_S)
            if not any(
                fault.start_s < at_s < fault.end_s and fault.kind in [*STATES, *STOPS]
                for fault in faults
            )
        ]
        self.readings, self.harmless = [], []
        self.is_cut_short = False

    def run(self):
        replay = self.replay
        for at_s in self.passes_s:
            replay.at(at_s, self._play_the_bat).at(at_s + 10, sound=self.hiss)
        for fault in self.faults:
            self._plan(fault)
        for hour in range(1, self.hours + 1):
            replay.at(3600 * hour - 30, self._end_of_hour)
        for fault in self.faults:
            if fault.kind in STOPS:
                replay.run(fault.start_s - replay.elapsed_s, crashes=fault.kind != "restart")
                if len(self.readings) >= self.hours:
                    return
                self._stay_off(fault)
        replay.run(3600 * self.hours - replay.elapsed_s)

    def _play_the_bat(self):
        """From its beginning, wherever a stall has left the loop of sound."""
        self.replay.sound = self.bat
        if self.replay.capture:
            self.replay.capture.position = 0

    def _plan(self, fault):
        replay, kind = self.replay, fault.kind

        def during(begin, end):
            replay.at(fault.start_s, begin).at(fault.end_s, end)

        def change(**values):
            usual = {"inputs": [AUDIOMOTH], "open_error": None, "is_stalled": False}
            replay.at(fault.start_s, **values).at(fault.end_s, sound=self.hiss, **usual)

        if kind in self.sounds:
            change(sound=self.sounds[kind])
        elif kind == "unplugged":
            change(inputs=[])
        elif kind == "unusable":
            change(inputs=[], open_error=lambda: UserError("It does not open."))
        elif kind == "stalled":
            change(is_stalled=True)
        elif kind == "sound system hung":
            change(is_stalled=True, open_error=SoundSystemHungError)
        elif kind in ("overrun", "silent loss"):
            for at_s in (0, 10, 20):
                replay.at(fault.start_s + at_s, lambda: replay.lose(2, flagged=kind == "overrun"))
        elif kind == "disk full":
            during(self._fill_the_disk, lambda: self._free_the_disk(fault))
        elif kind == "database locked":
            during(self._lock, self._unlock)
        elif kind.startswith("links"):
            during(lambda: self._tell_servers(kind.split()[1]), lambda: self._tell_servers("up"))

    def _stay_off(self, fault):
        replay, off_s = self.replay, fault.end_s - self.replay.elapsed_s
        if not fault.kind.startswith("power cut"):
            replay.now_s += off_s
            return
        replay.reboot(f"{fault.start_s}", off_s)
        replay.set_clock(-WRONG_BY_S, trusted=False)

        def give():
            give_time(replay.settings.out, START_S + replay.elapsed_s, replay)

        is_given = fault.kind.endswith("given")
        replay.at(fault.end_s + 600, give if is_given else lambda: replay.set_clock(WRONG_BY_S))
        if is_given:  # A time server turns up later, and agrees.
            replay.at(fault.end_s + 900, lambda: replay.set_clock(WRONG_BY_S))

    def _fill_the_disk(self):
        with suppress(OSError), (self.disk / "filler").open("wb", buffering=0) as filler:
            while filler.write(bytes(100_000)):
                pass

    def _free_the_disk(self, fault):
        """While SQLite's log has room of its own, a full disk stops no write, and is no fault."""
        [last] = self.replay.rows("SELECT max(start_time) AS time FROM judged_events")
        if last["time"] and _seconds(last["time"]) > fault.end_s - PASS_EVERY_S:
            self.harmless.append(fault)
        (self.disk / "filler").unlink()

    def _lock(self):
        self.replay.waits_for_storage = False
        self._other = sqlite3.connect(self.replay.settings.out / "detections.sqlite", timeout=60)
        self._other.execute("BEGIN IMMEDIATE")

    def _unlock(self):
        self._other.close()
        self.replay.waits_for_storage = True

    def _tell_servers(self, order):
        self.servers.send(order)
        self.servers.recv()

    def _end_of_hour(self):
        self._tell_servers("up")
        status = Path("/proc/self/status").read_text().partition("RssAnon:")[2]
        sounds = sum(each.nbytes for each in [self.hiss, self.bat, *self.sounds.values()])
        memory_mb = (int(status.split()[0]) * 1024 - sounds) / 1e6
        self.readings.append((memory_mb, len(list(Path("/proc/self/fd").iterdir()))))
        hour = len(self.readings)
        print(f"hour {hour}: {memory_mb:.1f} MB, {self.faults[hour - 1].kind}", file=sys.stderr)
        if self.is_cut_short:
            self.hours, self.faults = hour, self.faults[:hour]
            self.passes_s = [at_s for at_s in self.passes_s if at_s < 3600 * hour]
            self.replay.at(3600 * hour, self.replay.listener.stop)


def _seconds(time_text, clock_trusted=True):
    wrong_by_s = 0 if clock_trusted else WRONG_BY_S
    return datetime.fromisoformat(time_text).timestamp() - START_S + wrong_by_s


def _called_for(rule, events_s, power_cuts_s):
    """The times at which a rule should fire, worked out afresh from the stored events."""
    fired, counted, cool_s = [], [], 0
    for before_s, at_s in pairwise([0, *events_s]):
        if any(before_s < cut_s < at_s for cut_s in power_cuts_s):
            counted, cool_s = [], 0  # With no date, the station cannot know how long it was off.
        counted = [s for s in counted if at_s - s <= 60 * rule.get("within_minutes", 10)] + [at_s]
        if len(counted) >= rule.get("events", 1) and at_s >= cool_s:
            fired.append(at_s)
            counted, cool_s = [], at_s + 60 * rule["cooldown_minutes"]
    return fired


def judge_time(week):
    rows = week.replay.rows
    [effort] = rows(
        "SELECT total(analysed_s) AS s FROM current_recordings WHERE NOT doubtful_clock"
    )
    gaps = rows("SELECT cause, total(duration_s) AS s FROM gaps WHERE clock_trusted GROUP BY 1")
    total_s = effort["s"] + sum(gap["s"] for gap in gaps)
    by_cause = ", ".join(f"{gap['s']:,.1f} {gap['cause']}" for gap in gaps)
    yield (
        abs(total_s - 3600 * week.hours) <= TIME_TOLERANCE_S * max(1, week.hours / 24),
        f"effort {effort['s']:,.1f} s + gaps ({by_cause}) "
        f"= {total_s:,.1f} of {3600 * week.hours:,}",
    )


def judge_messages(week, by_link, mails):
    events = week.replay.rows(
        "SELECT start_time FROM judged_events WHERE label = 'bat'"
        " AND analysis_id IN (SELECT id FROM analyses WHERE analysed_s) ORDER BY start_time"
    )
    events_s = [_seconds(event["start_time"]) for event in events]
    heard = {at_s - at_s % PASS_EVERY_S for at_s in events_s} & set(week.passes_s)
    lost = [(s, week.faults[s // 3600]) for s in week.passes_s if s not in heard]
    yield (
        not lost,
        f"{len(heard)} of {len(week.passes_s)} audible passes stored, in {len(events_s)} events"
        + "".join(f"\n\tnot that at {at_s} s, near {fault}" for at_s, fault in lost),
    )
    cuts_s = [fault.start_s for fault in week.faults if fault.kind.startswith("power cut")]
    expected = sorted(
        (rule.get("events", 1), s) for rule in RULES for s in _called_for(rule, events_s, cuts_s)
    )
    faults = [
        (STATES.get(fault.kind, "unstored"), fault)
        for fault in week.faults
        if fault.kind in [*STATES, "disk full", "database locked"]
        and fault.end_s - fault.start_s > DEAF_AFTER_S + 20
        and fault not in week.harmless
    ]
    for link, bodies in by_link.items():
        unique = {body["id"]: body for body in bodies}.values()
        alerts = sorted(
            (body["events"], _seconds(body["last_event"], body["clock_trusted"]))
            for body in unique
            if body["kind"] == "alert"
        )
        matches = sum(
            (got[0] == due[0] and abs(got[1] - due[1]) < 2)
            for got, due in zip(alerts, expected, strict=False)
        )
        yield (
            matches == len(expected) == len(alerts),
            f"{link}: {matches} of {len(expected)} alerts that were called for, "
            f"{len(alerts) - matches} others, {len(bodies) - len(unique)} messages twice",
        )
        told = [
            (body["state"], _seconds(body["time"], body["clock_trusted"]))
            for body in unique
            if body["kind"] == "fault"
        ]
        untold = [
            fault
            for state, fault in faults
            if not any(state == said and fault.start_s <= s <= fault.end_s for said, s in told)
        ]
        yield (
            not untold,
            f"{link}: {len(faults) - len(untold)} of {len(faults)} long faults reported"
            + "".join(f"\n\tnot {fault}" for fault in untold),
        )
    mailed = {text for text, has_picture in mails if has_picture and "not yet checked" in text}
    plain = {text for text, _ in mails if "not yet checked" in text} - mailed
    yield (
        len(mailed | plain) == len(expected),
        f"mail: {len(mailed | plain)} of {len(expected)} alerts, {len(mailed)} with a spectrogram",
    )


def judge_memory(week):
    memory_mb, files = zip(*week.readings, strict=True)
    daily = " ".join(f"{mb:.1f}" for mb in memory_mb[23::24])
    yield (
        max(memory_mb) - memory_mb[0] <= MEMORY_TOLERANCE_MB and max(files) <= files[0] + 3,
        f"anonymous MB, less the test sounds: {memory_mb[0]:.1f} after an hour, then "
        f"{min(memory_mb):.1f} to {max(memory_mb):.1f} (daily: {daily}); "
        f"{min(files)} to {max(files)} open files",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, default=168)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS, metavar="KIND")
    parser.add_argument("--unshared", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.unshared:  # So that the tmpfs needs no privileges, and goes with this process.
        os.execvp("unshare", ["unshare", "-rm", sys.executable, *sys.argv, "--unshared"])
    logging.disable()
    faults = draw_faults(options.hours, options.seed, options.kinds)
    with tempfile.TemporaryDirectory() as name:
        (disk := Path(name) / "disk").mkdir()
        servers, theirs = multiprocessing.Pipe()
        spawn = multiprocessing.get_context("spawn")
        spawn.Process(target=serve, args=[theirs, Path(name)], daemon=True).start()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=400m", "results", disk], check=True)
        try:
            week = Week(disk, faults, options.hours, servers)
            signal.signal(signal.SIGTERM, lambda *_: setattr(week, "is_cut_short", True))
            week.run()
            servers.send("end")
            findings = [*judge_time(week), *judge_messages(week, *servers.recv())]
        finally:
            subprocess.run(["umount", "--lazy", disk], check=True)
    findings += judge_memory(week)
    print(f"{week.hours} h at {RATE // 1000} kHz, in {time.process_time():.0f} s of processor time")
    print("Faults:", json.dumps(Counter(fault.kind for fault in week.faults)))
    print(f"Full disks on which every event was still stored at once: {len(week.harmless)}")
    for is_met, finding in findings:
        print(f"{'ok' if is_met else 'FAILED':<8}{finding}")
    sys.exit(not all(is_met for is_met, _ in findings))


if __name__ == "__main__":
    main()
