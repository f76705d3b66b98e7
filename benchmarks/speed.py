"""What the main job costs, beside the least that it could and beside other ways of doing it.

    python benchmarks/speed.py CORPUS [--batdetect2 PROGRAM] [--earlier PROGRAM] [--brief]
    python benchmarks/speed.py CORPUS --instructions [--earlier PROGRAM] --seconds 240

Run it on a quiet machine. Costs are CPU time (user + system, of all processes) in milliseconds per
second of audio, the best of several passes, on files in the page cache. A command's start-up is
excluded by subtracting its run on one short file. A "field" card is real noise with one real call
or pass each minute. On a "busy" card a synthetic bat calls all the time.

`--instructions` counts them under valgrind in place of time. As valgrind has no AVX-512, the counts
are those of a processor with only AVX2.
"""

import argparse
import csv
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import scipy.fft
import soundfile
from numpy.lib.stride_tricks import as_strided
from starter_audio import lay_recording, read_at, write

from edge_classify.batch.analysis import analyse
from edge_classify.detect.model import Model
from edge_classify.detect.spectrogram import StreamingSpectrogram
from edge_classify.detect.windows import Windower
from edge_classify.recorders.recording import read_recording

FILE_S = 60
PASSES = 3
CARDS = ("field", 250_000), ("field", 384_000), ("busy", 250_000)
STAGES = "reading", "spectrogram", "pictures", "screen and network", "second look and events"
FIELD_SOURCE = "joekbullard/bat-acoustic-tools"  # One Song Meter, on one night.
PROGRAM = str(Path(sys.executable).with_name("edge-classify"))
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "TF_NUM_INTRAOP_THREADS"], "1")

PAPER_CONV10 = """
import time, keras, numpy as np
from edge_classify_train.networks.paper import conv_features
picture = keras.Input((224, 224, 1))
network = keras.Model(picture, keras.layers.Dense(20, "softmax")(conv_features(picture, 10)))
# Without AVX-512, a batch of one falls to a convolution that is hundreds of times slower.
batch = np.random.default_rng(0).random((2, 224, 224, 1), np.float32)
network.predict_on_batch(batch)
started = time.process_time()
for _ in range(20):
    network.predict_on_batch(batch)
print((time.process_time() - started) * 1000 / 20 / len(batch))
"""

# A child's peak memory starts at its parent's, so a small process has to start the command.
MEASURE = """
import os, subprocess, sys, time
started = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(usage.ru_utime + usage.ru_stime, time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def write_card(folder: Path, rate: int, lengths_s: list[int], bats_s: int = 2) -> Path:
    rng = np.random.default_rng(0)
    at_s = np.arange(round(0.006 * rate)) / rate
    pitch_hz = 45_000 + 35_000 * np.exp(-at_s / 0.001)
    call = 3000 * np.hanning(len(at_s)) * np.sin(2 * np.pi * np.cumsum(pitch_hz) / rate)
    sound = 40 * rng.standard_normal(10 * rate)
    for start_s in np.arange(0.02, bats_s - 0.02, 0.09):
        first = round((start_s + rng.uniform(0, 0.01)) * rate)
        sound[first : first + len(call)] += call
    folder.mkdir()
    for minute, length_s in enumerate(lengths_s):
        with soundfile.SoundFile(folder / file_name(minute), "w", rate, 1, "PCM_16") as file:
            for done_s in range(0, length_s, 10):
                file.write(sound[: (length_s - done_s) * rate].astype(np.int16))
    return folder


def write_field_card(folder: Path, rate: int, minutes: int, corpus: Path) -> Path:
    """Join real noise in a new order for each minute, and lay a rodent or a bat in it by turns."""
    with (corpus / "manifest.csv").open(encoding="utf-8") as stream:
        manifest = list(csv.DictReader(stream))
    noises = [read_at(corpus / x["file"], rate) for x in manifest if x["source"] == FIELD_SOURCE]
    rng = np.random.default_rng(0)
    folder.mkdir()
    for minute in range(minutes):
        order = rng.permutation(len(noises))
        sound = np.resize(np.concatenate([noises[at] for at in order]), FILE_S * rate)
        kind = ("small_mammal", "bat")[minute % 2]
        clip = rng.choice(
            [x["file"] for x in manifest if (x["use"], x["kind"]) == ("evaluate", kind)]
        )
        first = rng.integers(FILE_S - 3) * rate
        lay_recording(rng, corpus / clip, sound[first : first + 3 * rate], rate, snr_db=25)
        write(folder / file_name(minute), sound, rate)
    return folder


def file_name(minute: int) -> str:
    return f"20240903_{20 + minute // 60}{minute % 60:02}00.WAV"


def cpu_ms_per_s(works: Mapping[str, Callable[[], object]]) -> dict[str, float]:
    """They take turns, so that a change in the machine's pace falls on all alike."""

    def once(work: Callable[[], object]) -> float:
        started = time.process_time()
        work()
        return (time.process_time() - started) * 1000 / FILE_S

    rounds = [[once(work) for work in works.values()] for _ in range(2 * PASSES)]
    return dict(zip(works, np.min(rounds, axis=0).tolist(), strict=True))


