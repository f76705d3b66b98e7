"""Make format_1.tar.xz and format_2.tar.xz with the released code, from synthetic audio.

    PYTHONPATH=NEWER/edge:NEWER:. python tests/store/released/freeze.py OLDER

OLDER is a checkout of 0.1.0 (8de5632), and NEWER one of 0.2.0 (f9d98a2). Each archive holds a
results folder without its clips, and what 0.2.0 shows of it. The archives are the record of what
users have stored: never make them again to get a test to pass.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from datetime import datetime, timedelta
from pathlib import Path
from unittest.mock import patch

import numpy as np
import soundfile

from edge_classify.detect import model_file
from tests.store.released.frozen import (
    CLOCK_RECORDER,
    COMMANDS,
    HEDGE_RECORDER,
    HERE,
    ROOT,
    copied,
    put_stereo_call,
    read_everything,
    read_station,
    sheet_rows,
    write_stand_ins,
)
from tests.support.batch import DUSK, RATE, run
from tests.support.replay import AUDIOMOTH, Replay, night_sound
from tests.support.servers import Webhook
from tests.support.species import RELEASED_MODEL, put_voice, put_voices, voice
from tests.support.user import Page, classify, export, merge, select, view, write_table
from tests.support.wavs import FIRST_SEGMENT_FRAMES, audiomoth_wav, guano, hiss, marker, save, wav

CARDS, OUT = ROOT / "cards", ROOT / "results"
OLD_NETWORK = ("--model", RELEASED_MODEL)


def put(folder, samples, days=0, minutes=0, number=1, **said):
    start = DUSK + timedelta(days=days, minutes=minutes)
    content = audiomoth_wav(samples, start=start, device=f"24E14405{number:08}", **said)
    return save(folder / f"{start:%Y%m%d_%H%M%S}.WAV", content)


def put_guano(path, samples, rate=RATE, **fields):
    fields = {key.replace("_", " "): value for key, value in fields.items()}
    return save(path, wav(samples, rate, after=guano(fields)))


def write_contrary_model():
    """Write the old network with two labels swapped, so that no other model has its events."""
    content = RELEASED_MODEL.read_bytes()
    info, swap = model_file.read_info(content, "old"), {"bat": "insect", "insect": "bat"}
    labels = tuple(swap.get(label, label) for label in info.labels)
    info = info.model_copy(update={"name": "contrary", "labels": labels})
    packed = model_file.pack(bytes(model_file.flatbuffer_in(content)), info)
    return save(ROOT / "contrary.tflite", packed)


def write_oak_card():
    """Write one recorder's card, with every kind of file that a batch tells apart."""
    card = put_voices(CARDS / "oak", ["Low", "High", "Steep", "mouse"], range(6))

    def at(days, minutes=-60):
        return {"start": DUSK + timedelta(days=days, minutes=minutes)}

    stereo = np.stack([voice("Low", 8), voice("mouse", 8)], axis=1)
    save(card / "stereo.wav", audiomoth_wav(stereo, **at(1)))
    # The least effort will be 63 s, so only the first of these nights is a zero.
    save(card / "quiet.wav", audiomoth_wav(hiss(64 * 96_000, 1), 96_000, **at(7)))
    save(card / "brief.wav", audiomoth_wav(hiss(61 * 96_000, 2), 96_000, **at(8)))
    save(card / "flat.wav", audiomoth_wav(np.zeros(4 * RATE, np.int16) + 3, **at(9)))
    save(card / "slow.wav", audiomoth_wav(hiss(48_000, 3), 48_000, **at(10)))
    save(card / "unreadable.wav", "This is not audio.")
    save(card / "damaged.wav", audiomoth_wav(voice("High", 9), **at(2))[:-100_001])
    shutil.copy(card / "Low0.wav", card / "Low0 copy.wav")
    save(card / "short/High0.wav", (card / "High0.wav").read_bytes()[:600_488])

    start, opening = DUSK + timedelta(days=3, minutes=-90), hiss(FIRST_SEGMENT_FRAMES)
    name = f"{start:%Y%m%d_%H%M%S}T.WAV"
    stored = np.concatenate([opening, marker(2048), voice("High", 10)])
    save(card / name, audiomoth_wav(stored, start=start, triggered=True))
    expanded = np.concatenate([opening, np.zeros(2048 * 256, np.int16), voice("High", 10)])
    piece = audiomoth_wav(
        expanded[2 * RATE :][: 2 * RATE], comment=f"Split from {name} as file 2 of 3."
    )
    save(card / f"split/{start + timedelta(seconds=2):%Y%m%d_%H%M%S}.WAV", piece)
    return card


