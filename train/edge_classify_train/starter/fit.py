"""From a corpus to the bundled model."""

import hashlib
from functools import partial
from pathlib import Path

import keras
import numpy as np

from edge_classify.detect.front_end import FrontEnd
from edge_classify.detect.model_file import ModelInfo
from edge_classify.detect.picture import picture_at
from edge_classify.errors import UserError
from edge_classify_quantize.quantize import quantize
from edge_classify_train.console import console, progress_bar
from edge_classify_train.data.library import Entry
from edge_classify_train.fitting.job import Job
from edge_classify_train.fitting.loop import train
from edge_classify_train.fitting.schedule import Schedule
from edge_classify_train.networks.fused import fused
from edge_classify_train.networks.slim import slim_conv10
from edge_classify_train.starter.bank import AUDIBLE, Bank, Clip, synthesise, synthetic_labels
from edge_classify_train.starter.batches import Batches
from edge_classify_train.starter.corpus import read_clips, training_entries
from edge_classify_train.starter.loss import located_loss
from edge_classify_train.starter.recipe import Recipe
from edge_classify_train.starter.scenes import CELL, LABELS, PRESENT, draw_scene
from edge_classify_train.starter.sounds import Sound

_EPOCH_STEPS = 500
_REAL_CALIBRATION = 300
_MIXED_CALIBRATION = 200
_VALIDATION_SCENES = 600


def fit(job: Job, recipe: Recipe) -> None:
    """Write the int8 model, and beside it its float parent as a .keras file."""
    front_end = recipe.front_end or FrontEnd()
    if front_end.bands % CELL or not recipe.thresholds.keys() <= set(LABELS):
        raise UserError(
            f"A starter recipe needs front_end.bands to be a multiple of {CELL}, and has "
            f"thresholds for {', '.join(LABELS)} only. Correct the recipe."
        )
    entries = training_entries(job.library, recipe.leave_out)
    clips = list(read_clips(entries, front_end))
    console.print(f"Learning from {len(clips)} real recordings and from synthetic sound.")
    synthetic = _synthesise(recipe.synthetic_sounds, front_end, job.seed)
    job.out.parent.mkdir(parents=True, exist_ok=True)

    keras.utils.set_random_seed(job.seed)
    network = slim_conv10(front_end.shape, len(LABELS), located=True)
    _rehearse(network, Bank([], synthetic, front_end), recipe, job)
    bank = Bank(clips, synthetic, front_end)
    schedule = recipe.schedule.model_copy(
        update={"steps_per_epoch": recipe.schedule.steps_per_epoch or _EPOCH_STEPS}
    )
    checkpoint = _checkpoint(job, recipe, entries)
    _train(network, bank, schedule, recipe, job.seed + 1, checkpoint, "Training")
    network.save(job.out.with_suffix(".keras"))

    info = ModelInfo(
        name=job.out.stem,
        labels=LABELS,
        thresholds=dict.fromkeys(LABELS, 0.5) | recipe.thresholds,
        front_end=front_end,
        provenance={
            "recipe": recipe.model_dump(mode="json", exclude={"rehearsed"}),
            "seed": job.seed,
            "trained_on": "the sources below, mixed with synthetic sound",
            "sources": [
                {"source": source, "licence": licence} for source, licence in _sources(entries)
            ],
        },
    )
    _write_model(network, info, clips, bank, job)


def _synthesise(count: int, front_end: FrontEnd, seed: int) -> list[Sound]:
    labels, rng = synthetic_labels(count), np.random.default_rng(seed)
    sounds = []
    with progress_bar("Synthesising", len(labels)) as advance:
        for label in labels:
            sounds.append(synthesise(label, rng, front_end))
            advance()
    return sounds


def _rehearse(network: keras.Model, bank: Bank, recipe: Recipe, job: Job) -> None:
    """No real sound enters here, so that tests which leave sources out can share the result."""
    if recipe.rehearsed:
        network.load_weights(recipe.rehearsed)
    elif recipe.rehearsal_steps:
        epochs = -(-recipe.rehearsal_steps // _EPOCH_STEPS)
        steady = Schedule(
            epochs=epochs,
            steps_per_epoch=recipe.rehearsal_steps // epochs,
            batch_size=recipe.schedule.batch_size,
            learning_rate=recipe.schedule.learning_rate,
            patience=None,
        )
        shaped_by = steady.model_dump(exclude={"epochs"}), recipe.synthetic_sounds, bank.front_end
        checkpoint = _checkpoint(job, shaped_by, recipe.hard_share)
        _train(network, bank, steady, recipe, job.seed, checkpoint, "Rehearsing")
        network.save_weights(job.out.with_suffix(".rehearsed.weights.h5"))


def _train(
    network: keras.Model,
    bank: Bank,
    schedule: Schedule,
    recipe: Recipe,
    seed: int,
    checkpoint: Path,
    title: str,
) -> None:
    logits = fused(keras.Model(network.input, network.get_layer("logits").output))
    logits.compile(keras.optimizers.AdamW(weight_decay=0.02, global_clipnorm=5), located_loss)
    batches = Batches(partial(draw_scene, bank), logits, schedule.batch_size, recipe.hard_share)
    train(logits, batches, schedule, seed=seed, checkpoint=checkpoint, title=title)


def _checkpoint(job: Job, *shaped_by: object) -> Path:
    run = repr((job.seed, shaped_by)).encode()
    return job.work_folder / f"{hashlib.sha256(run).hexdigest()[:16]}.npz"


def _sources(entries: list[Entry]) -> list[tuple[str, str]]:
    return sorted({(each.columns["source"], each.columns.get("licence", "")) for each in entries})


def _write_model(
    network: keras.Model, info: ModelInfo, clips: list[Clip], bank: Bank, job: Job
) -> None:
    front_end, rng = info.front_end, np.random.default_rng([job.seed, 0, 1])
    places = [
        (clip.power, first)
        for clip in clips
        if clip.kind != AUDIBLE
        for first in range(0, len(clip.power), front_end.columns)
    ]
    drawn = [places[at] for at in rng.permutation(len(places))[:_REAL_CALIBRATION]]
    calibration = [picture_at(power, first, front_end) for power, first in drawn]
    calibration += [draw_scene(bank, rng).picture for _ in range(_MIXED_CALIBRATION)]
    scenes = [draw_scene(bank, rng) for _ in range(_VALIDATION_SCENES)]
    truth = np.array([(scene.targets == PRESENT).any(axis=(0, 1)) for scene in scenes])
    result = quantize(network, info, calibration, (scene.picture for scene in scenes), truth)
    console.print("On scenes mixed from the training sound, which say nothing of the field:")
    console.print(result.table())
    result.save(job.out, allow_loss=job.allow_loss)
    console.print(f"Wrote {job.out}.")
