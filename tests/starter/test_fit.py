import soundfile
from click.testing import CliRunner

from edge_classify.detect.model import Model
from edge_classify_train.cli.main import main
from tests.support.sounds import add_bat, add_mouse, noise

MANIFEST = """file,use,kind,label,group,source,licence
bat.wav,train,bat,Pipistrellus,a,first,CC0
mouse.wav,train,small_mammal,Mus,b,second,MIT
test.wav,evaluate,bat,Myotis,c,third,CC-BY-NC
"""
RECIPE = """method: starter
synthetic_sounds: 8
thresholds: {bat: 0.7}
leave_out: [%s]
schedule: {epochs: 1, steps_per_epoch: 2, batch_size: 8}
"""


def fit(folder, leave_out):
    soundfile.write(folder / "bat.wav", add_bat(noise(1), 0.1, 0.9), 250_000)
    soundfile.write(folder / "mouse.wav", add_mouse(noise(1, seed=1), 0.1, 0.9), 250_000)
    (folder / "test.wav").write_text("Opening this as audio would stop the run.")
    (folder / "manifest.csv").write_text(MANIFEST)
    (folder / "recipe.yaml").write_text(RECIPE % leave_out)
    words = ["fit", folder, "--recipe", folder / "recipe.yaml", "--out", folder / "tiny.tflite"]
    return CliRunner().invoke(main, [*map(str, words), "--allow-loss"], catch_exceptions=False)


def test_the_recipe_learns_only_from_the_sources_that_it_may(tmp_path):
    result = fit(tmp_path, "second")
    assert result.exit_code == 0, result.output
    info = Model.load(tmp_path / "tiny.tflite").info
    assert info.provenance["sources"] == [{"source": "first", "licence": "CC0"}]
    assert info.thresholds == {"small_mammal": 0.5, "bat": 0.7, "insect": 0.5}
    assert (tmp_path / "tiny.keras").exists()


def test_a_misspelt_source_is_not_quietly_trained_on(tmp_path):
    result = fit(tmp_path, "secnod")
    assert (result.exit_code, "secnod" in result.output) == (1, True)
