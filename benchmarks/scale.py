"""Whether a batch stays as fast and as small when archives and files grow, and with more cores.

Runs the installed program on synthetic cards (hiss, with a bat pass in every tenth file or every
twenty seconds) in a temporary folder, which needs 4 GB. `--small` divides every size by ten.
"""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from edge_classify.batch.demo_sounds import SAMPLE_RATE, background, bat_pass
from edge_classify.recorders.guano import guano_wav

SHRINK = 10 if "--small" in sys.argv else 1


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float
    peak_mb: float


def classify(card: Path, out: Path, jobs: int) -> Cost:
    """CPU is that of all its processes, and memory that of the largest."""
    command = [sys.executable, "-m", "edge_classify", card, "--out", out, "--jobs", str(jobs)]
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"edge-classify failed on {card}")
    return Cost(
        time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000
    )


def sound(seconds: float, bats: bool) -> np.ndarray:
    rng = np.random.default_rng(0)
    samples = background(rng, seconds) + (bat_pass(rng, seconds) if bats else 0)
    return (samples * 32767).astype(np.int16)


def write_card(card: Path, files: int, content: list[bytes], repeats: int = 1) -> Path:
    """Files take turns among `content`. The time in its name makes each a different recording."""
    for index in range(files):
        start = datetime(2025, 6, 1) + timedelta(minutes=index)
        path = card / f"{start:%Y%m%d/%Y%m%d_%H%M%S}.WAV"
        path.parent.mkdir(parents=True, exist_ok=True)
        audio = content[index % len(content)]
        header = guano_wav(np.zeros(0, np.int16), SAMPLE_RATE, {})[:44]
        size = len(audio) * repeats
        with path.open("wb") as file:
            file.write(header[:4] + (size + 36).to_bytes(4, "little") + header[8:40])
            file.write(size.to_bytes(4, "little"))
            file.writelines(audio for _ in range(repeats))
    return card


def many_files(folder: Path) -> None:
    content = [sound(0.25, bats=index == 0).tobytes() for index in range(10)]
    one = classify(write_card(folder / "one", 1, content), folder / "one-out", jobs=2)
    print(f"A card of one file (start-up and report): {one.cpu_s:.2f} s CPU")
    print("Files of 0.25 s, two jobs. CPU per file is less that start-up.")
    for files in (1_000 // SHRINK, 10_000 // SHRINK):
        card = write_card(folder / str(files), files, content)
        for name in ("first run", "second run"):
            cost = classify(card, folder / f"{files}-out", jobs=2)
            print(
                f"  {files:6,} files, {name:10}  {cost.wall_s:5.1f} s  "
                f"{(cost.cpu_s - one.cpu_s) / files * 1000:5.2f} ms a file  {cost.peak_mb:4.0f} MB"
            )


def twenty_seconds() -> bytes:
    return sound(2, bats=True).tobytes() + sound(2, bats=False).tobytes() * 9


def long_files(folder: Path) -> None:
    print("One file, one job. Memory is that of the largest process.")
    for minutes in (1, 60 // SHRINK):
        card = write_card(folder / str(minutes), 1, [twenty_seconds()], repeats=3 * minutes)
        cost = classify(card, folder / f"{minutes}-out", jobs=1)
        print(f"  {minutes:2} min  {cost.cpu_s:5.1f} s CPU  {cost.peak_mb:4.0f} MB")


def more_cores(folder: Path) -> None:
    files = 100 // SHRINK
    card = write_card(folder / "card", files, [twenty_seconds()], repeats=3)
    print(f"{files} files of one minute, the whole command by the clock.")
    one, two = (classify(card, folder / f"out-{jobs}", jobs).wall_s for jobs in (1, 2))
    print(f"  one job {one:.1f} s, two jobs {two:.1f} s: {one / two:.2f} times as fast")


if __name__ == "__main__":
    for benchmark in (many_files, long_files, more_cores):
        with tempfile.TemporaryDirectory() as scratch:
            benchmark(Path(scratch))
