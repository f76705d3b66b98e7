"""Examples as a person counts them: a call in a table, or a whole clip with all its windows."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from edge_classify_train.data.split import evenly_spaced
from edge_classify_train.dataset.example import Example

_WINDOWS_OF_A_CLIP = 8


@dataclass(frozen=True, slots=True)
class LabelledSound:
    label: str
    group: str
    windows: tuple[Example, ...]


def labelled_sounds(examples: Iterable[Example], most: int, seed: int) -> list[LabelledSound]:
    """At most so many of each class, drawn at random."""
    by_label: dict[str, dict[object, list[Example]]] = defaultdict(lambda: defaultdict(list))
    for number, example in enumerate(examples):
        if example.label:
            by_label[example.label][number if example.call else example.entry].append(example)
    rng, sounds = np.random.default_rng(seed), []
    for label, by_sound in sorted(by_label.items()):
        own = list(by_sound.values())
        for index in sorted(rng.permutation(len(own))[:most]):
            windows = evenly_spaced(own[index], _WINDOWS_OF_A_CLIP)
            sounds.append(LabelledSound(label, windows[0].entry.group, tuple(windows)))
    return sounds