def classify_under_two_networks():
    card, ann, bob = write_oak_card(), Page(OUT, "Ann"), Page(OUT, "Bob")
    place = ("--site", "Oak wood", "--timezone", "Europe/London")
    position = {"latitude": 51.4545, "longitude": -2.5879}
    classify(card, OUT, *place, "--model", write_contrary_model(), expect=3, **position)
    ann.name("High5.wav", "Dark bush-cricket")  # The later networks miss it.
    classify(card, OUT, *place, *OLD_NETWORK, expect=3, **position)
    ann.name("Low1.wav", "Noctule")
    ann.judge("mouse0.wav", "confirmed")
    ann.judge("mouse1.wav", "rejected")
    ann.judge("Steep0.wav", "rejected")
    ann.note("mouse2.wav", 'Thin whistles, "like a mouse"; ü\nand a second line')

    classify(card, OUT, *place, expect=3, **position)
    bob.name("mouse1.wav", "Wood mouse")
    for animal in 2, 3:
        bob.name(f"Low{animal}.wav", "Noctule")
    for animal in 1, 2, 3:
        bob.name(f"High{animal}.wav", "Soprano pipistrelle")
        bob.judge(f"Steep{animal}.wav", "rejected")
    bob.judge("mouse3.wav", "unsure")
    bob.note("mouse3.wav", "=ask Ann")
    bob.undo(bob.judge("High4.wav", "rejected"))
    bob.judge("mouse4.wav", "confirmed")
    bob.undo(bob.judge("mouse4.wav", "rejected"))
    ann.add_call("Low4.wav", "Harvest mouse")
    ann.undo(ann.add_call("Low5.wav", "Harvest mouse"))

    put(CARDS / "first-season", voice("mouse", 20), number=9)
    put(CARDS / "first-season", voice("Low", 20), days=1, number=9)
    classify(CARDS / "first-season", OUT, "--site", "Old orchard", *OLD_NETWORK)


def classify_with_a_sheet():
    card = CARDS / "season"
    assert HEDGE_RECORDER.endswith(f"{2:08}")
    for days, minutes, samples in [
        (0, 0, voice("mouse", 30)),
        (1, 0, hiss(4 * RATE, 30)),
        (2, -570, voice("Low", 30)),  # In the car, between two sites.
        (2, 60, voice("High", 30)),
        (3, 840, voice("mouse", 31)),  # The clock offset moves it across noon.
        (7, 0, voice("High", 31)),  # After the last span.
    ]:
        put(card / "moth", samples, days, minutes, number=2)
    for day, name in (25, "Low"), (26, "mouse"), (27, "High"):  # Summer time ends on the 27th.
        time = datetime(2024, 10, day, 23)
        path = card / f"meter/{CLOCK_RECORDER}_{time:%Y%m%d_%H%M%S}.wav"
        put_guano(path, voice(name, 32), Timestamp=time.isoformat(), Serial=CLOCK_RECORDER)
    classify(card, OUT, "--deployments", write_table(ROOT / "sheet.csv", sheet_rows()))


