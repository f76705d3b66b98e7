"""From a library to an int8 model file and its report."""

from collections import Counter
from collections.abc import Iterator
from importlib.metadata import version
from itertools import islice

import keras
import numpy as np
from numpy.typing import NDArray

from edge_classify.detect.front_end import Picture
from edge_classify.detect.model_file import ModelInfo
from edge_classify_quantize.quantize import Quantized, quantize
from edge_classify_train.classifier.objective import as_batch, compile_network
from edge_classify_train.classifier.preparing import stock_for
from edge_classify_train.classifier.recipe import Recipe
from edge_classify_train.classifier.validation import (
    DEFAULT_THRESHOLD,
    FixedSamples,
    choose_threshold,
)
from edge_classify_train.console import console
from edge_classify_train.evaluation.evaluate import NEGATIVE_CLASS
from edge_classify_train.examples.census import census_of
from edge_classify_train.examples.sampler import Sampler
from edge_classify_train.examples.stock import Stock
from edge_classify_train.fitting.job import Job
from edge_classify_train.fitting.loop import Batch, History, train
from edge_classify_train.fitting.schedule import Schedule
from edge_classify_train.networks.catalogue import build_network, for_export, is_located
from edge_classify_train.networks.fused import fused
from edge_classify_train.report.finishing import finish

_STEPS_FOR_EACH_CLASS = 5
_STEPS_AT_LEAST = 25, 80  # However few or many the classes.
_VALIDATION_SAMPLES = 32, 200  # Of each class, at least and at most.
_CALIBRATION_SAMPLES = 200


def fit(job: Job, recipe: Recipe) -> None:
    stock = stock_for(job, recipe)
    census = census_of(stock.split, stock.left_out)
    census.show()
    training = Sampler(stock.train, stock.front_end, recipe.augmentation, 0, recipe.balanced)
    validation = Sampler(stock.validation, stock.front_end, recipe.augmentation, seed=1)

    keras.utils.set_random_seed(job.seed)
    network = build_network(recipe.network, stock.front_end.shape, len(stock.labels))
    trained = fused(network) if is_located(network) else network
    history = _train(trained, job, recipe, stock, training, validation)
    console.print("Quantizing.")
    quantized = _quantize(for_export(network), job, recipe, stock, training, validation)
    finish(job, stock.split.test, census, history, quantized)


def _train(
    network: keras.Model,
    job: Job,
    recipe: Recipe,
    stock: Stock,
    training: Sampler,
    validation: Sampler,
) -> History:
    schedule = _settled(recipe.schedule, stock)
    fixed = FixedSamples(_plan(stock, validation, validation.labels), job.seed)

    def draw_batch(rng: np.random.Generator) -> Batch:
        labels = [training.draw_label(rng) for _ in range(schedule.batch_size)]
        return as_batch(
            network, stock.labels, [(each, training.draw(each, rng)) for each in labels]
        )

    def validation_batches() -> Iterator[Batch]:
        samples = iter(fixed)
        while drawn := list(islice(samples, schedule.batch_size)):
            yield as_batch(network, stock.labels, drawn)

    compile_network(network)
    return train(
        network,
        draw_batch,
        schedule,
        seed=job.seed,
        validation=validation_batches if validation.labels else None,
        checkpoint=job.checkpoint(stock.fingerprint, recipe),
    )


def _settled(schedule: Schedule, stock: Stock) -> Schedule:
    """An epoch is one pass over the windows, but long enough to learn from a small library."""
    least = int(np.clip(_STEPS_FOR_EACH_CLASS * (len(stock.labels) + 1), *_STEPS_AT_LEAST))
    steps = schedule.steps_per_epoch or max(least, len(stock.train) // schedule.batch_size)
    return schedule.model_copy(update={"steps_per_epoch": steps})


def _plan(stock: Stock, sampler: Sampler, labels: list[str]) -> list[tuple[Sampler, str | None]]:
    """Equally many samples of each label, and twice as many negatives."""
    windows = len(stock.validation) // (len(stock.labels) + 1)
    count = int(np.clip(windows, *_VALIDATION_SAMPLES))
    return [(sampler, label) for label in (*labels, None, None) for _ in range(count)]


def _quantize(
    network: keras.Model,
    job: Job,
    recipe: Recipe,
    stock: Stock,
    training: Sampler,
    validation: Sampler,
) -> Quantized:
    # A label without validation data is still checked for int8's loss, on what it was taught.
    unvalidated = [label for label in stock.labels if label not in validation.labels]
    plan = _plan(stock, validation, validation.labels)
    plan += [(sampler, label) for sampler, label in _plan(stock, training, unvalidated) if label]
    fixed = FixedSamples(plan, job.seed)
    truth = fixed.truth(stock.labels)
    windows = Counter(example.label for example in stock.validation)

    def choose_thresholds(scores: NDArray[np.float32]) -> dict[str, float]:
        return {
            label: choose_threshold(scores[:, index], truth[:, index], windows[label])
            for index, label in enumerate(stock.labels)
        }

    def calibration() -> Iterator[Picture]:
        rng = np.random.default_rng(job.seed)
        for _ in range(_CALIBRATION_SAMPLES):
            yield training.draw(training.draw_label(rng), rng).picture

    info = ModelInfo(
        name=job.out.stem,
        labels=stock.labels,
        thresholds=dict.fromkeys(stock.labels, DEFAULT_THRESHOLD),
        front_end=stock.front_end,
        provenance={
            "made_by": f"edge-train {version('edge-classify')}",
            "seed": job.seed,
            "recipe": recipe.model_dump(
                mode="json", exclude={"studies": True, "network": {"imagenet_weights"}}
            ),
            "data_sha256": stock.fingerprint,
            "training_recordings": len(stock.split.train),
            NEGATIVE_CLASS: stock.negative_label,
        },
    )
    pictures = (sample.picture for _, sample in fixed)
    return quantize(network, info, calibration(), pictures, truth, choose_thresholds)
