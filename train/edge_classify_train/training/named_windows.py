"""Which windows of a long clip hold the sound that it is named after.

In a soundscape most hold only the chorus. Given the clip's label, they would teach the chorus.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from edge_classify.detect.front_end import FrontEnd
from edge_classify.names import is_negative
from edge_classify_train.console import with_progress
from edge_classify_train.dataset.labelled_sounds import LabelledSound
from edge_classify_train.networks.embedding import Embedder
from edge_classify_train.networks.emphasis import emphasis_of
from edge_classify_train.networks.head import weighted_features
from edge_classify_train.networks.ridge import regress

Presence = NDArray[np.float64]
"""For each window of a clip, from 0 (only background) to 1 (it holds the clip's sound)."""

_ROUNDS = 3
_IS_BACKGROUND = 0.5  # Of the score of the clip's best window.
_BACKGROUND_WEIGHT = 1.5  # Of a window of background, beside a whole example.


def folds_of(sounds: Sequence[LabelledSound]) -> NDArray[np.intp]:
    """Number the sets of examples that are left out together: a label's examples from one group.

    Where a label has a single group, each of its examples is left out alone.
    """
    groups = defaultdict(set)
    for sound in sounds:
        groups[sound.label].add(sound.group)
    numbers: dict[object, int] = {}
    keys = [(x.label, x.group) if len(groups[x.label]) > 1 else at for at, x in enumerate(sounds)]
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.intp)


def weights_of(presence: Presence) -> NDArray[np.float64]:
    """Weigh the windows of a clip. Those that hold its sound count as one example together."""
    return np.asarray(presence / presence.sum() + _BACKGROUND_WEIGHT * (1 - presence))


def presence_in(
    sounds: Sequence[LabelledSound], embedder: Embedder, front_end: FrontEnd
) -> list[Presence]:
    """Say how surely each window of each clip holds the clip's sound.

    A regression on the other clips scores a clip's windows for its label, and so scores best what
    the clips of a class share. Where the sound fills a clip, its windows score alike and are kept.
    """
    clips, lengths = Counter(each.label for each in sounds), [len(each.windows) for each in sounds]
    presence = [np.ones(length) for length in lengths]
    is_cut_to_calls = front_end.level == "floor"  # Then every window holds a strong call.
    if is_cut_to_calls or len(clips) < 2 or max(lengths) == 1:
        return presence
    shown = (window.shown(front_end) for each in sounds for window in each.windows)
    features = embedder(with_progress("Searching the clips", shown, sum(lengths)))
    is_own = (np.array([[each.label] for each in sounds]) == list(clips)).repeat(lengths, axis=0)
    is_named = [not is_negative(label) for label in clips]
    folds, weights = folds_of(sounds).repeat(lengths), np.ones(sum(lengths))
    emphasis = None
    for _ in range(_ROUNDS):
        targets = is_own * np.concatenate(presence)[:, None]
        linear = regress(weighted_features(features, emphasis), targets, weights, folds)
        scores = linear.left_out[is_own].astype(float)
        for at, own in enumerate(np.split(scores, np.cumsum(lengths)[:-1])):
            label = sounds[at].label
            if own.max() > 0 and clips[label] > 1 and not is_negative(label):
                presence[at] = ((own / own.max() - _IS_BACKGROUND) / (1 - _IS_BACKGROUND)).clip(0)
        weights = np.concatenate([weights_of(each) for each in presence])
        shares = np.concatenate([each / each.sum() for each in presence])
        emphasis = emphasis_of(features[0], is_own[:, is_named] * shares[:, None], folds)
    return presence
