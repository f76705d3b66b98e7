"""What there is to learn from: events that a person has named, with their features."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from hashlib import sha256
from itertools import islice, zip_longest
from typing import NamedTuple

import numpy as np
from scipy import fft

from edge_classify.detect.calls import call_band_hz
from edge_classify.detect.learned import KeptExample, PictureAxes
from edge_classify.detect.model import Model
from edge_classify.detect.model_file import read_attachment
from edge_classify.names import GROUPS, NOISE, group_of, label_key, parse_name
from edge_classify.sound.box import Box
from edge_classify.sound.event_sound import Sound
from edge_classify.sound.sonogram import Sonogram, Span, close_up, draw

_COLUMNS, _ROWS = 128, 64
_KEPT_BELOW_CALL = 0.7  # Of its lowest frequency. Wind and speech lie further down, and are cut.

MOST_EXAMPLES = 200
"""Of one name and label. More add time and size, and no accuracy."""


class Media(NamedTuple):
    picture: Sonogram | None = None
    sound: Sound | None = None


def media_of(sound: Sound, event: Box) -> Media:
    """Draw the loudest half second of an event, and keep its sound at 8 bits a sample."""
    view = close_up(sound, event)
    spectrum = fft.rfft(view.floats)
    lowest_hz = _KEPT_BELOW_CALL * call_band_hz(event.low_hz, event.high_hz)[0]
    spectrum[: 1 + int(lowest_hz * len(view.samples) / view.sample_rate)] = 0
    samples = fft.irfft(spectrum, len(view.samples))
    steps = (samples * (127 / (np.abs(samples).max() or 1))).round().astype(np.int8)
    return Media(draw(view, event, _COLUMNS, _ROWS), _as_sound(steps.tobytes(), view.sample_rate))


def attach(example: KeptExample, media: Media, files: dict[str, bytes]) -> KeptExample:
    """Add an example's picture and sound to the files for a model. Return it with their scales."""
    axes = None
    if picture := media.picture:
        files[_picture_file(example)] = picture.png
        axes = PictureAxes(
            ms=_rounded(picture.ms),
            khz=_rounded(picture.khz),
            event_ms=_rounded(picture.event_ms),
            event_khz=_rounded(picture.event_khz),
        )
    if media.sound:
        files[_sound_file(example)] = (media.sound.samples // 256).astype(np.int8).tobytes()
    rate = media.sound.sample_rate if media.sound else None
    return example.model_copy(update={"picture": axes, "sample_rate": rate})


def attached_media(content: bytes, example: KeptExample) -> Media:
    """Read what the model file with this content holds of one of its examples."""
    picture, sound = None, None
    if (axes := example.picture) and (png := read_attachment(content, _picture_file(example))):
        spans = axes.ms, axes.khz, axes.event_ms, axes.event_khz
        picture = Sonogram(png, *map(Span._make, spans))
    if example.sample_rate and (steps := read_attachment(content, _sound_file(example))):
        sound = _as_sound(steps, example.sample_rate)
    return Media(picture, sound)


def _as_sound(steps: bytes, sample_rate: int) -> Sound:
    return Sound(np.frombuffer(steps, np.int8).astype(np.int16) * 256, sample_rate, 0.0)


def _rounded(span: Span) -> tuple[float, float]:
    return round(span.low, 2), round(span.high, 2)


def _picture_file(example: KeptExample) -> str:
    return f"examples/{example.key}.png"


def _sound_file(example: KeptExample) -> str:
    return f"examples/{example.key}.s8"


@dataclass(frozen=True, slots=True)
class Example:
    kept: KeptExample
    label: str
    """The label that the network gave it, with `score`."""
    score: float
    media: Callable[[], Media]
    event_id: int | None = None
    """Its id in the results from which it was read."""
    source: str = ""
    place: str = ""
    """Where to look for it. It includes the source, if there are several."""

    @property
    def name(self) -> str:
        return self.kept.name

    @property
    def occasion(self) -> str:
        """Examples that share this may be of one animal."""
        return self.kept.night or self.kept.recording


@dataclass(frozen=True, slots=True)
class NamedSound:
    """A recording or a judged event, and all that the network finds in it under any label."""

    name: str
    place: str
    examples: list[Example]


@dataclass(frozen=True, slots=True)
class Unused:
    name: str
    place: str
    reason: str


@dataclass(frozen=True, slots=True)
class ExampleSource:
    """The sounds of one results folder, one folder of recordings or one learned model."""

    name: str
    items: list[NamedSound | Unused]
    judged_keys: frozenset[str] = frozenset()
    """The sounds that have had any verdict here, even one that was undone or is unsure."""


@dataclass(slots=True)
class Examples:
    """`groups` has the names that become species. The other names are no rival to them."""

    groups: dict[str, str] = field(default_factory=dict)
    examples: list[Example] = field(default_factory=list)
    unused: list[Unused] = field(default_factory=list)
    own_labels: dict[str, str | None] = field(default_factory=dict)
    """For each name but noise, the label under which its calls should be found, if any."""

    def of_species(self, name: str) -> list[Example]:
        return [e for e in self.examples if (e.name, e.label) == (name, self.groups[name])]

    def is_of_a_species(self, example: Example) -> bool:
        return self.groups.get(example.name) == example.label

    def includes(self, broad: str, name: str) -> bool:
        """Tell whether an animal that is called `name` is also rightly called `broad`."""
        if broad == name:
            return True
        is_same_group = broad in self.groups and self.groups[broad] == self.groups.get(name)
        inner, outer = parse_name(name), parse_name(broad)
        return is_same_group and bool(inner.lies_under(outer)) and not outer.lies_under(inner)

    def may_agree(self, name: str, other: str) -> bool:
        return self.includes(name, other) or self.includes(other, name)


def short_id(text: str | None) -> str:
    """Hash a recording's or a night's identity, so that a shared model names no site."""
    return sha256(text.encode(errors="replace")).hexdigest()[:12] if text else ""


def gather(sources: Sequence[ExampleSource], model: Model) -> Examples:
    """Pool the sources. Where several hold the same sound, the last one's word on it stands."""
    found = Examples()
    by_name: dict[str, list[NamedSound]] = defaultdict(list)
    spellings: dict[str, str] = {label_key(NOISE): NOISE}
    for item in _each_sound_once(sources):
        if isinstance(item, Unused):
            found.unused.append(item)
        else:
            by_name[spellings.setdefault(label_key(item.name), item.name)].append(item)
    for name, sounds in sorted(by_name.items()):
        label = None
        if name != NOISE:
            found.own_labels[name] = label = _own_label(name, sounds, model)
        found.unused += _not_found(name, label, sounds)
        found.examples += _examples(name, sounds, own_label=label)
    usable = {e.name for e in found.examples if e.label == found.own_labels.get(e.name)}
    not_species = set(map(label_key, model.info.labels))
    for name in sorted(usable):
        if label_key(name) not in not_species and not parse_name(name).is_group:
            found.groups[name] = str(found.own_labels[name])
    return found


def _each_sound_once(sources: Sequence[ExampleSource]) -> Iterator[NamedSound | Unused]:
    settled: dict[str, tuple[str, str] | None] = {}  # By key, the name that stands and its source.
    for source in reversed(sources):
        own: dict[str, tuple[str, str] | None] = dict.fromkeys(source.judged_keys)
        for item in source.items:
            place = f"{item.place} in {source.name}" if len(sources) > 1 else item.place
            if isinstance(item, Unused):
                yield replace(item, place=place)
                continue
            new = [
                replace(each, source=source.name, place=place)
                for each in item.examples
                if each.kept.key not in settled
            ]
            own |= {each.kept.key: (item.name, source.name) for each in new}
            if new or not item.examples:
                yield NamedSound(item.name, place, new)
            elif (word := settled[item.examples[0].kept.key]) and (
                label_key(word[0]) != label_key(item.name)
            ):
                yield Unused(item.name, place, f"the same sound is named {word[0]} in {word[1]}")
        settled = own | settled


def _own_label(name: str, sounds: list[NamedSound], model: Model) -> str | None:
    """Return the label that a name is known to come under, or else most of its sounds' label."""
    labels = {label_key(label): label for label in model.info.thresholds}
    if known := labels.get(label_key(name)) or labels.get(label_key(group_of(name) or "")):
        return known
    votes = Counter(max(s.examples, key=lambda e: e.score).label for s in sounds if s.examples)
    voted = max(sorted(votes), key=votes.__getitem__, default=None)
    is_understood = group_of(name) or parse_name(name).is_other_sound
    # A bird that became a species of small_mammal would count as one.
    return None if voted in GROUPS and is_understood else voted


def _not_found(name: str, label: str | None, sounds: list[NamedSound]) -> Iterator[Unused]:
    for sound in sounds:
        labels = sorted({each.label for each in sound.examples})
        if not labels:
            nothing = "it gives no false alarm" if name == NOISE else "no call was found"
            yield Unused(name, sound.place, nothing)
        elif label and label not in labels:
            reason = (
                f"found as {' and '.join(labels)}, not as {label}. "
                "Events that resemble it will not be given a species"
            )
            yield Unused(name, sound.place, reason)


def _examples(name: str, sounds: list[NamedSound], own_label: str | None) -> Iterator[Example]:
    """Take examples from each night in turn.

    A recording may hold other animals, so other labels count only where its own is missing.
    """
    nights: dict[str, dict[str, list[Example]]] = defaultdict(dict)
    for sound in sounds:
        own = [each for each in sound.examples if each.label == own_label]
        for example in own or sound.examples:
            nights[example.label].setdefault(example.occasion, []).append(example)
    for _, by_night in sorted(nights.items()):
        in_turns = (each for turn in zip_longest(*by_night.values()) for each in turn if each)
        for example in islice(in_turns, MOST_EXAMPLES):
            yield replace(example, kept=example.kept.model_copy(update={"name": name}))
