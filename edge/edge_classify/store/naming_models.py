"""The models that name species from examples."""

import json
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import NamedTuple

from edge_classify.store.database import Store
from edge_classify.store.label_groups import save_label_groups


class NamingModel(NamedTuple):
    found_by: str
    species_groups: Mapping[str, str]


def save_naming_model(store: Store, name: str, model: NamingModel) -> None:
    now = datetime.now(UTC).isoformat(timespec="microseconds")
    store.db.execute(
        "INSERT OR IGNORE INTO naming_models VALUES (?, ?, ?, ?)",
        [name, model.found_by, json.dumps(list(model.species_groups)), now],
    )
    save_label_groups(store, model.species_groups)


def naming_models_in_use(store: Store, found_by: str) -> list[str]:
    """Those that have named the current events of this model."""
    query = (
        "SELECT name FROM naming_models WHERE found_by = ?"
        " AND EXISTS (SELECT 1 FROM stored_recordings WHERE model = naming_models.name)"
    )
    return [name for (name,) in store.db.execute(query, [found_by])]


def merge_naming_models(store: Store, schema: str) -> None:
    store.db.execute(
        f"INSERT OR IGNORE INTO main.naming_models SELECT * FROM {schema}.naming_models"
    )
