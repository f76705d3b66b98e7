import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

from edge_classify.detect.model import Model
from edge_classify_train.cli.main import main
from tests.support.sounds import add_bat, add_mouse, noise

MANIFEST = """file,use,kind,label,group,source,licence
bat.wav,train,bat,Pipistrellus,a,first,CC0
mouse.wav,train,small_mammal,Mus,b,second,MIT
cricket.wav,train,insect,Tettigonia,b,second,MIT
bird.wav,train,audible,Turdus,b,second,MIT
test.wav,evaluate,bat,Myotis,c,third,CC-BY-NC
"""
RECIPE = """method: starter
front_end: {columns: 64}
network: {width: 0.25}
synthetic: {species: 8, lookalikes: %d}
thresholds: {bat: 0.7, insect: 1, small_mammal: 0.001}
workers: %d
rehearsal: {epochs: 1, steps_per_epoch: 3, batch_size: 8}
schedule: {epochs: 1, steps_per_epoch: 6, batch_size: 8}
reuse: 1
teacher_width: 0.5
bfloat16: true
"""


def fit(folder, seed=0, lookalikes=4, workers=1, recipe=RECIPE):
    for name, add in (
        ("bat", add_bat),
        ("mouse", add_mouse),
        ("cricket", add_bat),
        ("test", add_bat),
    ):
        sound = add(noise(1, seed=seed + len(name)), 0.1, 0.9)
        soundfile.write(folder / f"{name}.wav", sound, 250_000)
    soundfile.write(folder / "bird.wav", noise(1, 44_100), 44_100)
    (folder / "manifest.csv").write_text(MANIFEST)
    (folder / "recipe.yaml").write_text(recipe % (lookalikes, workers))
    words = ["fit", folder, "--recipe", folder / "recipe.yaml", "--out", folder / "tiny.tflite"]
    result = CliRunner().invoke(main, [*map(str, words), "--allow-loss"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return folder / "tiny.tflite"


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    return fit(tmp_path_factory.mktemp("starter"))


def test_the_model_names_the_groups_and_the_sources_that_it_learned_from(fitted):
    model = Model.load(fitted)
    assert model.info.labels == ("small_mammal", "bat", "insect")
    assert [each["source"] for each in model.info.provenance["sources"]] == ["first", "second"]
    assert model.info.provenance["training_recordings"] == 4
    assert model.info.thresholds["bat"] == 0.7
    assert model.network.feature_count == 64
    assert "Confusion" in fitted.with_suffix(".html").read_text()


def test_the_report_warns_of_a_label_that_never_passes_its_threshold(fitted):
    report = fitted.with_suffix(".html").read_text()
    assert "found insect in none" in report
    assert "found small_mammal in none" not in report


def test_only_a_model_with_the_bundled_ones_pictures_gets_a_screen(fitted, tmp_path):
    recipe = RECIPE.replace(
        "front_end: {columns: 64}", "screen: {rounds: 5, marker_steps: 3, copy_steps: 3}"
    )
    assert Model.load(fit(tmp_path, recipe=recipe + "second_look: null\n")).screen
    assert Model.load(fitted).screen is None


def first_layer(model, suffix):
    return np.load(model.with_suffix(suffix))["block1_conv1/kernel"]


def test_lookalikes_join_only_after_the_rehearsal(fitted, tmp_path):
    other = fit(tmp_path, lookalikes=0)
    assert np.array_equal(
        first_layer(fitted, ".rehearsed.npz"), first_layer(other, ".rehearsed.npz")
    )
    assert not np.array_equal(first_layer(fitted, ".npz"), first_layer(other, ".npz"))


def test_the_rehearsal_depends_on_no_real_sound_and_on_no_number_of_workers(fitted, tmp_path):
    other = fit(tmp_path, seed=100, workers=2)

    assert np.array_equal(
        first_layer(fitted, ".rehearsed.npz"), first_layer(other, ".rehearsed.npz")
    )
    assert not np.array_equal(first_layer(fitted, ".npz"), first_layer(other, ".npz"))
    assert not np.array_equal(first_layer(fitted, ".npz"), first_layer(fitted, ".rehearsed.npz"))
