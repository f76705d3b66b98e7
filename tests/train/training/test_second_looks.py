"""Which second look a fit gives its model. The bundled network stands in for a fitted one."""

import soundfile

from edge_classify.detect.detector import Detector
from edge_classify.detect.model import Model
from edge_classify.detect.model_file import ModelInfo, flatbuffer_in, pack
from edge_classify_quantize.quantize import Quantized
from edge_classify_train.data.loading import load_library
from edge_classify_train.training.inputs import dataset_for
from edge_classify_train.training.job import Job
from edge_classify_train.training.recipe import Recipe
from edge_classify_train.training.second_looks import with_second_look
from tests.support.sounds import add_bat, add_mouse, noise

RATE = 250_000
# In the order of the bundled network's outputs, so its bats pass as the second mouse.
CLASSES = {"Apodemus sylvaticus": add_mouse, "Mus musculus": add_bat}


def fitted(folder, seconds=3, threshold=0.6, **recipe):
    for number, (label, add) in enumerate(CLASSES.items()):
        (folder / "data" / label).mkdir(parents=True)
        sound = add(noise(seconds, seed=number), seconds / 6, seconds * 5 / 6)
        soundfile.write(folder / "data" / label / "one.wav", sound, RATE)
    job, recipe = Job(load_library(folder / "data"), folder / "m.tflite"), Recipe(**recipe)
    job.work_folder.mkdir()
    thresholds = dict.fromkeys(CLASSES, threshold)
    info = ModelInfo(name="m", labels=(*CLASSES, "other"), thresholds=thresholds)
    quantized = Quantized(pack(bytes(flatbuffer_in(Model.load().content)), info), info, None)
    result = with_second_look(quantized, job, recipe, dataset_for(job, recipe), None)
    return Model.from_bytes(result.content)


def test_a_species_borrows_the_bundled_second_look_unless_that_doubts_its_own_calls(tmp_path):
    model = fitted(tmp_path)
    assert model.info.second_look.species == {"Apodemus sylvaticus": 0.6}
    detector = Detector(model, RATE)
    events = detector.feed(add_bat(add_mouse(noise(9), 1, 2), 6, 7)) + detector.finish()
    assert [event.label for event in events] == list(CLASSES)


def test_short_clips_are_checked_as_strictly_as_field_recordings(tmp_path):
    assert fitted(tmp_path, seconds=0.2).info.second_look.species == {"Apodemus sylvaticus": 0.6}


def test_a_species_whose_calls_are_never_found_gets_no_second_look(tmp_path):
    assert fitted(tmp_path, threshold=1).info.second_look is None


def test_a_recipe_may_do_without(tmp_path):
    assert fitted(tmp_path, second_look=None).info.second_look is None
