"""Giving a fitted model its second look: one that is trained for it, or the bundled model's."""

from contextlib import suppress
from dataclasses import replace

import keras
import numpy as np

from edge_classify.audio.layout import BadAudio
from edge_classify.detect.context import FRONT_END
from edge_classify.detect.detector import Detector
from edge_classify.detect.model import Model
from edge_classify.detect.model_file import flatbuffer_in, pack
from edge_classify.detect.picture import recorded
from edge_classify.detect.second_look import GROUPS, SecondLook
from edge_classify.detect.spectrogram import Hop
from edge_classify.names import SMALL_MAMMAL
from edge_classify.recorders.recording import Recording
from edge_classify_quantize.convert import to_int8
from edge_classify_quantize.quantize import Quantized
from edge_classify_train.augment.hiss import hiss_of, usable_floor
from edge_classify_train.console import console
from edge_classify_train.data.audio import PowerStream, open_entry, sample_rate_of
from edge_classify_train.data.split import evenly_spaced
from edge_classify_train.dataset.dataset import Dataset
from edge_classify_train.dataset.sampler import Sampler
from edge_classify_train.evaluation.trials import run_trials
from edge_classify_train.networks.catalogue import build_network
from edge_classify_train.networks.weights import load_weights
from edge_classify_train.second_look.candidates import Finder, find_candidates
from edge_classify_train.training.animal_groups import groups_of_classes
from edge_classify_train.training.job import Job
from edge_classify_train.training.judges import fit_second_look
from edge_classify_train.training.recipe import Recipe
from edge_classify_train.training.validation import calibration_pictures

_RECORDINGS_CHECKED = 20  # Of each class.
_LEAST_SHARE_KEPT = 0.85
_HISS_COLUMNS = 2 * FRONT_END.columns  # On each side of a clip.


def with_second_look(
    quantized: Quantized, job: Job, recipe: Recipe, dataset: Dataset, training: Sampler
) -> Quantized:
    """Add a second look, if the recipe wants one and the model has the bundled one's front end."""
    model = Model.from_bytes(quantized.content)
    has_cells = model.network.map_shape[:2] == Model.load().network.map_shape[:2]
    plan = recipe.second_look
    if not (plan and dataset.front_end == FRONT_END and has_cells):
        return quantized
    if dataset.labels != GROUPS or not any(plan.rounds.values()):
        return _with(quantized, _borrowed(quantized, dataset))
    unmet = to_int8(_before_real_sound(job, recipe), calibration_pictures(training, job.seed))
    final = bytes(flatbuffer_in(quantized.content))
    folder = job.checkpoint(dataset.fingerprint, recipe).with_suffix(".candidates")
    finder = Finder(dataset.split.train, final, unmet, job.seed)
    scenes = find_candidates(finder, plan.rounds, folder, recipe.workers)
    look = fit_second_look(scenes, plan, job.seed, folder)
    if look is None:
        console.print("The model gets no second look, as its scenes held nothing to learn from.")
    return _with(quantized, look)


def _before_real_sound(job: Job, recipe: Recipe) -> keras.Model:
    network = build_network(recipe.network, FRONT_END.shape, len(GROUPS), features=True)
    load_weights(network, job.unmet_weights)
    return network


def _with(quantized: Quantized, look: SecondLook | None) -> Quantized:
    info = quantized.info.model_copy(update={"second_look": look})
    return replace(
        quantized, content=pack(bytes(flatbuffer_in(quantized.content)), info), info=info
    )


def _borrowed(quantized: Quantized, dataset: Dataset) -> SecondLook | None:
    """The bundled model's second look, for those small mammals whose own calls it accepts."""
    bundled = Model.load().info.second_look
    groups = groups_of_classes(dataset.split.train, dataset.labels)
    mammals = [x for x, group in zip(dataset.labels, groups, strict=True) if group == SMALL_MAMMAL]
    if not (bundled and mammals):
        return None

    def judging(labels: list[str]) -> SecondLook:
        thresholds = {label: quantized.info.thresholds[label] for label in labels}
        return bundled.model_copy(update={"species": thresholds})

    plain, looking = (
        Model.from_bytes(x.content) for x in (quantized, _with(quantized, judging(mammals)))
    )
    accepted = []
    for label in mammals:
        without, kept = (_calls_found(model, label, dataset) for model in (plain, looking))
        if without and kept >= _LEAST_SHARE_KEPT * without:
            accepted.append(label)
            continue
        reason = (
            f"which would keep only {kept} of {without} of its own calls"
            if without
            else "as the network found none of its own calls to try one on"
        )
        console.print(
            f"'{label}' gets no second look, {reason}. "
            "Expect more false alarms from bats under this name."
        )
    return judging(accepted) if accepted else None


def _calls_found(model: Model, label: str, dataset: Dataset) -> int:
    entries = [entry for entry in dataset.split.train if label in entry.labels]
    index, found = model.info.labels.index(label), 0
    for entry in evenly_spaced(entries, _RECORDINGS_CHECKED):
        with suppress(BadAudio):
            recording = open_entry(entry, FRONT_END.min_sample_rate)
            if 0 < (recording.duration_s or 0) < FRONT_END.window_s:
                found += _is_found_in_hiss(model, label, recording, entry.channel)
            else:
                scores = [x.scores[index] for x in run_trials(model, entry) if x.label == label]
                found += sum(score >= model.info.thresholds[label] for score in scores)
    return int(found)


def _is_found_in_hiss(model: Model, label: str, clip: Recording, channel: int | None) -> bool:
    """Run the detector on a clip that is laid in hiss at the level of its own noise.

    The second look may pass a call in a bare clip, and refuse the same call in the field.
    """
    parts = [recorded(hop.power) for hop in PowerStream(clip, FRONT_END, channel)]
    if not any(part.any() for part in parts):
        return False
    own, step = np.concatenate(parts), FRONT_END.hop_columns
    floor = usable_floor(own, FRONT_END) * own.any(axis=0)
    hiss = hiss_of(FRONT_END).over(floor, 2 * _HISS_COLUMNS, np.random.default_rng(0))
    power = np.concatenate([hiss[:_HISS_COLUMNS], own, hiss[_HISS_COLUMNS:]])
    hops = (Hop(first, power[first : first + step]) for first in range(0, len(power), step))
    detector = Detector(model, sample_rate_of(clip))
    return any(event.label == label for event in detector.feed_hops(hops) + detector.finish())
