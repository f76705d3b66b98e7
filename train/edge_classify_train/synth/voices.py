"""Every synthetic voice, by the label that it should get."""

from edge_classify.store.labels import NOISE
from edge_classify_train.synth.bats import BATS
from edge_classify_train.synth.insects import INSECTS
from edge_classify_train.synth.machines import MACHINES
from edge_classify_train.synth.rodents import RODENTS
from edge_classify_train.synth.signals import Voice
from edge_classify_train.synth.surroundings import SURROUNDINGS

VOICES: dict[str, dict[Voice, float]] = {
    "small_mammal": RODENTS,
    "bat": BATS,
    "insect": INSECTS,
    NOISE: MACHINES | SURROUNDINGS,
}
"""Each voice comes with its weight in a random draw."""
