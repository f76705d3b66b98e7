"""What helps a person to name an event: its likely names, and the verified examples most like it.

Nothing here is stored, and a suggestion is never a verdict.
"""

import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import numpy as np

from edge_classify.detect.features import Features, as_vectors
from edge_classify.detect.model import Model
from edge_classify.detect.naming import LikelyName, Namer, closeness_to
from edge_classify.errors import UserError
from edge_classify.names import NOISE, label_key, parse_name
from edge_classify.sound.box import Box
from edge_classify.sound.event_sound import Sound, event_sound
from edge_classify.sound.sonogram import Sonogram, close_up
from edge_classify.species import learning
from edge_classify.species.account import Suspect
from edge_classify.species.clip_features import features_of
from edge_classify.species.examples import Example, Media, gather, media_of
from edge_classify.species.fitting import fit
from edge_classify.species.sources import place_of
from edge_classify.store.analyses import judged_public_ids, stored_features, verified_events
from edge_classify.store.connection import Store
from edge_classify.store.labels import library_models
from edge_classify.store.records import EventRow
from edge_classify.store.review_queue import Queue, events_with_features
from edge_classify.store.selection import Selection, find_event
from edge_classify.store.survey_settings import survey_thresholds

MOST_NAMES = 5
MOST_SPECIES_SHOWN = 6
_SURVEY_KEY = "event-"

_AT_ONCE = 10_000


class AlikeExample(NamedTuple):
    """A verified example. `event_id` is None for one that a model carries."""

    key: str
    name: str
    likeness: float
    origin: str
    place: str
    event_id: int | None
    has_picture: bool
    has_sound: bool


class SharedModel:
    """The bundled model, loaded when it is first needed, and used by one thread at a time."""

    def __init__(self) -> None:
        self._model: Model | None = None
        self._lock = threading.Lock()

    @contextmanager
    def in_use(self) -> Iterator[Model]:
        model = self._model or self._load()
        with self._lock:
            yield model

    @property
    def network_id(self) -> str:
        """Return the network's id without waiting for a thread that is using the model."""
        return str((self._model or self._load()).network_id)

    def _load(self) -> Model:
        with self._lock:
            self._model = self._model or learning.with_features(Model.load())
            return self._model


@dataclass(slots=True)
class _Knowledge:
    """What is known while the survey's library holds these models."""

    model_ids: list[str]
    library: list[Model]
    model: Model
    namer: Namer | None = None
    examples: dict[str, Example] = field(default_factory=dict)
    """Those of the library's species, by key."""


class Suggester:
    """Suggests from one survey's library at once, and from its verdicts too after `learn`."""

    def __init__(self) -> None:
        self.model = SharedModel()
        self.suspects: list[Suspect] = []
        self._known: _Knowledge | None = None

    def learn(self, store: Store) -> list[str]:
        """Learn afresh from the verdicts and the library. Return the account for the user."""
        known = self._knowledge(store)
        with self.model.in_use():
            known.namer, self.suspects = None, []
            found = learning.survey_examples(store, known.model, known.library)
            learned, (lines, self.suspects) = learning.learn_from(found, known.model)
            known.namer = Namer(learned)
        return lines + learning.unused_model_notes(store, known.model, known.library)

    def likely_names(self, store: Store, event: EventRow) -> list[LikelyName]:
        """Rank the names that an event may have. Noise comes first if it is like the rejected.

        An event that was verified under a broad name gets only the names under that.
        """
        known = self._knowledge(store)
        namer = known.namer
        if not (namer and (features := self._features(store, event, known))):
            return []
        names = namer.likely_names(event.detected_as, features)
        if namer.namings(event.detected_as, [features])[0].false_alarm:
            names.insert(0, LikelyName(NOISE, None))
        return [each for each in names if _adds_to_verdict(each.name, event)][:MOST_NAMES]

    def likely_name(self, store: Store, event: EventRow) -> str | None:
        """Return the name that `learn` and `name` would give: a species, noise, or none."""
        known = self._knowledge(store)
        namer = known.namer
        if not (namer and (features := self._features(store, event, known))):
            return None
        thresholds = {name: each.score or 0 for name, each in survey_thresholds(store).items()}
        [naming] = namer.namings(event.detected_as, [features], thresholds)
        name = NOISE if naming.false_alarm else naming.label
        return name if name != event.detected_as and _adds_to_verdict(name, event) else None

    def alike_examples(
        self, store: Store, event: EventRow, per_species: int = 2
    ) -> list[AlikeExample]:
        """List the verified examples most like an event, by species, the likest species first."""
        known = self._knowledge(store)
        candidates = [*_in_survey(store, event, known.model), *_in_library(store, event, known)]
        if not (candidates and (features := self._features(store, event, known))):
            return []
        closeness = closeness_to(features, [each for _, each in candidates])
        by_species = defaultdict[str, list[AlikeExample]](list)
        for at in (-closeness).argsort(kind="stable").tolist():
            example = candidates[at][0]._replace(likeness=round(max(float(closeness[at]), 0), 2))
            by_species[label_key(example.name)].append(example)
        return [
            example._replace(name=examples[0].name)
            for examples in list(by_species.values())[:MOST_SPECIES_SHOWN]
            for example in sorted(examples, key=lambda each: not each.has_picture)[:per_species]
        ]

    def example_picture(self, store: Store, key: str) -> Sonogram:
        if row := _event_of(store, key):
            picture = media_of(event_sound(store.folder, row), Box.of(row)).picture
        else:
            picture = self._carried(store, key).picture
        if picture is None:
            raise UserError("The model that holds this example has no picture of it.")
        return picture

    def example_sound(self, store: Store, key: str) -> Sound:
        """Return the part of an example's sound that its picture shows."""
        if row := _event_of(store, key):
            return close_up(event_sound(store.folder, row), Box.of(row))
        if (sound := self._carried(store, key).sound) is None:
            raise UserError("The model that holds this example has no sound of it.")
        return sound

    def _carried(self, store: Store, key: str) -> Media:
        if (example := self._knowledge(store).examples.get(key)) is None:
            raise UserError("This example is no longer in the library. Reload the page.")
        return example.media()

    def _knowledge(self, store: Store) -> _Knowledge:
        model_ids = [each.model for each in library_models(store)]
        if (known := self._known) is None or known.model_ids != model_ids:
            with self.model.in_use() as bundled:
                known = self._known = _from_library(store, model_ids, bundled)
        return known

    def _features(self, store: Store, event: EventRow, known: _Knowledge) -> Features | None:
        stored = stored_features(store, event.id, str(known.model.network_id))
        if stored and stored.shape:
            return stored
        with self.model.in_use():
            return features_of(store, event, known.model)


