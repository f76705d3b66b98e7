"""From a trained network to an int8 model that carries its thresholds and its provenance."""

from collections import Counter, defaultdict
from functools import partial
from importlib.metadata import version

import keras
import numpy as np
from numpy.typing import NDArray
from pydantic import JsonValue

from edge_classify.detect.model_file import ModelInfo
from edge_classify.names import NOISE
from edge_classify_quantize.agreement import Scorer
from edge_classify_quantize.prediction import predict
from edge_classify_quantize.quantize import Quantized, quantize
from edge_classify_train.console import console, with_progress
from edge_classify_train.dataset.dataset import Dataset
from edge_classify_train.dataset.sampler import Sampler
from edge_classify_train.evaluation.evaluate import LEARNED_FROM, NEGATIVE_CLASS, recording_id
from edge_classify_train.networks.catalogue import scores_each_cell
from edge_classify_train.synth.recording import is_ultrasonic
from edge_classify_train.training.animal_groups import groups_of_classes
from edge_classify_train.training.job import Job
from edge_classify_train.training.recipe import Recipe
from edge_classify_train.training.validation import (
    DEFAULT_THRESHOLD,
    FixedSamples,
    calibration_pictures,
    choose_threshold,
    quiet_threshold,
)


def export(
    network: keras.Model,
    job: Job,
    recipe: Recipe,
    dataset: Dataset,
    training: Sampler,
    validation: Sampler,
    threshold: float | None = None,
    parent: Scorer | None = None,
) -> Quantized:
    """A label's threshold is the recipe's, or else `threshold`, or else chosen on validation."""
    # Training samples stand in for a label without validation data, so that int8 is still checked.
    fixed = FixedSamples.of(validation, job.seed, or_else=training)
    samples = with_progress("Drawing sounds to check on", fixed)
    truth = np.array([[label in sample.calls for label in dataset.labels] for sample in samples])
    windows = Counter(example.label for example in validation.examples)

    # The bundled model's labels are groups, and a whole network's softmax already chooses one.
    names_ultrasonic_species = (
        is_ultrasonic(dataset.front_end)
        and scores_each_cell(network)
        and not recipe.synthetic.shares
    )
    least = 0.0
    if names_ultrasonic_species and not all(map(recipe.threshold_of, dataset.labels)):
        least = quiet_threshold(partial(predict, network), validation, job.seed)

    def choose_thresholds(scores: NDArray[np.float32]) -> dict[str, float]:
        return {
            label: recipe.threshold_of(label)
            or threshold
            or max(least, choose_threshold(scores[:, index], truth[:, index], windows[label]))
            for index, label in enumerate(dataset.labels)
        }

    rivals = _rivals(dataset) if names_ultrasonic_species else ()
    if recipe.backbone and len(dataset.labels) > 1:
        rivals = (dataset.labels,)  # Under 0.5, several scores of a softmax can pass.
    info = ModelInfo(
        name=job.out.stem,
        labels=dataset.labels,
        thresholds=dict.fromkeys(dataset.labels, DEFAULT_THRESHOLD),
        rivals=rivals,
        front_end=dataset.front_end,
        provenance=_provenance(job, recipe, dataset, training),
    )
    calibration = calibration_pictures(training, job.seed)
    console.print("Converting to int8.")
    pictures = (sample.picture for sample in with_progress("Comparing int8 with float", fixed))
    return quantize(network, info, calibration, pictures, truth, choose_thresholds, parent)


def _rivals(dataset: Dataset) -> tuple[tuple[str, ...], ...]:
    """The labels of each animal group that has several. Those of no group are rivals too."""
    by_group = defaultdict(list)
    groups = groups_of_classes(dataset.split.train, dataset.labels)
    for label, group in zip(dataset.labels, groups, strict=True):
        by_group[group or NOISE].append(label)
    return tuple(tuple(labels) for labels in by_group.values() if len(labels) > 1)


def _provenance(
    job: Job, recipe: Recipe, dataset: Dataset, training: Sampler
) -> dict[str, JsonValue]:
    entries = {example.entry.path: example.entry for example in training.examples}.values()
    sources = {(each.columns.get("source"), each.columns.get("licence")) for each in entries}
    met = {each.path for each in (*dataset.split.train, *dataset.split.validation)}
    # Model files are passed on, so local paths stay out of them.
    unwanted = {"weights", "teacher_weights", "studies", *recipe.keys_of_other_methods}
    settings = recipe.model_dump(mode="json", exclude=unwanted)
    settings.get("network", {}).pop("imagenet_weights", None)
    return {
        "made_by": f"edge-train {version('edge-classify')}",
        "seed": job.seed,
        "recipe": settings,
        "data_sha256": dataset.fingerprint,
        "training_recordings": len(entries),
        LEARNED_FROM: [*sorted(set(map(recording_id, met)))],
        "sources": [
            {"source": source, "licence": licence}
            for source, licence in sorted(sources, key=str)
            if source
        ],
        "untested_on": [*recipe.untested_on],
        "small_mammal_warning": recipe.small_mammal_warning,
        NEGATIVE_CLASS: dataset.negative_label,
    }
