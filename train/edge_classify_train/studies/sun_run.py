"""One run of Sun et al.'s studies: a draw of examples, a fit, and a test on other groups."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from edge_classify.errors import UserError
from edge_classify_train.dataset.labelled_sounds import LabelledSound
from edge_classify_train.dataset.sampler import Sampler
from edge_classify_train.evaluation.metrics import Metrics
from edge_classify_train.studies.study import Condition, Figures
from edge_classify_train.training.recipe import Recipe
from edge_classify_train.training.transfer import Embedders, learn, views_of

FEWEST = 3
_TEST_SHARE = 0.3
_SLOWER_WHEN_PRETRAINED = 0.05


def draw(
    examples: Sequence[LabelledSound], sizes: Mapping[str, int], rng: Generator
) -> tuple[list[LabelledSound], list[LabelledSound]]:
    """So many examples of each class to learn from, and the rest that share no group with them."""
    groups = sorted({each.group for each in examples})
    rank = dict(zip(groups, rng.permutation(len(groups)), strict=True))
    reserved: set[str] = set()
    counts = [Counter(each.group for each in examples if each.label == label) for label in sizes]
    for own in counts:
        for group in sorted(own, key=rank.__getitem__)[:-1]:
            held = sum(own[each] for each in reserved)
            if held and held + own[group] > _TEST_SHARE * own.total():
                break
            if all(other.keys() - reserved - {group} for other in counts):  # Each must be learned.
                reserved.add(group)
    training: list[LabelledSound] = []
    for label, size in sizes.items():
        pool = [each for each in examples if each.label == label and each.group not in reserved]
        training += [pool[index] for index in rng.permutation(len(pool))[:size]]
    seen = {each.group for each in training}
    return training, [each for each in examples if each.label in sizes and each.group not in seen]


@dataclass
class SunRuns:
    """Runs of one seed draw the same classes and examples, whatever else differs."""

    recipe: Recipe
    examples: Sequence[LabelledSound]
    sampler: Sampler
    """Of synthetic sound alone."""

    def __post_init__(self) -> None:
        self._embedders = Embedders(self.sampler, seed=0)

    @property
    def labels(self) -> list[str]:
        return sorted({each.label for each in self.examples})

    def measure(self, condition: Condition, seed: int) -> Figures:
        metrics, training = self._run(condition, seed)
        counts = Counter(each.label for each in training).values()
        return {name: estimate.value for name, estimate in metrics.overall.items()} | {
            "mean_examples": float(np.mean(list(counts))),
            "fewest_examples": min(counts),
        }

    def recalls(self, condition: Condition, seed: int) -> Figures:
        per_class = self._run(condition, seed)[0].per_class
        return {label: each.figures["recall"].value for label, each in per_class.items()}

    def _run(self, condition: Condition, seed: int) -> tuple[Metrics, list[LabelledSound]]:
        rng = np.random.default_rng(seed)
        labels = [self.labels[index] for index in rng.permutation(len(self.labels))]
        labels = labels[: int(condition["classes"])]
        size = int(condition["examples"])
        # Imbalanced classes range from the fewest up, so as to have the same mean.
        uneven = np.linspace(min(size, FEWEST), max(size, 2 * size - FEWEST), len(labels)).round()
        sizes = [size] * len(labels) if condition["balanced"] else uneven.astype(int).tolist()
        training, test = draw(self.examples, dict(zip(labels, sizes, strict=True)), rng)
        recipe = self._recipe_for(condition)
        if not test:
            raise UserError(
                "No group is left to test on. Add recordings of other animals or sites."
            )
        views = views_of(training, self.sampler, recipe, self._embedders)
        return learn(views, self._embedders, recipe, seed).test(test), training

    def _recipe_for(self, condition: Condition) -> Recipe:
        recipe, start = self.recipe, condition["start"]
        backbone, tuning = condition["backbone"], recipe.studies.tuning
        gentle = tuning.model_copy(
            update={"learning_rate": _SLOWER_WHEN_PRETRAINED * tuning.learning_rate}
        )
        teacher = "resnet50" if recipe.backbone == "slim" else recipe.backbone
        weights_of = {teacher: recipe.teacher_weights, recipe.backbone: recipe.weights}
        return recipe.model_copy(
            update={
                "backbone": backbone,
                "weights": recipe.weights if backbone == recipe.backbone else None,
                "augment": recipe.augment if condition["augmented"] else None,
                "transfer": start in ("frozen", "fine-tuned"),
                "tuning": {"frozen": None, "fine-tuned": gentle}.get(str(start), tuning),
                "teacher": teacher if start == "distilled" else None,
                "teacher_weights": weights_of[teacher],
            }
        )
