"""Rebuilds the bundled slim backbone, which imitates ResNet50 on synthetic sound alone.

python -m edge_classify_train.training.pretraining
"""

import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import Any

import click
import keras
import numpy as np
from keras import layers, ops
from numpy.typing import NDArray
from sklearn.decomposition import PCA

from edge_classify.detect.front_end import Picture
from edge_classify.detect.network import Network
from edge_classify_quantize.convert import to_int8
from edge_classify_train.augment.protocol import Augmentation
from edge_classify_train.augment.sun import ViewChanges
from edge_classify_train.console import console
from edge_classify_train.dataset.front_ends import SIDE, view_front_end
from edge_classify_train.dataset.sampler import Sampler
from edge_classify_train.dataset.synthetic import synthesise
from edge_classify_train.networks.backbones import SLIM_WEIGHTS, SLIM_WIDTH, build_cells
from edge_classify_train.networks.fused import with_fused_batch_norm
from edge_classify_train.synth.audible import EVERYTHING
from edge_classify_train.synth.signals import log_uniform, pick
from edge_classify_train.training.loop import Batch, train
from edge_classify_train.training.schedule import Schedule

_SPECIES_EACH, _VIEWS_EACH = 12, 60  # For each front end.
_CALIBRATION_VIEWS = 40
_EPOCHS = 20
_CELL_WEIGHT = 0.5


def synthetic_views(cache: Path) -> Iterator[Picture]:
    """Endless views, through one random front end after another."""
    rng = np.random.default_rng(0)
    effects = Augmentation(protocol="SUN", view_changes=ViewChanges(noise=0))
    for seed in count():
        high_hz = pick(rng, {4e3: 1, 8e3: 3, 20e3: 4, 120e3: 1})
        window_s = log_uniform(rng, 25e3, 125e3) / high_hz
        front_end = view_front_end(
            0, high_hz, window_s, "boxes" if rng.random() < 0.12 else "window"
        )
        species = synthesise({"audible": EVERYTHING}, _SPECIES_EACH, front_end, seed, cache)
        sampler = Sampler([], species, front_end, effects)
        yield from (sampler.draw(None, rng).picture for _ in range(_VIEWS_EACH))


def teacher_features(views: NDArray[np.float16]) -> NDArray[np.float32]:
    """ResNet50's features for each cell of each view. They teach far more than their mean does.

    They are principal components, half whitened so that the lesser ones are learned too.
    """
    resnet = build_cells("resnet50", (SIDE, SIDE))
    teacher = keras.Model(resnet.input, layers.AveragePooling2D(2)(resnet.output))
    calibration = views[:: 1 + len(views) // _CALIBRATION_VIEWS].astype(np.float32)
    network = Network(to_int8(teacher, calibration))
    cells = [network(view.astype(np.float32)).astype(np.float16) for view in views]
    means = np.stack([each.mean(axis=(0, 1), dtype=np.float32) for each in cells])
    pca = PCA(SLIM_WIDTH, random_state=0).fit(means)
    projection = pca.components_.T / pca.explained_variance_**0.25
    projection /= ((means - pca.mean_) @ projection).std()
    return np.stack([(each - pca.mean_) @ projection for each in cells], dtype=np.float32)


def imitate(views: NDArray[np.float16], targets: NDArray[np.float32], steps: int) -> keras.Model:
    def draw_batch(rng: np.random.Generator) -> Batch:
        chosen = rng.integers(len(views), size=schedule.batch_size)
        return views[chosen, ..., None].astype(np.float32), targets[chosen]

    def loss(wanted: Any, given: Any) -> Any:
        error = given - wanted
        of_means = ops.mean(ops.square(ops.mean(error, axis=(1, 2))))
        return of_means + _CELL_WEIGHT * ops.mean(ops.square(error))

    keras.utils.set_random_seed(0)
    slim = build_cells("slim", (SIDE, SIDE), transfer=False)
    student = with_fused_batch_norm(slim)
    student.compile(keras.optimizers.AdamW(weight_decay=0.02), loss)
    schedule = Schedule(
        epochs=_EPOCHS,
        steps_per_epoch=steps // _EPOCHS,
        batch_size=16,
        learning_rate=3e-3,
        cosine_decay=True,
    )
    train(student, partial(map, draw_batch), schedule, seed=0)
    return slim


@click.command()
@click.option("--out", type=click.Path(path_type=Path), default=SLIM_WEIGHTS)
@click.option("--views", "view_count", type=click.IntRange(SLIM_WIDTH), default=7000)
@click.option("--steps", type=click.IntRange(_EPOCHS), default=3600)
@click.option("--float32", is_flag=True, help="For a processor on which bfloat16 is slow.")
def main(out: Path, view_count: int, steps: int, float32: bool) -> None:
    with tempfile.TemporaryDirectory() as folder:
        drawn = islice(synthetic_views(Path(folder, "sounds.f16")), view_count)
        views = np.stack([view.astype(np.float16) for view in drawn])
    console.print(f"Synthesised {view_count:,} views.")
    targets = teacher_features(views)
    keras.config.set_dtype_policy("float32" if float32 else "mixed_bfloat16")
    slim = imitate(views, targets, steps)
    np.savez_compressed(out, *(each.astype(np.float16) for each in slim.get_weights()))


if __name__ == "__main__":
    main()
