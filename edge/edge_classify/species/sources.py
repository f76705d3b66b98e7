"""Reading named sounds from verdicts, from a folder for each class, or from a learned model.

`learn` and `edge-train fit` both read the names of their examples through this module.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from edge_classify.audio.layout import BadAudio
from edge_classify.batch.analysis import analyse
from edge_classify.detect.events import Event
from edge_classify.detect.learned import KeptExample
from edge_classify.detect.model import Model
from edge_classify.detect.naming import LEAST_REJECTIONS
from edge_classify.errors import UserError
from edge_classify.names import NOISE, is_negative, label_key, parse_name, verdict_kind
from edge_classify.recorders.discovery import RECORDING_NAME, Found, discover, printable
from edge_classify.recorders.recording import Recording, read_recording
from edge_classify.recorders.timekeeping import site_time, survey_night
from edge_classify.sound.box import Box
from edge_classify.sound.event_sound import MARGIN_S, NoSound, Sound, event_sound
from edge_classify.species.clip_features import found_again, network_label, with_shape
from edge_classify.species.examples import (
    Example,
    ExampleSource,
    Media,
    NamedSound,
    Unused,
    attached_media,
    media_of,
    short_id,
)
from edge_classify.store.analyses import judged_public_ids, stored_features
from edge_classify.store.connection import Store
from edge_classify.store.records import EventRow, public_event_id
from edge_classify.store.selection import decided_events
from edge_classify.store.survey_settings import model_uses
from edge_classify.store.verdicts import checked_name
from edge_classify.wording import hint

_ONE_ANIMAL = re.compile(
    r"\d|\b(adult|female|first|injured|juvenile|male|my|old|other|second|third|young)\b", re.I
)

# The events of one label that a file gives.
_MOST_CALLS = 10  # Its faintest are the likeliest to be something else.
_MOST_FALSE_ALARMS = LEAST_REJECTIONS - 1  # So one misfiled recording hides no animal.
_MOST_READ_AGAIN = 400  # Of one name, where the results hold no features or no shape.
_MISPLACED = "other sound"  # Format 2 does not say what its misplaced examples are.

_Audio = tuple[int, int]  # Its length and checksum.


class JudgedSound(NamedTuple):
    """A sound that a person verified, or rejected and so named noise."""

    event: EventRow
    name: str

    @property
    def states_a_doubt(self) -> bool:
        return not parse_name(self.name).can_be_class


class ClassFolder(NamedTuple):
    """The folder that names a file's class, and the one within that. Either may be empty."""

    name: str
    subfolder: str

    @property
    def states_a_doubt(self) -> bool:
        return not parse_name(self.name).can_be_class


def judged_sounds(store: Store) -> list[JudgedSound]:
    """Unjudged events are never examples, as a model would only learn its own mistakes."""
    return [JudgedSound(event, event.final_label or NOISE) for event in decided_events(store)]


def class_folder_of(found: Found) -> ClassFolder:
    """Species may be sorted into folders with broader names, as in Bats/Myotis/Myotis nattereri."""
    folders = [" ".join(each.split()) for each in found.place.split("/")[:-1]]
    while len(folders) > 1 and _is_narrower(folders[1], folders[0]):
        del folders[0]
    name, subfolder, *_ = *folders, "", ""
    return ClassFolder(name, subfolder.casefold())


def _is_narrower(name: str, other: str) -> bool:
    """Test whether a subfolder is a class. "Myotis 1" and "young mouse" are single animals."""
    inner, outer = parse_name(name), parse_name(other)
    is_within = inner.lies_under(outer) and not outer.lies_under(inner)
    is_one_animal = _ONE_ANIMAL.search(name) or (inner.taxon and not inner.is_wholly_known)
    return is_negative(name) or bool(is_within and not is_one_animal)


def place_of(file: str, offset_s: float) -> str:
    return f"{file} at {offset_s:.1f} s"


