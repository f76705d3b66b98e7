"""Which sounds meet in which scenes."""

from collections.abc import Iterator
from typing import Literal

from numpy.random import Generator

from edge_classify.detect.ridges import FRONT_END
from edge_classify_train.second_look.scenes import LongScene, as_recorded, scene_of, with_sound
from edge_classify_train.second_look.sounds import (
    AUDIBLE,
    BAT,
    INSECT,
    MAMMAL,
    NOISE,
    Recordings,
    Sound,
    synthetic_sound,
)
from edge_classify_train.synth import mammals
from edge_classify_train.synth.machines import MACHINES, card_writes
from edge_classify_train.synth.signals import pick
from edge_classify_train.synth.voices import Voices

_OTHERS = {BAT: 5.5, NOISE: 3.2, AUDIBLE: 1.5, INSECT: 0.7}
_REAL_SHARES = {MAMMAL: 0.4, BAT: 0.55, NOISE: 0.2, INSECT: 0.4, AUDIBLE: 1}
_TONAL_MACHINES = MACHINES | {card_writes: 0}
_LOW_VOICES: Voices = {mammals.shrew: 5, mammals.sustained_calls: 2, mammals.dormouse: 1}


def usual_round(recordings: Recordings, rng: Generator) -> Iterator[LongScene]:
    """Draw a sound that is no small mammal, and show it without one and perhaps with one."""
    other = draw_sound(pick(rng, _OTHERS), recordings, rng)
    scene = scene_of(other, FRONT_END, rng)
    if not other.is_clip and rng.random() < 0.15:
        second = draw_sound(pick(rng, {BAT: 2, INSECT: 2, NOISE: 1}), recordings, rng)
        scene = scene if second.is_clip else with_sound(scene, second, rng.uniform(15, 50), rng)
    yield as_recorded(scene, rng)
    if other.source is None:  # It was slow to make, and its next scene is unlike the first.
        yield _alone(other, rng)
    if rng.random() < 0.4:
        mammal = draw_sound(MAMMAL, recordings, rng)
        yield _alone(mammal, rng)
        if len(scene.rest) >= FRONT_END.columns:
            yield as_recorded(with_sound(scene, mammal, rng.uniform(17, 50), rng), rng)


def hard_round(recordings: Recordings, rng: Generator) -> Iterator[LongScene]:
    """Show more of what the usual rounds teach least well.

    These are machines' tones, low calls like bats' social calls, and faint calls in a pass.
    """
    match pick(rng, {"machine": 4.5, "low call": 2, "in a pass": 3.5}):
        case "machine":
            machine = synthetic_sound(NOISE, FRONT_END, rng, _TONAL_MACHINES)
            yield from (_alone(machine, rng) for _ in range(2))
        case "low call":
            yield _alone(synthetic_sound(MAMMAL, FRONT_END, rng, _LOW_VOICES), rng)
        case _:
            scene = scene_of(draw_sound(BAT, recordings, rng), FRONT_END, rng)
            yield as_recorded(scene, rng)
            for _ in range(2 if len(scene.rest) >= FRONT_END.columns else 0):
                mammal = draw_sound(MAMMAL, recordings, rng)
                yield as_recorded(with_sound(scene, mammal, rng.uniform(19, 35), rng), rng)


def bout_round(recordings: Recordings, rng: Generator) -> Iterator[LongScene]:
    """Show whole bouts during a pass, or any repeated call beside a bat would seem its song."""
    scene = scene_of(draw_sound(BAT, recordings, rng), FRONT_END, rng)
    even = synthetic_sound(MAMMAL, FRONT_END, rng, {mammals.even_bout: 1})
    if rng.random() < 0.3:
        yield _alone(even, rng)
    if len(scene.rest) >= FRONT_END.columns:
        for mammal in even, draw_sound(MAMMAL, recordings, rng):
            yield as_recorded(with_sound(scene, mammal, rng.uniform(22, 60), rng), rng)


def _alone(sound: Sound, rng: Generator) -> LongScene:
    return as_recorded(scene_of(sound, FRONT_END, rng), rng)


def draw_sound(group: str, recordings: Recordings, rng: Generator) -> Sound:
    if recordings.has(group) and rng.random() < _REAL_SHARES[group]:
        sound = recordings.changed_copy(group, rng)
        if len(sound.power) > 1:
            return sound
    return synthetic_sound(NOISE if group == AUDIBLE else group, FRONT_END, rng)


RoundKind = Literal["usual", "hard", "bouts"]
ROUNDS = {"usual": usual_round, "hard": hard_round, "bouts": bout_round}