def _from_library(store: Store, model_ids: list[str], bundled: Model) -> _Knowledge:
    library = learning.load_library(store)
    known = _Knowledge(model_ids, library, learning.base_model(library, bundled))
    sources = learning.library_sources(store, known.model, library)
    found = gather(sources, known.model)
    known.examples = {each.kept.key: each for each in found.examples if found.is_of_a_species(each)}
    if len(sources) == len(library) == 1:
        known.namer = library[0].namer
    elif found.examples:
        known.namer = Namer(fit(found, known.model.base_id))
    return known


def _adds_to_verdict(name: str, event: EventRow) -> bool:
    if event.verdict in (None, "unsure"):
        return True
    if not (event.final_label and name != NOISE):
        return False
    given, offered = parse_name(event.final_label), parse_name(name)
    is_only_the_label = given.key == label_key(event.detected_as)
    return is_only_the_label or (given.key != offered.key and bool(offered.lies_under(given)))


def _in_survey(
    store: Store, event: EventRow, model: Model
) -> Iterator[tuple[AlikeExample, Features]]:
    for each in verified_events(store, str(model.network_id)):
        name = parse_name(each.name)
        if each.id != event.id and name.can_be_class and not name.is_group:
            example = AlikeExample(
                key=f"{_SURVEY_KEY}{each.id}",
                name=each.name,
                likeness=0,
                origin=learning.THIS_SURVEY,
                place=place_of(each.file, each.offset_s),
                event_id=each.id,
                has_picture=bool(each.has_sound),
                has_sound=bool(each.has_sound),
            )
            yield example, Features("", each.features, each.shape or b"")


def _in_library(
    store: Store, event: EventRow, known: _Knowledge
) -> Iterator[tuple[AlikeExample, Features]]:
    """Leave out any sound that has had a verdict in this survey, as that verdict stands."""
    judged = judged_public_ids(store) if known.examples else set()
    for key, each in known.examples.items():
        if key not in judged and key != event.event_id:
            example = AlikeExample(
                key=key,
                name=each.name,
                likeness=0,
                origin=each.source,
                place=each.place,
                event_id=None,
                has_picture=each.kept.picture is not None,
                has_sound=each.kept.sample_rate is not None,
            )
            yield example, each.kept.decoded


def _event_of(store: Store, key: str) -> EventRow | None:
    """Return the event of this survey that a key stands for, or None if it is the library's."""
    number = key.removeprefix(_SURVEY_KEY)
    is_event = number != key and number.isdecimal() and len(number) < 19
    return find_event(store, int(number)) if is_event else None


def most_like(
    store: Store, selection: Selection, event: EventRow, network_id: str, length: int
) -> Queue:
    """Order the selected events by their likeness to one. Those without features come last."""
    features = stored_features(store, event.id, network_id)
    if not (features and (values := features.values)):
        raise UserError(
            f"{event.file} at {event.offset_s:.1f} s cannot be compared: its sound is gone, "
            f"or the bundled model finds no {event.detected_as} there. Try another event."
        )
    [wanted] = as_vectors([values], len(values))
    rows = events_with_features(store, selection, network_id)
    ids, likeness = np.empty(0, np.int64), np.empty(0, np.float32)
    while some := list(islice(rows, _AT_ONCE)):
        vectors = as_vectors((each.features or bytes(len(values)) for each in some), len(values))
        ids = np.append(ids, [each.id for each in some])
        likeness = np.append(likeness, np.where(vectors.any(axis=1), vectors @ wanted, -np.inf))
    first = np.lexsort((ids, ids != event.id, -likeness))[:length]
    return Queue(ids[first].tolist(), complete=len(ids) <= length)
