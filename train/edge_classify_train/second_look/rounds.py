"""Which sounds meet in which scenes."""

from collections.abc import Iterator
from typing import Literal

from numpy.random import Generator

from edge_classify.detect.context import FRONT_END
from edge_classify_train.second_look.scenes import (
    LongScene,
    as_recorded,
    in_own_noise,
    one_call_of,
    scene_of,
    with_sound,
)
from edge_classify_train.second_look.sounds import (
    AUDIBLE,
    BAT,
    INSECT,
    MAMMAL,
    NOISE,
    SCENE_S,
    Recordings,
    Sound,
    synthetic_sound,
)
from edge_classify_train.synth import bats, mammals
from edge_classify_train.synth.machines import MACHINES, card_writes
from edge_classify_train.synth.signals import pick
from edge_classify_train.synth.voices import Voices

_BRIEF_S = 1.2
_OTHERS = {BAT: 5.5, NOISE: 3.2, AUDIBLE: 1.5, INSECT: 0.7}
_REAL_SHARES = {MAMMAL: 0.4, BAT: 0.55, NOISE: 0.2, INSECT: 0.4, AUDIBLE: 1}
_TONAL_MACHINES = MACHINES | {card_writes: 0}
_LOW_VOICES: Voices = {mammals.shrew: 5, mammals.sustained_calls: 3, mammals.dormouse: 2}
_CLIP_VOICES = {MAMMAL: None, BAT: bats.BATS | {bats.near_horseshoe: 8, bats.social: 6}}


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

    These are machines' tones, low calls like bats' social calls, and faint calls in a pass or
    among insects.
    """
    match pick(rng, {"machine": 4, "low call": 2, BAT: 3, INSECT: 1.2}):
        case "machine":
            machine = synthetic_sound(NOISE, FRONT_END, rng, _TONAL_MACHINES)
            yield from (_alone(machine, rng) for _ in range(2))
        case "low call":
            noise = scene_of(draw_sound(NOISE, recordings, rng), FRONT_END, rng)
            yield as_recorded(noise, rng)
            for _ in range(2):
                mammal = synthetic_sound(MAMMAL, FRONT_END, rng, _LOW_VOICES, _BRIEF_S)
                yield _alone(mammal, rng)
                if len(noise.rest) >= FRONT_END.columns:
                    yield as_recorded(with_sound(noise, mammal, rng.uniform(19, 35), rng), rng)
        case company:
            scene = scene_of(draw_sound(company, recordings, rng), FRONT_END, rng)
            yield as_recorded(scene, rng)
            for _ in range(3 if len(scene.rest) >= FRONT_END.columns else 0):
                mammal = draw_sound(MAMMAL, recordings, rng, _BRIEF_S)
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


def clip_round(recordings: Recordings, rng: Generator) -> Iterator[LongScene]:
    """Show single calls of bats and small mammals, so that a short file is no cue to either."""
    group = pick(rng, {MAMMAL: 1, BAT: 2.5})
    if recordings.has(group) and rng.random() < _REAL_SHARES[group] / 2:
        scene = in_own_noise(recordings.changed_copy(group, rng), FRONT_END, rng)
    else:
        sound = synthetic_sound(group, FRONT_END, rng, _CLIP_VOICES[group], _BRIEF_S)
        scene = scene_of(sound, FRONT_END, rng)
    yield from (one_call_of(scene, rng) for _ in range(2))


def _alone(sound: Sound, rng: Generator) -> LongScene:
    return as_recorded(scene_of(sound, FRONT_END, rng), rng)


def draw_sound(
    group: str, recordings: Recordings, rng: Generator, longest_s: float = SCENE_S
) -> Sound:
    if recordings.has(group) and rng.random() < _REAL_SHARES[group]:
        sound = recordings.changed_copy(group, rng)
        if len(sound.power) > 1:
            return sound
    return synthetic_sound(NOISE if group == AUDIBLE else group, FRONT_END, rng, None, longest_s)


RoundKind = Literal["usual", "hard", "bouts", "clips"]
ROUNDS = {"usual": usual_round, "hard": hard_round, "bouts": bout_round, "clips": clip_round}