def classify_without_sites():
    put(CARDS / "loose/north", voice("Low", 40), number=4)
    put(CARDS / "loose/north", hiss(4 * RATE, 40), days=1, number=4)
    put(CARDS / "loose/south", voice("mouse", 40), days=3, number=4)
    for day, position in (3, "52.1 -1.5"), (5, "52.2 -1.5"):
        fields = {"Timestamp": f"2024-09-0{day}T23:00:00+01:00", "Loc_Position": position}
        put_guano(CARDS / f"loose/gps/{day}.wav", voice("High", 40 + day), Serial="G5", **fields)
    save(CARDS / "loose/shed/undated.wav", wav(voice("Low", 41)))
    unset = audiomoth_wav(
        voice("High", 41), start=datetime(1970, 1, 1, 0, 5), device="0" * 15 + "6"
    )
    save(CARDS / "loose/unset/19700101_000500.WAV", unset)
    slowed = {"Timestamp": "2024-09-04T22:00:00+01:00", "TE": 10, "Serial": "TE7"}
    put_guano(CARDS / "loose/slowed/stated.wav", voice("Low", 42), RATE // 10, **slowed)
    classify(CARDS / "loose", OUT)

    save(CARDS / "tape/20240905_221500.wav", wav(voice("High", 42), RATE // 10))
    classify(CARDS / "tape", OUT, "--time-expansion", 10, "--timezone", "UTC+1")

    for days, name in (0, "mouse"), (4, "Low"):  # The card is wiped and used again.
        shutil.rmtree(CARDS / "sd", ignore_errors=True)
        put(CARDS / "sd", voice(name, 43), days, number=8)
        classify(CARDS / "sd", OUT)
    classify((CARDS / "sd").rename(CARDS / "mounted elsewhere"), OUT)

    put(CARDS / "desk/bench", voice("mouse", 44), days=-2, number=10)
    classify(CARDS / "desk", OUT, "--site", "Office")
    Page(OUT).judge("bench/20240901_223000.WAV", "rejected")
    run("exclude", "bench", "--out", OUT)


def listen():
    """Run a station for a boot with gaps, and for one with no date, while its webhook is down."""
    with (
        Webhook() as webhook,
        patch("socket.gethostname", lambda: "barn-pi"),
        patch("edge_classify.station.service._MACHINE_ID", ROOT / "none"),
    ):
        webhook.answer = lambda body: 503
        alerts = {"rules": [{"label": "bat"}], "webhook": {"url": webhook.url}}
        settings = {"site": "Barn", "timezone": "Europe/London", "alerts": alerts}
        sound = night_sound(10, 1)
        dated = Replay(OUT, sound, "2024-09-04T21:00:00+00:00", "first", **settings)
        dated.at(5, lambda: dated.lose(1, flagged=True)).at(14, inputs=[])
        dated.at(18, inputs=[AUDIOMOTH]).run(26)
        Replay(OUT, sound, "2024-09-05T21:00:00+00:00", "second", **settings).run(6)
        undated = Replay(OUT, sound, "2024-09-05T21:00:10+00:00", "third", **settings)
        undated.set_clock(trusted=False)
        undated.run(6)


def make_format_2():
    """Return the ids of the events that a person had verified before the learned model came."""
    classify_under_two_networks()
    classify_with_a_sheet()
    classify_without_sites()
    put_voice(CARDS / "colleague", "High", 12, night=1)
    classify(CARDS / "colleague", ROOT / "colleague", "--site", "Mill", "--timezone", "UTC")
    Page(ROOT / "colleague", "Bob").judge("High12.wav", "confirmed")
    merge(ROOT / "colleague", OUT)
    listen()

    verified = [row["event_id"] for row in export(OUT, "csv", "--verdict", "verified")]
    run("learn", OUT, "--to", ROOT / "oak.tflite")
    run("name", ROOT / "oak.tflite", "--out", OUT)
    events = view(OUT, "judged_events")
    named = [row for row in events if row["named_from"] and not row["verdict"]]
    Page(OUT).judge(named[0], "confirmed")
    Page(OUT).name(named[1], "Serotine")

    mice = [row for row in events if row["detected_as"] == "small_mammal" and not row["verdict"]]
    threshold = sorted(row["score"] for row in mice)[len(mice) // 2]
    run("thresholds", f"small_mammal={threshold}", "--min-effort", 1.05, "--out", OUT)
    assert len(view(OUT, "judged_events")) < len(events)
    assert Page(OUT).queue("set aside")
    assert any(row["earlier"] and not row["added"] for row in events)
    return verified


OLD_VERDICT = """
import json, pathlib, sys
from edge_classify.app.access import Access
from edge_classify.app.server import create_app
client = create_app(pathlib.Path(sys.argv[1]), Access.for_host("127.0.0.1")).test_client()
assert client.post("/verdicts", json=json.loads(sys.argv[2])).status_code == 200
"""


def make_format_1(older):
    """Return a copy of the folder from just before the stereo call's twin was rejected."""

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(older / "edge")}
        subprocess.run([sys.executable, *map(str, arguments)], env=environment, check=True)

    def judge(file, verdict, label="", channel=0):
        where = f"file = '{file}' AND channel = {channel}"
        [event] = select(OUT, f"SELECT id FROM judged_events WHERE {where}")
        said = {"events": [event["id"]], "verdict": verdict, "label": label}
        python("-c", OLD_VERDICT, OUT, json.dumps(said))

    card = put_voices(CARDS / "copse", ["Low", "High", "mouse"], range(1, 3))
    put_stereo_call(card)
    unjudged = np.stack([voice("Low", 7), voice("Low", 7) // 2], axis=1)
    save(card / "both.wav", audiomoth_wav(unjudged, start=DUSK + timedelta(minutes=9)))
    put(CARDS / "field", hiss(4 * RATE), days=2)
    put(CARDS / "field", voice("High", 8), days=3)
    place = ("--site", "Copse", "--timezone", "Europe/London")
    python("-m", "edge_classify", card, "--out", OUT, *place)
    judge("Low1.wav", "relabelled", "Noctule")
    judge("High1.wav", "rejected")
    judge("mouse1.wav", "confirmed")
    judge("stereo.wav", "relabelled", "Soprano pipistrelle")
    python("-m", "edge_classify", CARDS / "field", "--out", OUT)
    before = copied(OUT, ROOT / "before")
    judge("stereo.wav", "rejected", channel=1)
    return before


def wipe_audio(*folders):
    """Delete the cards, and put stand-ins in place of the clips. Return each clip's measures."""
    shutil.rmtree(CARDS)
    clips = {}
    for path in sorted(OUT.glob("clips/*/*")):
        info = soundfile.info(path)
        clips[path.relative_to(OUT).as_posix()] = path.stat().st_size, info.samplerate, info.frames
    for out in folders:
        write_stand_ins(out, clips)
    return clips


def read_copy(out, command=None, read=read_everything):
    with tempfile.TemporaryDirectory() as name:
        copy = copied(out, Path(name))
        if command:
            command(copy)
        return read(copy)


def pack(version, facts):
    assert select(OUT, "PRAGMA user_version") == [{"user_version": version}]
    for name, value in facts.items():
        save(ROOT / f"{name}.json", json.dumps(value, indent=1))
    files = [path for path in OUT.iterdir() if path.is_file()]
    with tarfile.open(HERE / f"format_{version}.tar.xz", "w:xz") as archive:
        for path in sorted([*files, *ROOT.glob("*.json")]):
            member = tarfile.TarInfo(path.relative_to(ROOT).as_posix())
            member.size = path.stat().st_size
            with path.open("rb") as stream:
                archive.addfile(member, stream)
    shutil.rmtree(ROOT)


def main(older):
    ROOT.mkdir()
    before = make_format_1(older)
    facts = {"clips": wipe_audio(OUT, before), "opened": read_copy(OUT)}
    pack(1, facts | {"without the rejected twin": read_copy(before)})

    ROOT.mkdir()
    facts = {"verified before naming": make_format_2(), "clips": wipe_audio(OUT)}
    run("report", "--out", OUT)  # So that its pictures are of the stand-ins.
    facts |= {"opened": read_copy(OUT), "station": read_copy(OUT, read=read_station)}
    pack(2, facts | {name: read_copy(OUT, command) for name, command in COMMANDS.items()})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
