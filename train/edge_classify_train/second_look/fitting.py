"""From measured candidates to the trees that judge them."""

import base64
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from edge_classify.config.loading import Section
from edge_classify.detect.judge import DEPTH, FORKS, TREE, Judge
from edge_classify.detect.second_look import SecondLook
from edge_classify_train.second_look.candidates import Candidate
from edge_classify_train.second_look.rounds import RoundKind
from edge_classify_train.second_look.sounds import BAT, MAMMAL
from edge_classify_train.synth import passes

_TREES = {MAMMAL: 500, BAT: 200}
_SOFTNESS = 2.5  # Divides the logit, so that clear calls score below 1 and can still be ranked.
_AMID_ECHOLOCATION = {passes.song.__name__, passes.harmonic_social_calls.__name__}
_GUESSED = {voice.__name__ for voice in passes.OTHER_LOOKALIKES}


class SecondLookPlan(Section):
    """The `second_look` section of a recipe."""

    rounds: dict[RoundKind, Annotated[int, Field(ge=0, le=1_000_000)]] = Field(default_factory=dict)
    """By kind. A round makes up to four scenes. The `starter` recipe gives the usual numbers."""
    caution: float = Field(default=0, ge=-10, le=10)
    """The log-odds, among the training candidates, at which the trees score a small mammal 0.5."""
    bat_caution: float = Field(default=0, ge=-10, le=10)


def fit_second_look(
    candidates: Sequence[Candidate], plan: SecondLookPlan, seed: int
) -> SecondLook | None:
    """Return None if the network found no small mammal, or raised no false alarm, to learn from."""
    small_mammal = _fit_judge(MAMMAL, candidates, plan.caution, seed)
    bat = _fit_judge(BAT, candidates, plan.bat_caution, seed)
    return SecondLook(small_mammal=small_mammal, bat=bat) if small_mammal else None


def _fit_judge(
    group: str, candidates: Sequence[Candidate], caution: float, seed: int
) -> Judge | None:
    from sklearn.ensemble import HistGradientBoostingClassifier

    own = [each for each in candidates if each.group == group and _weight_of(each)]
    if len({each.is_true for each in own}) < 2:
        return None
    names = tuple(own[0].measures)
    forest = HistGradientBoostingClassifier(
        max_iter=_TREES[group],
        learning_rate=0.07,
        max_depth=DEPTH,
        max_leaf_nodes=None,
        max_features=0.15,
        max_bins=63,
        l2_regularization=5,
        early_stopping=False,
        random_state=seed,
    ).fit(
        np.array([[each.measures[name] for name in names] for each in own], np.float32),
        [each.is_true for each in own],
        [_weight_of(each) for each in own],
    )
    return judge_of(forest, names, caution)


def judge_of(forest: Any, names: Sequence[str], caution: float) -> Judge:
    """Copy the trees out of a fitted classifier. Scikit-learn has no public way to read them."""
    trees = np.zeros(forest.n_iter_, TREE)
    for tree, [predictor] in zip(trees, forest._predictors, strict=True):
        _copy_tree(predictor.nodes, tree)
    bias = (forest._baseline_prediction.item() - caution) / _SOFTNESS
    return Judge(inputs=tuple(names), trees=base64.b64encode(trees.tobytes()), bias=round(bias, 6))


def _copy_tree(nodes: NDArray[np.void], tree: np.void) -> None:
    """Fill a full tree. A leaf that comes early is repeated on both sides below."""
    places = [nodes[0]]
    for fork in range(FORKS):
        node = places[fork]
        tree["inputs"][fork], tree["limits"][fork] = node["feature_idx"], node["num_threshold"]
        places += [node, node] if node["is_leaf"] else [nodes[node["left"]], nodes[node["right"]]]
    tree["leaves"] = [node["value"] / _SOFTNESS for node in places[FORKS:]]


def _weight_of(candidate: Candidate) -> float:
    """Count a guessed voice for less. Without its bat, a bat's song is as good as a rodent's."""
    if candidate.is_true or candidate.group != MAMMAL:
        return candidate.weight
    if _GUESSED.intersection(candidate.sounds):
        return 0.4
    if _AMID_ECHOLOCATION.intersection(candidate.sounds):
        return 0.5 * (max(candidate.measures["bat_near"], candidate.measures["bat_far"]) >= 0.4)
    return 1