def floor(path: Path, rate: int) -> None:
    """Read the file, and take one windowed float32 FFT per 4 ms frame at half overlap."""
    hop = rate // 500
    taper = np.hanning(2 * hop).astype(np.float32)
    with soundfile.SoundFile(path) as file:
        carried = np.zeros(0, np.float32)
        while len(block := file.read(32_000 // hop * hop, "int16")):
            samples = np.concatenate([carried, block], dtype=np.float32)
            frames = as_strided(samples, (len(samples) // hop - 1, 2 * hop), (4 * hop, 4))
            scipy.fft.rfft(frames * taper)
            carried = samples[-hop:]


def up_to(stage: str, path: Path, model: Model) -> None:
    recording, front_end = read_recording(path), model.info.front_end
    stream, windower = StreamingSpectrogram(recording.sample_rate, front_end), Windower(front_end)
    if stage == "second look and events":
        analyse(recording, model)
        return
    scorer = model.screening_scorer()
    work = {
        "reading": len,
        "spectrogram": lambda samples: list(stream.feed(samples)),
        "pictures": lambda samples: list(windower.feed(stream.feed(samples))),
        "screen and network": lambda samples: scorer.feed(windower.feed(stream.feed(samples)), 0),
    }[stage]
    for block in recording.blocks():
        work(block.samples[:, 0])


def measure(*command: object) -> np.ndarray:
    """CPU seconds, wall seconds, and the peak resident megabytes of the largest process."""
    printed = subprocess.check_output(
        [sys.executable, "-S", "-c", MEASURE, *map(str, command)], env=os.environ | ONE_THREAD
    )
    return np.array(printed.split(), float)


def classify(card: Path, jobs: int = 1, passes: int = PASSES, program: str = PROGRAM) -> np.ndarray:
    def once() -> np.ndarray:
        with tempfile.TemporaryDirectory() as out:
            return measure(program, card, "--out", out, "--jobs", jobs)

    return np.min([once() for _ in range(passes)], axis=0)


def instructions(program: str, card: Path) -> int:
    """Count those of the command and its worker."""
    with tempfile.TemporaryDirectory() as folder:
        counter = "valgrind", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=%p"
        command = *counter, program, card, "--out", "results", "--jobs", "1"
        printed = subprocess.run(
            command, cwd=folder, env=os.environ | ONE_THREAD, capture_output=True, check=True
        ).stderr
    return sum(int(x.replace(b",", b"")) for x in re.findall(rb"I +refs: +([\d,]+)", printed))


def cards(corpus: Path, folder: Path, minutes: int) -> Iterator[tuple[str, int]]:
    """Write each card to `folder` in its turn, and yield its kind and sample rate."""
    for kind, rate in CARDS:
        if kind == "field":
            write_field_card(folder, rate, minutes, corpus)
        else:
            write_card(folder, rate, [FILE_S] * minutes, bats_s=10)
        yield kind, rate
        shutil.rmtree(folder)


def count_instructions(corpus: Path, scratch: Path, minutes: int, earlier: str | None) -> None:
    short, card = write_card(scratch / "start-up", 250_000, [1]), scratch / "card"
    start_ups = {each: instructions(each, short) for each in filter(None, (PROGRAM, earlier))}
    for kind, rate in cards(corpus, card, minutes):
        for program, start_up in start_ups.items():
            millions = (instructions(program, card) - start_up) / 1e6 / (minutes * FILE_S)
            print(f"{rate // 1000} kHz, {kind}: {millions:.1f} million a second, by {program}")


def batdetect2_ms_per_s(program: str, recording: Path, scratch: Path) -> float:
    card = write_card(scratch / "theirs", 250_000, [1])

    def run() -> float:
        return measure(program, "detect", card, scratch / "their-results", 0.3)[0]

    start_up_s = min(run(), run())
    shutil.copy(recording, card / "minute.wav")
    whole_s = run()
    shutil.rmtree(card)
    return (whole_s - start_up_s) * 1000 / FILE_S


def processor() -> str:
    [name] = set(re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()))
    return f"{name}, with {', '.join(np.show_config('dicts')['SIMD Extensions']['found'])}"


def time_cards(
    corpus: Path,
    scratch: Path,
    minutes: int,
    earlier: str | None,
    batdetect2: str | None,
    brief: bool,
) -> None:
    model, card = Model.load(), scratch / "card"
    print(processor())
    start_up = classify(short := write_card(scratch / "start-up", 250_000, [1]))
    print(f"Start-up: {start_up[0]:.2f} s of CPU, {start_up[1]:.2f} s on the clock")
    print(f"--help: {min(measure(PROGRAM, '--help')[1] for _ in range(5)):.2f} s")
    for kind, rate in cards(corpus, card, minutes):
        first = min(card.iterdir())
        works = {stage: partial(up_to, stage, first, model) for stage in STAGES}
        so_far = cpu_ms_per_s({"floor": partial(floor, first, rate), **works})
        least, whole = so_far["floor"], classify(card)
        cost = (whole[0] - start_up[0]) * 1000 / (minutes * FILE_S)
        print(f"\n{rate // 1000} kHz, {kind}: floor {least:.2f} ms")
        before = 0.0
        for stage in STAGES:
            print(f"  {stage}: {so_far[stage] - before:.2f}")
            before = so_far[stage]
        print(f"  storing, clips and report: {cost - before:.2f}")
        print(
            f"  whole command: {cost:.2f}, {cost / least:.2f} x floor, {1e3 / cost:.0f} x real time"
        )
        print(f"  largest process: {whole[2]:.0f} MB")
        if earlier:
            spent_s = classify(card, program=earlier)[0] - classify(short, program=earlier)[0]
            theirs = spent_s * 1000 / (minutes * FILE_S)
            print(f"  the earlier release: {theirs:.2f}, {theirs / least:.2f} x floor")
        if batdetect2:
            theirs = batdetect2_ms_per_s(batdetect2, first, scratch)
            print(f"  batdetect2: {theirs:.0f} ms, {theirs / cost:.0f} x the whole command")
        if (kind, rate) == CARDS[0] and not brief:
            one, two = whole[1], classify(card, jobs=2)[1]
            gain = (one - start_up[1]) / (two - start_up[1])
            print(f"  two jobs: {gain:.2f} x one ({one / two:.2f} with start-up)")

    print()
    for length_s in () if brief else (60, 3600):
        card = write_card(scratch / f"{length_s}", 250_000, [length_s])
        print(f"Largest process, one file of {length_s} s: {classify(card, passes=1)[2]:.0f} MB")
    if importlib.util.find_spec("tensorflow") and not brief:
        printed = subprocess.check_output(
            [sys.executable, "-c", PAPER_CONV10],
            env=os.environ | ONE_THREAD,
            stderr=subprocess.DEVNULL,
        )
        print(f"The paper's Conv10, float, 224 x 224: {float(printed):.0f} ms a window")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--batdetect2", default=shutil.which("batdetect2"), metavar="PROGRAM")
    parser.add_argument("--earlier", metavar="PROGRAM", help="another release's edge-classify")
    parser.add_argument("--instructions", action="store_true", help="count them, and time nothing")
    parser.add_argument("--seconds", type=int, default=1800, help="of audio on each card")
    parser.add_argument("--brief", action="store_true", help="only the three cards")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        common = options.corpus, Path(folder), options.seconds // FILE_S, options.earlier
        if options.instructions:
            count_instructions(*common)
        else:
            time_cards(*common, options.batdetect2, options.brief)
