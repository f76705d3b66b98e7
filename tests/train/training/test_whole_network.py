import numpy as np
import soundfile

from edge_classify.detect.model import Model
from edge_classify.detect.windows import windows
from edge_classify_train.data.loading import load_library
from edge_classify_train.networks.slim import slim_conv10
from edge_classify_train.networks.weights import BUNDLED_WEIGHTS, load_weights
from edge_classify_train.training.animal_groups import groups_of_classes
from edge_classify_train.training.inputs import dataset_for
from edge_classify_train.training.job import Job
from edge_classify_train.training.recipe import load_recipe
from edge_classify_train.training.whole_network import starting_network
from tests.support.libraries import record
from tests.support.sounds import add_bat, add_mouse, noise

MODEL = Model.load()
PICTURES = np.stack(
    [
        next(windows(add(noise(1.1), 0.1, 0.9), 250_000, MODEL.info.front_end)).picture
        for add in (add_mouse, add_bat)
    ]
)
SCORES = np.stack([MODEL.scores(picture) for picture in PICTURES])


def test_the_bundled_model_is_what_its_recipe_and_its_float_weights_make():
    made_by, recipe = MODEL.info.provenance["recipe"], load_recipe("starter")
    assert made_by == recipe.model_dump(mode="json", include=set(made_by)) | {
        "network": made_by["network"]
    }
    network = slim_conv10(MODEL.info.front_end.shape, len(MODEL.info.labels))
    load_weights(network, BUNDLED_WEIGHTS)
    scores = network.predict_on_batch(PICTURES[..., None]).max(axis=(1, 2))
    assert np.abs(scores - SCORES).max() < 0.06


def start(folder):
    job, recipe = Job(load_library(folder / "data"), folder / "m.tflite"), load_recipe("default")
    job.work_folder.mkdir()
    dataset = dataset_for(job, recipe)
    return dataset, starting_network(recipe, dataset)


def add_hum(sound, *_):
    time_s = np.arange(len(sound)) / 250_000
    return sound + 0.1 * np.sin(2 * np.pi * 1000 * time_s) * np.exp(-((6 * time_s - 3) ** 2))


def test_a_fit_starts_by_scoring_each_class_as_the_bundled_model_scores_its_group(tmp_path):
    for seed, label in enumerate(["Myotis", "Rattus"]):
        record(tmp_path / "data" / label / "1.wav", [("up", 0.1)], seed=seed, rate=250_000)
    _, (network, _) = start(tmp_path)
    scores = network.predict_on_batch(PICTURES[..., None]).max(axis=(1, 2))
    assert np.abs(scores - SCORES[:, [1, 0]]).max() < 0.06
    assert scores.argmax(axis=1).tolist() == [1, 0]


def test_a_class_is_silent_where_its_group_is_not_heard_unless_its_own_calls_are_not(tmp_path):
    sounds = {"Mus": add_mouse, "Rattus": add_bat, "type A": add_hum}
    for label, add in sounds.items():
        (folder := tmp_path / "data" / label).mkdir(parents=True)
        soundfile.write(folder / "1.wav", add(noise(1.1, seed=len(label)), 0.1, 0.9), 250_000)
    dataset, (network, groups) = start(tmp_path)
    heard_as = groups_of_classes(dataset.split.train, dataset.labels)
    assert heard_as == ["small_mammal", "small_mammal", "noise"]
    logits = network.get_layer("logits")
    kernel, bias = logits.get_weights()
    logits.set_weights([0 * kernel, 0 * bias + 9])  # A fit that takes everything for each class.
    scores = groups.restrict(network).predict_on_batch(PICTURES[..., None]).max(axis=(1, 2))
    assert scores.round(1).tolist() == [[1, 1, 1], [0, 1, 1]]
