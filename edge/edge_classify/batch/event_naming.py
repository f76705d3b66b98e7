"""Giving stored events a learned model's names, from their stored features."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from edge_classify.detect.features import Features
from edge_classify.detect.model import Model
from edge_classify.detect.naming import Naming
from edge_classify.errors import UserError
from edge_classify.store import analyses as stored
from edge_classify.store.connection import Store
from edge_classify.store.labels import drop_unused_models, latest_naming_content
from edge_classify.store.records import AnalysisRow, NamingModel

_ANALYSES_AT_ONCE = 500


def surveys_naming_model(store: Store, finder: Model) -> Model | None:
    """Return the model that names the survey's events, if it can name those that `finder` finds."""
    if content := latest_naming_content(store):
        with suppress(UserError):  # It is damaged, or a later version made it.
            model = Model.from_bytes(content)
            return model if model.network_id == finder.network_id else None
    return None


def name_analyses(store: Store, analyses: Sequence[AnalysisRow], model: Model) -> int:
    """Return how many events that reach their threshold had no features to be named by."""
    assert model.network_id
    by_network = defaultdict(list)
    for analysis in analyses:
        by_network[analysis.model].append(analysis.id)
    without_features = 0
    for network, ids in by_network.items():
        naming_model = NamingModel.of(model, found_by=network)
        for first in range(0, len(ids), _ANALYSES_AT_ONCE):
            some = ids[first : first + _ANALYSES_AT_ONCE]
            with store.transaction():
                events = stored.events_to_name(store, some, model.network_id)
                without_features += sum(not (event.features or event.faint) for event in events)
                stored.save_namings(store, naming_model, _namings(events, model))
                stored.choose_naming(store, some, naming_model)
    drop_unused_models(store)
    return without_features


def _namings(events: list[stored.EventToName], model: Model) -> Iterator[tuple[int, Naming]]:
    assert model.namer
    by_label: dict[str, dict[int, Features]] = defaultdict(dict)
    for event in events:
        if event.features:
            by_label[event.label][event.id] = Features("", event.features, event.shape or b"")
    for label, features in by_label.items():
        yield from zip(features, model.namer.namings(label, [*features.values()]), strict=True)
