import numpy as np
import pytest

from edge_classify.detect.model_file import ModelInfo
from edge_classify.errors import UserError
from edge_classify_quantize.agreement import PairedScores, compare
from edge_classify_quantize.quantize import Quantized

LABELS, THRESHOLDS = ("noise", "rat"), {"rat": 0.5}


def with_misses(windows, missed, known=True):
    """The float network is always right. A quarter of the windows hold a rat."""
    truth = np.zeros((windows, 2), bool)
    truth[: windows // 4, 1] = True
    int8 = truth.astype(np.float32)
    int8[:missed, 1] = 0
    int8[:, 0] = 1
    scores = PairedScores(truth.astype(np.float32), int8, 0.1)
    return compare(scores, LABELS, THRESHOLDS, truth if known else None)


def test_the_loss_is_in_balanced_accuracy():
    result = with_misses(400, 20)
    [rat] = result.labels
    assert (rat.label, rat.parent_windows, rat.int8_windows) == ("rat", 100, 80)
    assert (rat.parent_accuracy, rat.int8_accuracy) == pytest.approx((1, 0.9))
    assert (result.loss, result.agreement) == pytest.approx((0.1, 0.95))


@pytest.mark.parametrize(
    ("windows", "missed", "known", "acceptable"),
    [
        (400, 20, True, False),
        (40, 1, True, True),  # Five points, but within sampling error.
        (40_000, 100, True, True),  # Beyond sampling error, but half a point.
        (400, 20, False, False),
        (400, 3, False, True),
    ],
)
def test_only_a_loss_that_is_large_and_sure_is_refused(windows, missed, known, acceptable):
    assert with_misses(windows, missed, known).acceptable == acceptable


def test_a_refused_model_leaves_the_earlier_file_alone(tmp_path):
    path = tmp_path / "rat.tflite"
    path.write_bytes(b"earlier")
    info = ModelInfo(name="rat", labels=LABELS, thresholds=THRESHOLDS)
    lossy = Quantized(b"later", info, with_misses(400, 20))
    with pytest.raises(UserError, match=r"10\.0 points.*--allow-loss"):
        lossy.save(path)
    assert path.read_bytes() == b"earlier"
    lossy.save(path, allow_loss=True)
    assert path.read_bytes() == b"later"
