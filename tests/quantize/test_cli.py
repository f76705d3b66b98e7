import json

import keras
import numpy as np
import pytest
import soundfile
import tensorflow as tf
from click.testing import CliRunner

from edge_classify.detect.model import Model
from edge_classify.detect.model_file import BUNDLED_MODEL
from edge_classify.detect.windows import windows
from edge_classify_quantize.cli import main
from edge_classify_quantize.convert import float_tensors
from tests.support.sounds import add_bat, noise

SOUND = add_bat(noise(4), 2.6, 3.9)


def loudness_network():
    """Scores a window by its loudest point: (loud, quiet)."""
    picture = keras.Input((250, 128, 1))
    verdict = keras.layers.Dense(2, "sigmoid")
    network = keras.Model(picture, verdict(keras.layers.GlobalMaxPool2D()(picture)))
    verdict.set_weights([np.array([[20, -20]]), np.array([-8, 8])])
    return network


@pytest.fixture
def quantize(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    loudness_network().save("loud.keras")
    soundfile.write("calls.wav", SOUND, 250_000)
    soundfile.write("speech.wav", SOUND, 48_000)
    return lambda words: CliRunner().invoke(
        main, f"{words} --out loud.tflite".split(), catch_exceptions=False
    )


def test_a_saved_network_becomes_a_model_that_decides_alike(quantize, tmp_path):
    result = quantize("loud.keras --calibrate . --labels loud,noise --threshold 0.6 --json")
    report = json.loads(result.stdout)
    assert (report["windows"], report["agreement"]) == (7, 1)
    model = Model.load(tmp_path / "loud.tflite")
    assert model.info.thresholds == {"loud": 0.6}
    loud = [
        model.scores(each.picture)[0] > 0.6
        for each in windows(SOUND, 250_000, model.info.front_end)
    ]
    assert loud == [False] * 4 + [True] * 3


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("loud.keras --calibrate calls.wav", "there are 3 labels"),
        ("loud.keras --calibrate calls.wav --labels a,a", "name each once"),
        ("loud.keras --calibrate speech.wav --labels a,b", "no sound at 96 kHz or more"),
        ("calls.wav --calibrate calls.wav", "calls.wav: Keras cannot open it"),
    ],
)
def test_mistakes_are_explained(quantize, tmp_path, words, message):
    result = quantize(words)
    assert (result.exit_code, message in result.stderr) == (1, True), result.output
    assert not (tmp_path / "loud.tflite").exists()


def test_the_bundled_model_is_integer_throughout_and_a_float_one_is_not():
    assert float_tensors(BUNDLED_MODEL.read_bytes()) == []
    assert float_tensors(tf.lite.TFLiteConverter.from_keras_model(loudness_network()).convert())
