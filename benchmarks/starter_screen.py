"""Train the bundled model's screen again, or count the events that it loses.

    python benchmarks/starter_screen.py CORPUS --train SCRATCH OUT.tflite
    python benchmarks/starter_screen.py CORPUS [--model MODEL.tflite] [--laid N]

Training is the last stage of the `starter` recipe. SCRATCH keeps its pictures and checkpoints. An
event is lost if scoring every window finds it, and with the screen no event of its label overlaps
it.
"""

import argparse
import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile
import starter_audio as audio
import wild_calls

from edge_classify.detect.detector import Detector
from edge_classify.detect.model import Model
from edge_classify.detect.model_file import BUNDLED_MODEL
from edge_classify.detect.network import Network
from edge_classify.detect.spectrogram import StreamingSpectrogram
from edge_classify.sound.box import Box

Sound = tuple[np.ndarray, int]
SEED = audio.UNTRAINED_SEED + 5  # The screen was chosen on the draws of the seeds before.


class CountedNetwork(Network):
    windows = 0

    def __call__(self, picture):
        self.windows += 1
        return super().__call__(picture)


def compare(title: str, sounds: Iterable[Sound], model: Model) -> None:
    screened = replace(model, network=CountedNetwork(model.content))
    plain = replace(model, network=CountedNetwork(model.content), screen=None)
    events, lost, gained = Counter(), Counter(), Counter()
    faint = faint_lost = 0
    for samples, rate in sounds:
        stream = StreamingSpectrogram(rate, model.info.front_end)
        hops = [*stream.feed(samples), *stream.finish()]
        detectors = [Detector(each, rate, keep_faint=True) for each in (plain, screened)]
        every, some = (each.feed_hops(hops) + each.finish() for each in detectors)
        every_faint, some_faint = (each.faint_events for each in detectors)
        faint += len(every_faint)
        faint_lost += len(list(unmatched(every_faint, some + some_faint)))
        events.update(each.label for each in every)
        lost.update(unmatched(every, some))
        gained.update(unmatched(some, every))
    print(
        f"{title}: {screened.network.windows} of {plain.network.windows} windows scored. "
        f"{events.total()} events {dict(events)}, lost {dict(lost)}, gained {dict(gained)}. "
        f"{faint} faint events, lost {faint_lost}",
        flush=True,
    )


def unmatched(events: list, others: list) -> Iterator[str]:
    for event in events:
        if not any(x.label == event.label and Box.of(x).overlaps(Box.of(event)) for x in others):
            yield event.label


def recordings(corpus: Path, rows: list[dict]) -> Iterator[Sound]:
    for row in rows:
        samples, rate = soundfile.read(corpus / row["file"], dtype="float32", always_2d=True)
        yield samples[:, 0], rate


def laid(corpus: Path, manifest: list[dict], count: int, *, real: bool) -> Iterator[Sound]:
    """Lay test recordings, or synthetic wild calls, at 10 to 15 dB in real field noise."""
    rng, noises = np.random.default_rng(SEED), audio.field_noises(corpus, manifest)
    clips = [x["file"] for x in manifest if x["use"] == "evaluate" and x["kind"] != "noise"]
    for _ in range(count):
        host, snr_db = noises[rng.integers(len(noises))].copy(), rng.uniform(10, 15)
        if real:
            audio.lay_recording(rng, corpus / rng.choice(clips), host, audio.FIELD_RATE, snr_db)
        else:
            voice = rng.choice(wild_calls.KINDS)
            host = audio.lay(rng, voice(rng)[: len(host)], host, snr_db)
        yield host, audio.FIELD_RATE


def measure(corpus: Path, model: Model, count: int) -> None:
    with (corpus / "manifest.csv").open(encoding="utf-8") as stream:
        manifest = [row for row in csv.DictReader(stream) if row["kind"] != "audible"]
    for use in "evaluate", "train":
        for title, is_noise in ("animals", False), ("noise", True):
            rows = [x for x in manifest if (x["use"], x["kind"] == "noise") == (use, is_noise)]
            compare(f"{use}, {title}", recordings(corpus, rows), model)
    compare("real calls at 10 to 15 dB", laid(corpus, manifest, count, real=True), model)
    compare("synthetic calls at 10 to 15 dB", laid(corpus, manifest, count, real=False), model)


def train(corpus: Path, scratch: Path, out: Path) -> None:
    from edge_classify_train.data.loading import load_library
    from edge_classify_train.networks.slim import slim_conv10
    from edge_classify_train.networks.weights import BUNDLED_WEIGHTS, load_weights
    from edge_classify_train.training.recipe import load_recipe
    from edge_classify_train.training.screens import with_screen

    recipe = load_recipe("starter")
    entries = load_library(corpus, recipe.label_column).entries  # None of the test set.
    model = Model.load()
    parent = slim_conv10(model.info.front_end.shape, len(model.info.labels))
    load_weights(parent, BUNDLED_WEIGHTS)
    out.write_bytes(with_screen(model.content, parent, entries, recipe, scratch, seed=0))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--model", type=Path, default=BUNDLED_MODEL)
    choice.add_argument("--train", type=Path, nargs=2, metavar=("SCRATCH", "OUT.tflite"))
    parser.add_argument("--laid", type=int, default=1500, help="trials of each kind")
    options = parser.parse_args()
    if options.train:
        train(options.corpus, *options.train)
    else:
        measure(options.corpus, Model.load(options.model), options.laid)
