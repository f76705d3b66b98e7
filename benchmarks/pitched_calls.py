"""For few_examples.py: twelve kinds of call that differ in pitch, as those of animals do.

Four are real syllables of one Bengalese finch, in made-up bouts. Four are real bats, slowed ten
times. Four are wholly synthetic birds, which sing one song at different pitches.
"""

import csv
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from chorus import RATE
from numpy.random import Generator
from scipy.signal import istft, stft
from starter_audio import read_at, write

from edge_classify_train.data.library import Entry

CLIPS_OF_EACH = 24
FINCH_SOURCE, SYLLABLE_TYPES = "evfuncs", 4
BATS = "Pipistrellus pipistrellus", "Pipistrellus pygmaeus", "Barbastella barbastellus", "Plecotus"
SLOWED, PASS_S = 10, 5
LOWEST_BAT_HZ = 18_000
BIRD_PITCHES_HZ = 1400, 2000, 2900, 4200

Call = tuple[str, str, np.ndarray]
"""A label, a group and samples."""


def pitched_calls(corpus: Path, rows: list[dict[str, str]], folder: Path, seed: int) -> list[Entry]:
    """Write each call to `folder`, with no background. `rows` are the corpus's manifest."""
    rng = np.random.default_rng(seed)
    calls = [*finch_bouts(corpus, rows, rng), *slowed_bats(corpus, rows, rng), *birds(rng)]
    entries = []
    for number, (label, group, samples) in enumerate(calls):
        entries.append(Entry(folder / f"call-{number}.wav", group, label))
        write(entries[-1].path, samples, RATE)
    return entries


def bout(notes: list[np.ndarray], gaps_s: np.ndarray) -> np.ndarray:
    """Join the notes, each followed by its gap, and pad them to at least a second."""
    spaced = [np.pad(note, (0, round(gap * RATE))) for note, gap in zip(notes, gaps_s, strict=True)]
    joined = np.concatenate(spaced)
    return np.pad(joined, (0, max(0, RATE - len(joined))))


def finch_bouts(corpus: Path, rows: list[dict[str, str]], rng: Generator) -> Iterator[Call]:
    """Repeat syllables of one type from one song, for the commonest types. A song is a group."""
    syllables, counts = defaultdict(lambda: defaultdict(list)), Counter()
    for row in rows:
        if row["group"] == FINCH_SOURCE:
            song = read_at(corpus / row["file"], RATE)
            with (corpus / row["calls"]).open(encoding="utf-8") as stream:
                for call in csv.DictReader(stream, delimiter="\t"):
                    start, end = (
                        round(float(call[f"{x} Time (s)"]) * RATE) for x in ("Begin", "End")
                    )
                    syllables[call["Annotation"]][row["file"]].append(song[start:end])
                    counts[call["Annotation"]] += 1
    for kind, _ in counts.most_common(SYLLABLE_TYPES):
        songs = list(syllables[kind].items())
        for number in range(CLIPS_OF_EACH):
            group, own = songs[number % len(songs)]
            notes = [own[index] for index in rng.integers(len(own), size=rng.integers(4, 11))]
            yield f"finch {kind}", group, bout(notes, rng.uniform(0.1, 0.4, len(notes)))


def slowed_bats(corpus: Path, rows: list[dict[str, str]], rng: Generator) -> Iterator[Call]:
    """Cut stretches around loud calls, equally many from each of the corpus's groups."""
    for species in BATS:
        passes = defaultdict(list)
        for row in rows:
            if row["label"].startswith(species) and row["use"] == "train":
                passes[row["group"]].append(
                    without_hiss(read_at(corpus / row["file"], SLOWED * RATE))
                )
        groups = list(passes)
        for number in range(CLIPS_OF_EACH):
            group = groups[number % len(groups)]
            samples = passes[group][rng.integers(len(passes[group]))]
            energy = np.square(samples, dtype=float)
            middle = rng.choice(len(samples), p=energy / energy.sum())
            start = max(0, min(middle - PASS_S * RATE // 2, len(samples) - PASS_S * RATE))
            yield species, group, samples[start : start + PASS_S * RATE]


def without_hiss(samples: np.ndarray) -> np.ndarray:
    """Keep only ultrasound that is 12 dB above its band's median, so that no recorder is a cue."""
    hz, _, cells = stft(samples, SLOWED * RATE)
    is_call = np.abs(cells) > 4 * np.median(np.abs(cells), axis=1, keepdims=True)
    return istft(cells * is_call * (hz >= LOWEST_BAT_HZ)[:, None])[1]


def birds(rng: Generator) -> Iterator[Call]:
    """Synthesise falling whistles. Each bird is a group, with its own pitch and tempo."""
    for pitch_hz in BIRD_PITCHES_HZ:
        for number in range(CLIPS_OF_EACH):
            own_hz, note_s = pitch_hz * rng.normal(1, 0.04), rng.uniform(0.15, 0.3)
            along = np.linspace(0, 1, round(note_s * RATE))
            phase = 2 * np.pi * np.cumsum(own_hz * (1.15 - 0.3 * along**2)) / RATE
            note, count = np.sin(phase) * np.sin(np.pi * along) ** 0.5, rng.integers(3, 8)
            notes = [note * rng.uniform(0.5, 1) for _ in range(count)]
            label = f"synthetic bird at {pitch_hz} Hz"
            yield label, f"{label} {number}", bout(notes, note_s * rng.uniform(0.6, 1.2, count))
