"""An int8 network on LiteRT."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from edge_classify.detect.front_end import Picture
from edge_classify.detect.windows import Window

if find_spec("ai_edge_litert"):
    from ai_edge_litert.interpreter import Interpreter
else:  # 32-bit Pi OS, for which there is no LiteRT.
    from tflite_runtime.interpreter import Interpreter

TOP_SCORE = 255 / 256
"""What an int8 network gives for certainty."""

ScoreMap = NDArray[np.float32]
"""Scores by time, frequency and label. A network that does not say where gives a single cell."""


NO_FEATURES = np.zeros((0, 0, 0), np.float32)


@contextmanager
def muted_stderr() -> Iterator[None]:
    """Hide what native code says to programmers, which no setting turns off."""
    original = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as sink:
            os.dup2(sink.fileno(), 2)
        yield
    finally:
        os.dup2(original, 2)
        os.close(original)


class Network:
    """Runs on one thread. Raises ValueError or RuntimeError for a flatbuffer that it cannot run."""

    def __init__(self, flatbuffer: bytes) -> None:
        with muted_stderr():
            self._interpreter = Interpreter(model_content=flatbuffer, num_threads=1)
            self._interpreter.allocate_tensors()
        [source] = self._interpreter.get_input_details()
        outputs = sorted(self._interpreter.get_output_details(), key=lambda each: each["shape"][-1])
        result, *self._features = outputs
        if any(each["dtype"] != np.int8 for each in (source, *outputs)):
            raise ValueError("its input and output are not int8")
        self.input_shape = tuple(int(size) for size in source["shape"])
        _, *cells, self.label_count = (int(size) for size in result["shape"])
        self.map_shape = (*(cells or (1, 1)), self.label_count)
        self._input, self._output = source["index"], result["index"]
        scale, zero = source["quantization"]
        self._steps_per_unit, self._input_zero = np.float32(1 / scale), np.float32(zero)
        scale, zero = result["quantization"]
        self._score_of_step = (np.arange(256).astype(np.int8).astype(np.float32) - zero) * scale

    @property
    def feature_count(self) -> int:
        """0 unless it has a second, wider output, which tells species apart."""
        return int(self._features[0]["shape"][-1]) if self._features else 0

    def features(self) -> NDArray[np.float32]:
        """Those of the last picture scored, by time, frequency and feature."""
        scale, zero = self._features[0]["quantization"]
        [steps] = self._interpreter.get_tensor(self._features[0]["index"])
        features: NDArray[np.float32] = (steps.astype(np.float32) - zero) * scale
        return features

    def __call__(self, picture: Picture) -> ScoreMap:
        steps = picture * self._steps_per_unit
        steps += self._input_zero
        np.rint(steps, out=steps).clip(-128, 127, out=steps)
        self._interpreter.set_tensor(self._input, steps.astype(np.int8).reshape(self.input_shape))
        self._interpreter.invoke()
        output = self._interpreter.get_tensor(self._output).view(np.uint8)
        scores: ScoreMap = self._score_of_step.take(output).reshape(self.map_shape)
        return scores


@dataclass(slots=True)
class ScoredWindow:
    window: Window
    scores: ScoreMap
    """The scores become read-only, so that `best_scores` stays true."""
    features: NDArray[np.float32]
    """By time, frequency and feature. Empty if the network gives none."""
    best_scores: list[float] = field(init=False)
    """Each label's highest score."""

    def __post_init__(self) -> None:
        self.scores.flags.writeable = False
        by_label = self.scores.reshape(-1, self.scores.shape[2]).T.copy()  # Rows reduce faster.
        self.best_scores = by_label.max(axis=1).tolist()

    @classmethod
    def of(cls, window: Window, network: Network) -> Self:
        scores = network(window.picture)
        return cls(window, scores, network.features() if network.feature_count else NO_FEATURES)
