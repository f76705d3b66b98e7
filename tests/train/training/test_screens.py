import numpy as np
import pytest
import soundfile
from scipy.special import expit

from edge_classify.detect.context import FRONT_END
from edge_classify.detect.detector import Detector
from edge_classify.detect.model import Model
from edge_classify.detect.windows import windows
from edge_classify_train.data.library import Entry
from edge_classify_train.networks.slim import slim_conv10
from edge_classify_train.networks.small_copy import small_copy
from edge_classify_train.networks.weights import BUNDLED_WEIGHTS, load_weights
from edge_classify_train.training.recipe import ScreenPlan, load_recipe
from edge_classify_train.training.screens import with_screen
from tests.support.sounds import add_bat, add_mouse, noise


def bundled_parent():
    parent = slim_conv10(FRONT_END.shape, 3)
    load_weights(parent, BUNDLED_WEIGHTS)
    return parent


def test_an_untrained_small_copy_already_scores_much_as_its_network_does():
    def pictures(seeds):
        sounds = (
            add(noise(2, seed=x), 0.1 * x, 0.9) for x in seeds for add in (add_bat, add_mouse)
        )
        return np.array([x.picture for each in sounds for x in windows(each, 250_000, FRONT_END)])

    parent, unseen = bundled_parent(), pictures([5, 6])[..., None]
    copy = small_copy(parent, pictures([1, 2, 3, 4]), np.random.default_rng(0))
    assert copy.count_params() < parent.count_params() / 4
    # The screen uses only the highest score. A sweep cut at 64 kHz may get another label.
    both = parent(unseen)[:, :, :4], expit(copy(unseen))
    theirs, own = (np.max(x, axis=(1, 2, 3)) for x in both)
    assert theirs.min() < 0.2 and theirs.max() > 0.8
    assert own == pytest.approx(theirs, abs=0.15)


def test_a_briefly_trained_screen_keeps_the_network_and_lets_a_clear_call_through(tmp_path):
    entries = []
    for label, add in ("bat", add_bat), ("small_mammal", add_mouse):
        soundfile.write(path := tmp_path / f"{label}.wav", add(noise(2), 0.2, 1.8), 250_000)
        entries.append(Entry(path, f"{label} site", label))
    bundled, plan = Model.load(), ScreenPlan(rounds=15, marker_steps=80, copy_steps=20)
    recipe = load_recipe("starter").model_copy(update={"screen": plan})
    content = with_screen(bundled.content, bundled_parent(), entries, recipe, tmp_path / "kept", 0)
    model = Model.from_bytes(content)

    assert model.network_id == bundled.network_id
    assert model.info.screen != bundled.info.screen
    assert model.info.screen.least_mark > 0
    detector = Detector(model, 250_000)
    events = detector.feed(add_mouse(noise(4), 1.2, 1.8)) + detector.finish()
    assert [each.label for each in events] == ["small_mammal"]
