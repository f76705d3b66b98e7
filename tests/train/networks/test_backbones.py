import keras
import numpy as np
import pytest

from edge_classify.detect.front_end import FrontEnd
from edge_classify.errors import UserError
from edge_classify_quantize.prediction import doubled_if_single, predict
from edge_classify_train.dataset.front_ends import view_front_end
from edge_classify_train.networks.backbones import build_backbone


def test_vgg19_from_a_weights_file_sees_the_picture_as_keras_prepares_a_photograph(tmp_path):
    keras.utils.set_random_seed(0)
    original = keras.applications.VGG19(include_top=False, weights=None, pooling="avg")
    original.save_weights(tmp_path / "vgg19.weights.h5")
    front_end = FrontEnd(columns=64, bands=32, view="boxes")
    backbone = build_backbone("vgg19", front_end, weights=tmp_path / "vgg19.weights.h5")
    picture = np.random.default_rng(0).random((64, 32), np.float32)
    photograph = np.repeat(255 * picture.T[None, ::-1, :, None], 3, axis=3)
    prepared = keras.applications.vgg19.preprocess_input(photograph)
    expected = original(doubled_if_single(prepared)).numpy()[:1]
    assert expected.any()
    assert predict(backbone, [picture])[:, 0, 0] == pytest.approx(expected, abs=1e-4)


def test_a_windows_features_follow_a_notes_pitch_and_not_its_time():
    pictures = np.zeros((3, 224, 224), np.float32)
    for picture, (column, band) in zip(pictures, [(64, 70), (128, 70), (64, 134)], strict=True):
        picture[column : column + 20, band : band + 4] = 1
    backbone = build_backbone("slim", view_front_end(0, 8000, 5, "window"))
    note, later, higher = predict(backbone, pictures)
    assert np.linalg.norm(note - higher) > 3 * np.linalg.norm(note - later)


@pytest.mark.parametrize("name", ["vgg19", "resnet50", "slim"])
def test_missing_weights_are_named(name, tmp_path):
    with pytest.raises(UserError, match=r"absent\.h5 does not exist"):
        build_backbone(name, FrontEnd(), weights=tmp_path / "absent.h5")


def test_a_file_that_holds_no_weights_is_named(tmp_path):
    (tmp_path / "notes.npz").write_text("not weights")
    with pytest.raises(UserError, match=r"notes\.npz: the pretrained weights could not be loaded"):
        build_backbone("slim", FrontEnd(), weights=tmp_path / "notes.npz")


def test_a_window_of_any_shape_keeps_a_row_for_each_sixteen_bands():
    backbone = build_backbone("slim", FrontEnd(columns=50, bands=70, view="window"))
    assert predict(backbone, [np.zeros((50, 70), np.float32)]).shape[:3] == (1, 1, 5)


def test_the_bundled_backbone_leaves_room_for_a_model_of_under_a_megabyte():
    for view in "window", "boxes":
        assert build_backbone("slim", view_front_end(0, 8000, 5, view)).count_params() < 700_000
