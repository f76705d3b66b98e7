"""A model file, opened and ready to score pictures."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from edge_classify.detect.front_end import Picture
from edge_classify.detect.model_file import (
    BUNDLED_MODEL,
    ModelInfo,
    not_a_model,
    read_content,
    read_info,
)
from edge_classify.detect.network import Network
from edge_classify.errors import UserError


@dataclass(frozen=True, slots=True)
class Model:
    """Not to be shared between threads."""

    id: str
    """Its name and the start of the file's hash, which results carry."""
    info: ModelInfo
    network: Network

    @classmethod
    def load(cls, path: Path | None = None) -> Self:
        """Open a model file, by default the bundled one."""
        path = path or BUNDLED_MODEL
        return cls.from_bytes(read_content(path), str(path))

    @classmethod
    def from_bytes(cls, content: bytes, origin: str = "the model") -> Self:
        info = read_info(content, origin)
        try:
            network = Network(content)
        except (ValueError, RuntimeError) as error:
            raise not_a_model(origin, f"its network does not run ({error})") from error
        expected = (1, *info.front_end.shape, 1), len(info.labels)
        if (network.input_shape, network.label_count) != expected:
            raise not_a_model(origin, "its network does not fit its labels and front end")
        return cls(f"{info.name}-{hashlib.sha256(content).hexdigest()[:8]}", info, network)

    def with_thresholds(self, thresholds: Mapping[str, float]) -> Self:
        """The same model with some of its thresholds replaced. Letter case does not matter."""
        known = {label.casefold(): label for label in self.info.thresholds}
        merged = dict(self.info.thresholds)
        for label, threshold in thresholds.items():
            own = label if label in merged else known.get(label.casefold())
            if own is None:
                raise UserError(
                    f"A threshold is set for '{label}', which the model {self.id} does not "
                    f"detect. Use one of its labels: {', '.join(merged)}."
                )
            merged[own] = threshold
        return replace(self, info=self.info.model_copy(update={"thresholds": merged}))

    def scores(self, picture: Picture) -> NDArray[np.float32]:
        """One score per label, from 0 to 1."""
        scores: NDArray[np.float32] = self.network(picture).max(axis=(0, 1))
        return scores