def from_model(source: Model, model: Model) -> ExampleSource:
    """Take the examples that a learned model carries, to be used with `model`'s network."""
    name, learned = source.info.name, source.info.learned
    if learned is None:
        raise UserError(
            f"The model {name} holds no examples, as it was not "
            + hint(
                "written by edge-classify learn. To learn with its network, give it as --model.",
                "saved under Species.",
            )
        )
    if source.network_id != model.network_id:
        raise UserError(
            f"The model {name} was learned with another network than that of {model.info.name}, "
            "so their examples cannot be compared. Ask for the recordings or the results from "
            "which it was learned"
            + hint(", or give it to edge-classify learn as --model too.", ".")
        )
    items: list[NamedSound | Unused] = []
    for label, group in learned.groups.items():
        classes = [(each, species.examples) for each, species in group.species.items()]
        classes += [(label, group.unnamed), (_MISPLACED, group.misplaced), (NOISE, group.rejected)]
        for class_name, examples in classes:
            for number, kept in enumerate(examples, 1):
                # Format 2 keeps only the features, so all its examples count as one recording's.
                whole = kept.model_copy(
                    update={
                        "name": kept.name or class_name,
                        "key": kept.key or short_id(kept.features),
                        "recording": kept.recording or short_id(source.id),
                    }
                )
                example = Example(whole, label, 1, partial(attached_media, source.content, kept))
                items.append(NamedSound(whole.name, f"{whole.name}, example {number}", [example]))
    return ExampleSource(name, items)


def from_verdicts(store: Store, model: Model, name: str) -> ExampleSource:
    """Take the verified and the rejected events of a survey."""
    lowest = dict(model.info.thresholds)  # An event may have been found at a lower threshold.
    for use in model_uses(store):
        lowest |= {k: min(v, use.thresholds.get(k, 1)) for k, v in lowest.items()}
    items = list(_judged_sounds(store, model.with_thresholds(lowest)))
    return ExampleSource(name, items, frozenset(judged_public_ids(store)))


def _judged_sounds(store: Store, model: Model) -> Iterator[NamedSound | Unused]:
    assert model.network_id
    read_again: Counter[str] = Counter()
    for judged in judged_sounds(store):
        row, name = judged
        place, label = place_of(row.file, row.offset_s), network_label(row, model)
        if judged.states_a_doubt:
            yield Unused(name, place, "its name states a doubt")
            continue
        features = stored_features(store, row.id, model.network_id)
        if label and features and features.values:
            if not features.shape and read_again[name] < _MOST_READ_AGAIN:
                features = with_shape(store, row, features, model)
                read_again[name] += 1
            events = [replace(row.event, label=label, features=features)]
        elif read_again[name] < _MOST_READ_AGAIN:
            try:
                events = found_again(store, row, model)
            except NoSound:
                yield Unused(name, place, "it has no clip, and its recording is gone")
                continue
            read_again[name] += 1
        else:
            continue
        if name == NOISE:  # Whatever else is found there was not rejected.
            events = [each for each in events if each.label == row.detected_as]
        yield NamedSound(name, place, [_judged(store, row, name, event) for event in events])


def _judged(store: Store, row: EventRow, name: str, event: Event) -> Example:
    kept = KeptExample(
        features="",
        key=row.event_id,
        name=name,
        recording=short_id(row.fingerprint),
        night=short_id(row.site_night if row.trusted_night else None),
    )
    return replace(_example(kept, event, partial(event_sound, store.folder, row)), event_id=row.id)


def _example(kept: KeptExample, event: Event, sound: Callable[[], Sound]) -> Example:
    def media() -> Media:
        try:
            return media_of(sound(), Box.of(event))
        except NoSound:
            return Media()

    assert event.features
    features = {"features": event.features.values.hex(), "shape": event.features.shape.hex()}
    return Example(kept.model_copy(update=features), event.label, event.score, media)


def from_folders(root: Path, model: Model, time_expansion: int | None = None) -> ExampleSource:
    """Take the recordings in a folder that has a folder for each species."""
    return ExampleSource(printable(str(root)), list(_filed_sounds(root, model, time_expansion)))


