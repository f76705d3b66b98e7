import os
import subprocess
import sys

import numpy as np
import pytest

from edge_classify.detect.detector import Detector
from edge_classify.detect.model import Model
from edge_classify.detect.windows import windows
from tests.support.sounds import add_bat, add_mouse, noise

UNDER_TFLITE_RUNTIME = """
import sys
sys.modules["ai_edge_litert"] = None
import numpy as np
from edge_classify.detect.detector import Detector
from edge_classify.detect.model import Model
from edge_classify.detect.windows import windows
assert "tflite_runtime" in sys.modules and np.__version__ < "2"
model = Model.load()
seen = windows(np.load("sound.npy"), 250_000, model.info.front_end)
np.save("scores.npy", [model.scores(window.picture) for window in seen])
detector = Detector(model, 250_000)
np.save("events.npy", [x.score for x in detector.feed(np.load("sound.npy")) + detector.finish()])
"""


def test_tflite_runtime_on_numpy_1_gives_the_scores_that_litert_gives(tmp_path):
    folder = os.environ.get("EDGE_CLASSIFY_TEST_TFLITE_RUNTIME")
    if not folder:
        pytest.skip("EDGE_CLASSIFY_TEST_TFLITE_RUNTIME does not name a folder that holds it")
    sound, model = add_mouse(add_bat(noise(5), 0.1, 1.4), 3.1, 4.4), Model.load()
    np.save(tmp_path / "sound.npy", sound)
    command = [sys.executable, "-c", UNDER_TFLITE_RUNTIME]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": folder}, check=True)
    ours = [model.scores(each.picture) for each in windows(sound, 250_000, model.info.front_end)]
    assert np.max(ours, axis=0)[:2].min() > 0.9
    assert np.allclose(np.load(tmp_path / "scores.npy"), ours, atol=0.05)
    detector = Detector(model, 250_000)
    looked_at = [event.score for event in detector.feed(sound) + detector.finish()]
    assert np.load(tmp_path / "events.npy") == pytest.approx(looked_at, abs=0.05)
