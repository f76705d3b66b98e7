"""What every command, export and page costs on a small survey and on a large one.

    python benchmarks/results.py [--events N...] [--against CHECKOUT] [--small-disk FOLDER]

The surveys are the synthetic ones of review.py, and each command is timed once, with its start-up.
CHECKOUT holds release 0.2.0. That then builds the surveys, and runs some commands on its own copy.
With FOLDER, it only classifies a busy card there. FOLDER is to be on a disk with 200 MB free, such
as one from `mount -t tmpfs -o size=200M tmpfs FOLDER`.
"""

import argparse
import csv
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from urllib.request import urlopen

import psutil
from app import STEPS, app
from speed import PROGRAM, measure, write_card

from edge_classify.export.formats import FORMATS

THIS_CHECKOUT = Path(__file__).resolve().parents[1]
IMPORTED_ROWS = 60_000
SOME_SOUNDS = ["--site", "site 3", "--label", "small_mammal", "--last-night", "2025-05-05"]
PARTS = {"workbook": ["--site", "site 3"]} | dict.fromkeys(
    ["clips", "figures", "calls"], SOME_SOUNDS
)
COMPARED = ("export csv", "export raven", "export nightly", "report", "classify", "import")
BUILD = "import pathlib, review, sys; review.build(pathlib.Path(sys.argv[1]), int(sys.argv[2]))"

# review.py gives all events one length and band, which would flatter whatever reuses a value.
VARY_EVENTS = """
    UPDATE events SET
        offset_s = round(offset_s + id % 241 / 250.0, 3), duration_s = (id % 997 + 5) / 250.0,
        stored_offset_s = round(offset_s + id % 241 / 250.0, 3),
        stored_duration_s = (id % 997 + 5) / 250.0,
        low_hz = round((id % 53 + 30) * 488.28, 1), high_hz = round((id % 107 + 90) * 488.28, 1),
        peak_hz = round((id % 7 + 83) * 488.28, 1), calls = id % 37 + 1
    WHERE id NOT IN (SELECT id FROM judged_events WHERE verdict IS NOT NULL)
"""

Command = tuple[str, list[object]]


def build_survey(checkout: Path, out: Path, events: int) -> None:
    paths = os.pathsep.join(str(checkout / name) for name in ("edge", "benchmarks"))
    command = [sys.executable, "-P", "-c", BUILD, out, str(events)]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": paths}, check=True)
    with closing(sqlite3.connect(out / "detections.sqlite")) as db, db:
        db.execute(VARY_EVENTS)


def commands(out: Path, card: Path) -> Iterator[Command]:
    """Yield each command with its title. Each has to be run before the next is asked for."""
    (scratch := out.with_name(f"{out.name}-files")).mkdir()
    for name, offer in FORMATS.items():
        options = ["--format", name, "--to", scratch / f"{name}{offer.suffix}"]
        title = f"export {name}{', of a part' * (name in PARTS)}"
        yield title, ["export", "--out", out, *options, *PARTS.get(name, [])]
    yield "report", ["report", "--out", out]
    yield "classify a card into a new folder", [card, "--out", scratch / "alone"]
    yield "classify that card into the survey", [card, "--out", out]
    yield "classify it again", [card, "--out", out]
    table = scratch / "unedited.csv"
    with (scratch / "csv.csv").open("rb") as exported:
        table.write_bytes(b"".join(islice(exported, 1 + IMPORTED_ROWS)))
    yield f"import up to {IMPORTED_ROWS:,} unedited rows", ["import", table, "--out", out]
    yield "thresholds, changing one", ["thresholds", "small_mammal=0.6", "--out", out]
    (sheet := scratch / "sheet.csv").write_text(f"site,recorder\nHedge,{3:016X}\n")
    yield "deployments", ["deployments", sheet, "--out", out]
    yield "exclude", ["exclude", "--site", "site 4", "--out", out]
    (config := scratch / "no-clips.yaml").write_text("clips: {max_gb: 0}")
    yield "merge, without clips", ["merge", out, "--out", scratch / "merged", "--config", config]