def _filed_sounds(
    root: Path, model: Model, time_expansion: int | None
) -> Iterator[NamedSound | Unused]:
    discovery = discover([root], RECORDING_NAME)
    if not any(found.class_folder for found in discovery.files):
        raise UserError(
            f"{root} holds no results, and no folders of recordings. Give the folder that was "
            "given as --out, or one that has a folder of recordings for each species."
        )
    for unreadable in discovery.unreadable_folders:
        yield Unused("", str(unreadable.path), unreadable.reason)
    yield from _empty_folders(root, discovery.files)
    by_audio: dict[_Audio, list[NamedSound]] = defaultdict(list)
    for found in discovery.files:
        folder_name, subfolder = folder = class_folder_of(found)
        if not folder_name:
            yield Unused("", found.place, "it is in no species' folder")
        elif folder.states_a_doubt:
            yield Unused(folder_name, found.place, "its folder's name states a doubt")
        else:
            name = NOISE if verdict_kind(folder_name) == "rejected" else checked_name(folder_name)
            try:
                audio, sound = _from_file(name, subfolder, found, model, time_expansion)
                by_audio[audio].append(sound)
            except UserError as error:
                yield Unused(name, found.place, str(error))
            except OSError as error:
                yield Unused(name, found.place, f"it could not be read: {error}")
    for copies in by_audio.values():
        yield from _once_for_each_name(copies)


def _empty_folders(root: Path, files: list[Found]) -> Iterator[Unused]:
    filled = {found.place.partition("/")[0] for found in files}
    for path in sorted(root.iterdir()):
        if path.is_dir() and not path.name.startswith(".") and printable(path.name) not in filled:
            yield Unused("", printable(path.name), "the folder holds no recordings")


def _once_for_each_name(copies: list[NamedSound]) -> Iterator[NamedSound | Unused]:
    """A recording may hold a bat and a mouse. But which call is which of two bats is not known."""
    first: dict[str, NamedSound] = {}
    for sound in copies:
        original = first.setdefault(label_key(sound.name), sound)
        rival = next((each for each in copies if _contradict(each.name, sound.name)), None)
        if rival:
            yield Unused(sound.name, sound.place, f"{rival.place} is the same recording")
        elif original is not sound:
            yield Unused(sound.name, sound.place, f"it is a copy of {original.place}")
        else:
            yield sound


def _contradict(name: str, other: str) -> bool:
    first, second = parse_name(name), parse_name(other)
    in_two_groups = len({first.group, second.group} - {None}) == 2
    return not (in_two_groups or first.lies_under(second) or second.lies_under(first))


def _from_file(
    name: str, subfolder: str, found: Found, model: Model, time_expansion: float | None
) -> tuple[_Audio, NamedSound]:
    recording = read_recording(found, time_expansion)
    if problem := recording.problem or recording.rate_problem(model.info.front_end.min_sample_rate):
        raise UserError(str(problem))
    analysis = analyse(recording, model)
    examples = []
    taken: Counter[str] = Counter()
    for each in sorted(analysis.detections, key=lambda each: -each.event.score):
        event, channel = each.event, each.channel
        taken[event.label] += 1
        if taken[event.label] <= (_MOST_FALSE_ALARMS if name == NOISE else _MOST_CALLS):
            kept = KeptExample(
                features="",
                key=public_event_id(recording.fingerprint, channel, event.offset_s, event.label),
                name=name,
                recording=short_id(recording.fingerprint),
                night=short_id(subfolder or _night(recording)),
            )
            examples.append(_example(kept, event, partial(_sound_in, recording, channel, event)))
    return (analysis.heard_frames, analysis.checksum), NamedSound(name, found.place, examples)


def _night(recording: Recording) -> str | None:
    if recording.start_time and not recording.doubtful_clock:
        at_site = site_time(recording.start_time, longitude=recording.longitude)
        return f"{recording.recorder} {survey_night(at_site)}"
    return None


def _sound_in(recording: Recording, channel: int, event: Event) -> Sound:
    rate = recording.sample_rate
    assert rate
    try:
        block = recording.span(event.offset_s - MARGIN_S, event.duration_s + 2 * MARGIN_S)
    except (OSError, BadAudio) as error:
        raise NoSound(recording.place) from error
    return Sound(block.samples[:, channel], rate, block.start_frame / rate)
