"""A model file, opened and ready to score pictures."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from edge_classify.detect.features import FeaturePool
from edge_classify.detect.front_end import Picture
from edge_classify.detect.model_file import (
    BUNDLED_MODEL,
    ModelInfo,
    flatbuffer_in,
    not_a_model,
    read_content,
    read_info,
)
from edge_classify.detect.naming import Namer
from edge_classify.detect.network import Network
from edge_classify.detect.screen import LOWEST_THRESHOLD, ScreeningScorer, ScreenNetworks
from edge_classify.errors import UserError


@dataclass(frozen=True, slots=True)
class Model:
    """Not to be shared between threads."""

    id: str
    """Its name and the start of the file's hash, which results carry."""
    info: ModelInfo
    network: Network
    content: bytes = field(repr=False)
    """That of its file. The network runs from these same bytes."""
    network_id: str | None = None
    """The start of the network's own hash, which its features carry. None if it gives none."""
    namer: Namer | None = None
    species_thresholds: Mapping[str, float] = field(default_factory=dict)
    """Below its score here, a learned species is not given."""
    judge_network: Network | None = None
    """That of its second look."""
    screen: ScreenNetworks | None = None

    @classmethod
    def load(cls, path: Path | None = None) -> Self:
        """Open a model file, by default the bundled one."""
        path = path or BUNDLED_MODEL
        return cls.from_bytes(read_content(path), str(path))

    @classmethod
    def from_bytes(cls, content: bytes, origin: str = "the model") -> Self:
        info = read_info(content, origin)
        look = info.second_look
        try:
            network = Network(content)
            judge = Network(look.network) if look else None
            screen = ScreenNetworks.of(info.screen) if info.screen else None
        except (ValueError, RuntimeError) as error:
            raise not_a_model(origin, f"its network does not run ({error})") from error
        expected = (1, *info.front_end.shape, 1), len(info.labels)
        if (network.input_shape, network.label_count) != expected:
            raise not_a_model(origin, "its network does not fit its labels and front end")
        if look and judge and not look.suits(info.front_end, network, judge):
            raise not_a_model(origin, "its second look does not fit its network")
        has_features = network.feature_count and info.front_end.view == "plain"
        if screen and not (has_features and screen.suits(network)):
            raise not_a_model(origin, "its screen does not fit its network")
        network_id = _short_hash(flatbuffer_in(content)) if has_features else None
        if info.learned and not (
            network_id and info.learned.feature_count == network.feature_count
        ):
            raise not_a_model(origin, "its network does not fit its species")
        namer = Namer(info.learned) if info.learned else None
        return cls(
            model_id(info, content),
            info,
            network,
            content,
            network_id,
            namer,
            judge_network=judge,
            screen=screen,
        )

    @property
    def base_id(self) -> str:
        """The id of the model that finds the same events, without any learned species."""
        return self.info.learned.base_model if self.info.learned else self.id

    def feature_pool(self) -> FeaturePool | None:
        return FeaturePool(self.network.feature_count, self.network_id) if self.network_id else None

    def screening_scorer(self) -> ScreeningScorer | None:
        """Return a scorer for one stream, or None if every window has to be scored."""
        info = self.info
        if self.screen is None or min(info.thresholds.values()) < LOWEST_THRESHOLD:
            return None
        return ScreeningScorer(self.network, self.screen, info.labels, info.thresholds)

    def with_thresholds(self, thresholds: Mapping[str, float]) -> Self:
        """The same model with some of its thresholds replaced. Letter case does not matter."""
        known = {label.casefold(): label for label in self.info.event_labels}
        merged, by_species = dict(self.info.thresholds), dict(self.species_thresholds)
        for label, threshold in thresholds.items():
            own = label if label in merged else known.get(label.casefold())
            if own is None:
                raise UserError(
                    f"A threshold is set for '{label}', which the model {self.id} does not "
                    f"detect. Use one of its labels: {', '.join(self.info.event_labels)}."
                )
            (merged if own in merged else by_species)[own] = threshold
        info = self.info.model_copy(update={"thresholds": merged})
        return replace(self, info=info, species_thresholds=by_species)

    def scores(self, picture: Picture) -> NDArray[np.float32]:
        """One score per label, from 0 to 1."""
        scores: NDArray[np.float32] = self.network(picture).max(axis=(0, 1))
        return scores


def model_id(info: ModelInfo, content: bytes) -> str:
    return f"{info.name}-{_short_hash(content)}"


def _short_hash(content: bytes | memoryview) -> str:
    return hashlib.sha256(content).hexdigest()[:8]
