import soundfile

from edge_classify.detect.detector import Detector
from edge_classify.detect.model import Model
from edge_classify_train.data.library import Entry
from edge_classify_train.training.recipe import ScreenPlan
from edge_classify_train.training.screens import with_screen
from tests.support.sounds import add_bat, add_mouse, noise


def test_a_briefly_trained_screen_keeps_the_network_and_lets_a_clear_call_through(tmp_path):
    entries = []
    for label, add in ("bat", add_bat), ("small_mammal", add_mouse):
        soundfile.write(path := tmp_path / f"{label}.wav", add(noise(2), 0.2, 1.8), 250_000)
        entries.append(Entry(path, f"{label} site", label))
    bundled, plan = Model.load(), ScreenPlan(rounds=15, steps=80)
    model = Model.from_bytes(with_screen(bundled.content, entries, plan, tmp_path / "kept", 0))

    assert model.network_id == bundled.network_id
    assert model.info.screen != bundled.info.screen
    assert model.info.screen.threshold > 0
    detector = Detector(model, 250_000)
    events = detector.feed(add_mouse(noise(4), 1.2, 1.8)) + detector.finish()
    assert [each.label for each in events] == ["small_mammal"]
