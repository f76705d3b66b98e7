"""From a trained network to a checked model file."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import keras
import numpy as np
from numpy.typing import NDArray
from rich.table import Table
from rich.text import Text

from edge_classify.atomic import replacing_bytes
from edge_classify.detect.front_end import Picture
from edge_classify.detect.model import Model
from edge_classify.detect.model_file import ModelInfo, pack
from edge_classify.errors import UserError
from edge_classify_quantize.agreement import Agreement, Decisions, Scorer, compare, score_both
from edge_classify_quantize.convert import to_int8
from edge_classify_quantize.prediction import predict

ThresholdChooser = Callable[[NDArray[np.float32]], dict[str, float]]
"""From the int8 scores of the validation pictures, by window and label, to thresholds."""


@dataclass(frozen=True, slots=True)
class Quantized:
    content: bytes
    info: ModelInfo
    agreement: Agreement

    @property
    def cautions(self) -> list[str]:
        """For a fit, whose compared windows hold calls of every label."""
        return [
            f"The model found {row.label} in none of the windows tried, so its zeros mean nothing. "
            "Add examples, train for longer, or lower its threshold."
            for row in self.agreement.labels
            if not row.int8_windows
        ]

    def save(self, path: Path, *, allow_loss: bool = False) -> None:
        """Write the model file, whole or not at all."""
        if not (self.agreement.acceptable or allow_loss):
            raise UserError(
                f"{path} was not written: int8 costs this network "
                f"{100 * self.agreement.loss:.1f} points, which is beyond sampling error. "
                "Calibrate on more typical recordings, or accept the loss with --allow-loss."
            )
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing_bytes(path) as stream:
            stream.write(self.content)

    def table(self) -> Table:
        """Size, speed, and float against int8 for each label."""
        whole = self.agreement
        table = Table(
            "Label",
            "Windows found: float",
            "int8",
            "Decided alike",
            "Points lost to int8",
            title=f"int8 model: {len(self.content) / 1000:,.0f} kB, "
            f"{whole.int8_ms_per_window:.2f} ms a window on this computer",
            caption=f"All labels decided alike in {whole.agreement:.1%} of {whole.windows} "
            "windows. This compares float with int8, and is no test of accuracy.",
        )
        for row in whole.labels:
            lost = "unknown"
            if row.parent_accuracy is not None and row.int8_accuracy is not None:
                lost = f"{100 * (row.parent_accuracy - row.int8_accuracy):.1f}"
            table.add_row(
                Text(row.label),
                str(row.parent_windows),
                str(row.int8_windows),
                f"{row.agreement:.1%}",
                lost,
            )
        return table


def quantize(
    network: keras.Model,
    info: ModelInfo,
    calibration: Iterable[Picture],
    validation: Iterable[Picture],
    truth: Decisions | None = None,
    choose_thresholds: ThresholdChooser | None = None,
    parent: Scorer | None = None,
) -> Quantized:
    """Convert a network, and compare it with its parent on the validation pictures.

    The thresholds are those of `info`, unless `choose_thresholds` is given. The parent is the
    float network, unless `parent` gives the scores that were learned.
    """
    flatbuffer = to_int8(network, calibration)
    parent = parent or partial(predict, network)
    scores = score_both(parent, Model.from_bytes(pack(flatbuffer, info)), validation)
    if choose_thresholds:
        info = ModelInfo.model_validate(dict(info) | {"thresholds": choose_thresholds(scores.int8)})
    agreement = compare(scores, info.labels, info.thresholds, truth)
    return Quantized(pack(flatbuffer, info), info, agreement)