def time_command(checkout: Path, title: str, arguments: list[object]) -> None:
    cpu_s, wall_s, peak_mb = measure("env", f"PYTHONPATH={checkout / 'edge'}", PROGRAM, *arguments)
    print(f"  {title}: {cpu_s:.1f} s of CPU, {wall_s:.1f} s, {peak_mb:.0f} MB", flush=True)


def time_pages(scratch: Path, out: Path) -> None:
    """Print the server's CPU time for each page, with the parts that a browser fetches after it.

    The bar of steps comes first, as the first page that is opened asks for it.
    """
    with app(scratch, out) as address:
        [server] = psutil.Process().children()

        def visit(path: str) -> float:
            before_s = sum(server.cpu_times()[:2])
            with urlopen(address + path) as answer:
                parts = re.findall('data-load="/(.*?)"', answer.read().decode())
            for part in parts + ["workload", "nights"] * (path == "check"):
                urlopen(address + part).close()
            return sum(server.cpu_times()[:2]) - before_s

        for path in ("steps", *STEPS):
            print(f"  /{path}: {visit(path):.2f} s of CPU, and again {visit(path):.2f}", flush=True)


def time_survey(scratch: Path, events: int, released: Path | None) -> None:
    out, card = scratch / "survey", write_card(scratch / "card", 250_000, [60] * 5)
    build_survey(released or THIS_CHECKOUT, out, events)
    if released:
        print(f"{events:,} events, with {released}")
        theirs = shutil.copytree(out, scratch / "theirs", copy_function=link_clips)
        for title, arguments in commands(theirs, card):
            if title.startswith(COMPARED):
                time_command(released, title, arguments)
    print(f"{events:,} events")
    if released:
        time_command(THIS_CHECKOUT, "upgrading", ["export", "--out", out, "--format=deployments"])
    time_pages(scratch, out)
    for title, arguments in commands(out, card):
        time_command(THIS_CHECKOUT, title, arguments)


def link_clips(source: str, target: str) -> None:
    """Copy a file. The survey's clips are links to one file, and would fill a disk as copies."""
    (os.symlink if source.endswith(".wav") else shutil.copy)(source, target)


def small_disk(scratch: Path, disk: Path) -> None:
    card = write_card(scratch / "busy", 250_000, [60] * 34, bats_s=10)
    card_mb = sum(path.stat().st_size for path in card.iterdir()) / 1e6
    print(f"A busy card of {card_mb:,.0f} MB")
    with tempfile.TemporaryDirectory(dir=disk) as cramped:
        for out in (scratch, Path(cramped)):
            free_mb = shutil.disk_usage(out).free / 1e6
            measure(PROGRAM, card, "--out", out / "out")
            with closing(sqlite3.connect(out / "out/detections.sqlite")) as db:
                [(clips, size)] = db.execute("SELECT count(*), total(size_bytes) FROM clips")
            print(f"  {free_mb:,.0f} MB free: {clips} clips, {size / 1e6:,.0f} MB")
        same = events(scratch / "out") == events(Path(cramped, "out"))
    print(f"  {len(events(scratch / 'out'))} events, {'the same' if same else 'DIFFERENT'} on both")


def events(out: Path) -> list[str]:
    with (out / "detections.csv").open(encoding="utf-8", newline="") as stream:
        return [row["event_id"] for row in csv.DictReader(stream)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, nargs="+", default=[60_000, 1_000_000], metavar="N")
    parser.add_argument("--against", type=Path, metavar="CHECKOUT")
    parser.add_argument("--small-disk", type=Path, metavar="FOLDER")
    asked = parser.parse_args()
    if asked.small_disk:
        with tempfile.TemporaryDirectory() as folder:
            small_disk(Path(folder), asked.small_disk)
    else:
        for size in asked.events:
            with tempfile.TemporaryDirectory() as folder:
                time_survey(Path(folder), size, asked.against and asked.against.resolve())
