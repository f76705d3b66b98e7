"""Training the second look's judge, first on synthetic scenes alone and then on all."""

import base64
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from edge_classify.detect.context import VIEWS_SHAPE
from edge_classify.detect.second_look import SecondLook
from edge_classify_quantize.convert import MAX_CALIBRATION_PICTURES, to_int8
from edge_classify_train.dataset.targets import WHITE
from edge_classify_train.networks.fused import with_fused_batch_norm
from edge_classify_train.networks.judge import judge_network
from edge_classify_train.networks.precision import fastest_precision
from edge_classify_train.second_look.candidates import MarkedScene
from edge_classify_train.second_look.lessons import Lessons
from edge_classify_train.training.loop import train
from edge_classify_train.training.muon import Muon
from edge_classify_train.training.recipe import SecondLookPlan
from edge_classify_train.training.schedule import Schedule

_BATCH_SIZE = 64
_MOST_STEPS_IN_EPOCH = 500
_REHEARSAL_RATE, _RATE = 0.005, 0.002
_WEIGHT_DECAY = 0.05
_SMOOTHING = 0.02
_WEIGHT_OF_BAT_SCORE = 0.4
_SOFTNESS = 1.5  # Divides the logits, so that clear calls score below 1 and can still be ranked.


def fit_second_look(
    scenes: Sequence[MarkedScene],
    plan: SecondLookPlan,
    seed: int,
    folder: Path,
    name: str = "judge",
) -> SecondLook | None:
    """Return None if the network found no small mammal, or raised no false alarm, to learn from.

    `folder` keeps the checkpoints. Judges of other names in that folder share one rehearsal.
    """
    synthetic = Lessons([scene for scene in scenes if not scene.marks.sources])
    if not synthetic.has_true_and_false:
        return None
    keras.utils.set_random_seed(seed)
    judge, lessons = judge_network(), Lessons(scenes)
    rehearsal = _schedule(plan.rehearsal_steps, _REHEARSAL_RATE)
    teach(judge, synthetic, rehearsal, seed, folder / "rehearsal.npz")
    teach(judge, lessons, _schedule(plan.steps, _RATE), seed + 1, folder / f"{name}.npz")
    return _quantized(judge, lessons, plan, seed)


def _quantized(judge: keras.Model, lessons: Lessons, plan: SecondLookPlan, seed: int) -> SecondLook:
    logits = judge.get_layer("logits")
    kernel, bias = logits.get_weights()
    logits.set_weights([kernel / _SOFTNESS, (bias - [plan.caution, plan.bat_caution]) / _SOFTNESS])
    calibration, _ = lessons.draw(MAX_CALIBRATION_PICTURES, np.random.default_rng(seed))
    scoring = keras.Model(judge.input, ops.sigmoid(judge.output))
    return SecondLook(network=base64.b64encode(to_int8(scoring, calibration / np.float32(WHITE))))


def _schedule(steps: int, learning_rate: float) -> Schedule:
    epochs = -(-steps // _MOST_STEPS_IN_EPOCH)
    return Schedule(
        epochs=epochs,
        steps_per_epoch=steps // epochs,
        batch_size=_BATCH_SIZE,
        learning_rate=learning_rate,
        cosine_decay=True,
    )


def teach(
    judge: keras.Model, lessons: Lessons, schedule: Schedule, seed: int, checkpoint: Path
) -> None:
    views = keras.Input(VIEWS_SHAPE, dtype="uint8")
    model = keras.Model(views, with_fused_batch_norm(judge)(layers.Rescaling(1 / WHITE)(views)))
    model.compile(Muon(weight_decay=_WEIGHT_DECAY, global_clipnorm=10), _loss)
    with fastest_precision(model, bfloat16=True):
        train(
            model,
            lambda rngs: (lessons.draw(schedule.batch_size, rng) for rng in rngs),
            schedule,
            seed=seed,
            checkpoint=checkpoint,
            title="Training the second look",
        )


def _loss(truths: Any, logits: Any) -> Any:
    truths = truths * (1 - 2 * _SMOOTHING) + _SMOOTHING
    errors = ops.binary_crossentropy(truths, ops.cast(logits, "float32"), from_logits=True)
    return errors[:, 0] + _WEIGHT_OF_BAT_SCORE * errors[:, 1]
