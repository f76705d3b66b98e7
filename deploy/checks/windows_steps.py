"""What windows.sh runs on Windows' Python, in an empty folder. Output is redirected throughout."""

import csv
import subprocess
import sys
from pathlib import Path

import soundfile

from edge_classify.cli.output_commands import export_command

FOREIGN = "Łąka 森"  # Outside cp1252.
MERGED = Path(f"{FOREIGN} merged")


def run(*arguments: object, expect: int = 0) -> str:
    words = [str(each) for each in arguments]
    done = subprocess.run(
        [sys.executable, "-m", "edge_classify", *words],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    if done.returncode != expect or "Traceback" in done.stdout:
        sys.exit(f"FAILED with status {done.returncode}: {' '.join(words)}\n{done.stdout}")
    print("ok:", *words, flush=True)
    return done.stdout


def events(folder: Path) -> int:
    with (folder / "detections.csv").open(encoding="utf-8", newline="") as stream:
        return len(list(csv.DictReader(stream)))


def classify_and_merge() -> None:
    run("demo", "--out", "demo")
    card = Path(f"{FOREIGN} card")
    card.mkdir()
    for number, path in enumerate(sorted(Path("demo/synthetic-card").glob("*/*.WAV"))[:2]):
        soundfile.write(
            card / f"2024060{number + 1}_220000.flac", *soundfile.read(path, dtype="int16")
        )
    assert FOREIGN in run(card, "--out", FOREIGN, "--site", FOREIGN, "--timezone", "Europe/Warsaw")
    assert FOREIGN in run("merge", "demo", FOREIGN, "--out", MERGED)
    assert events(MERGED) == events(Path("demo")) + events(Path(FOREIGN)) > events(Path("demo"))


def export_everything() -> None:
    [formats] = [option.type.choices for option in export_command.params if option.name == "name"]
    for name in formats:
        to = Path(f"{FOREIGN} {name}")
        run("export", "--out", MERGED, "--format", name, "--to", to)
        assert any(to.iterdir()) if to.is_dir() else to.stat().st_size, name
    assert FOREIGN in run("export", "--out", MERGED)
    run("report", "--out", MERGED, "--to", f"{FOREIGN}.html")


def hold_a_table_open() -> None:
    """Python opens a file as Excel does: others may read it, but not replace it."""
    folder = Path(FOREIGN)
    with (folder / "detections.csv").open():
        said = run("merge", "demo", "--out", folder, expect=1)
    assert "results are safe" in said and "Close it" in said, said
    run("merge", "demo", "--out", folder)
    assert events(folder) == events(MERGED)
    assert not [*folder.glob(".*.partial"), *folder.glob("*.edited-*")]


if __name__ == "__main__":
    assert sys.platform == "win32"
    sys.stdout.reconfigure(encoding="utf-8")
    classify_and_merge()
    export_everything()
    hold_a_table_open()
    print("The demo, a merge and every export work.")
