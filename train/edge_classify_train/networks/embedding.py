"""Views to features, through a frozen backbone."""

import hashlib
from collections.abc import Iterable

import keras
import numpy as np
from numpy.typing import NDArray

from edge_classify.detect.front_end import Picture
from edge_classify.detect.network import Network
from edge_classify.detect.views import CAPTION_CELLS
from edge_classify_quantize.convert import to_int8
from edge_classify_quantize.prediction import in_batches, predict

Features = tuple[NDArray[np.float16], NDArray[np.float32]]
"""Embeddings, by view, row of frequency and feature; and captions, which state duration and band.

Embeddings have half precision, as those of a large library take hundreds of megabytes.
"""


class Embedder:
    """Embeds views, and caches the results, so that no view is run twice."""

    def __init__(self, backbone: keras.Model, calibration: Iterable[Picture] | None = None) -> None:
        """Given views to calibrate on, it runs in int8, which is four times as fast."""
        self.backbone = backbone
        self._in_int8 = Network(to_int8(backbone, calibration)) if calibration else None
        self._known: dict[bytes, NDArray[np.float16]] = {}

    def __call__(self, views: Iterable[Picture]) -> Features:
        embeddings, captions = [], []
        for batch in in_batches(views):
            keys = [hashlib.sha256(view.tobytes()).digest() for view in batch]
            new = {key: x for key, x in zip(keys, batch, strict=True) if key not in self._known}
            if new:
                self._known.update(zip(new, self._embed(new.values()), strict=True))
            embeddings += [self._known[key] for key in keys]
            captions += [view[0, :CAPTION_CELLS].copy() for view in batch]
        return np.stack(embeddings), np.stack(captions)

    def _embed(self, views: Iterable[Picture]) -> NDArray[np.float16]:
        if self._in_int8:
            return np.array([self._in_int8(view)[0] for view in views], np.float16)
        return predict(self.backbone, views)[:, 0].astype(np.float16)
