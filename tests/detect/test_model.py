import hashlib
import io
import json
import zipfile
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_classify.detect import model_file
from edge_classify.detect.model import Model
from edge_classify.errors import UserError

CONTENT = model_file.BUNDLED_MODEL.read_bytes()
FLATBUFFER = CONTENT[: zipfile.ZipFile(io.BytesIO(CONTENT)).infolist()[0].header_offset]

FORMAT_1 = """{
  "format_version": 1, "name": "first", "labels": ["a", "b", "noise"],
  "thresholds": {"a": 0.5, "b": 0.75}, "provenance": {"seed": 3},
  "front_end": {
    "frame_s": 0.004, "frames_per_column": 2, "columns": 250, "low_hz": 0, "high_hz": 128000,
    "bands": 128, "scale": "linear", "level": "floor", "range_db": 60, "floor_s": 8,
    "min_sample_rate": 96000, "view": "plain", "join_s": 0
  }
}"""


def described(**changes):
    content = io.BytesIO(FLATBUFFER)
    with zipfile.ZipFile(content, "a") as archive:
        archive.writestr("edge-classify.json", json.dumps(json.loads(FORMAT_1) | changes))
        archive.writestr("network.sha256", hashlib.sha256(FLATBUFFER).hexdigest())
    return content.getvalue()


def test_the_bundled_model_is_small_and_says_what_it_is():
    info = Model.load().info
    assert len(CONTENT) < 1_000_000
    assert info.labels == tuple(info.thresholds) == ("small_mammal", "bat", "insect")
    assert info.provenance["recipe"]["method"] == "starter"
    assert model_file.pack(FLATBUFFER, info) == CONTENT


def test_a_model_of_format_1_opens_whole():
    stored = json.loads(FORMAT_1)
    del stored["format_version"]
    opened = Model.from_bytes(described()).info.model_dump(mode="json", exclude={"learned"})
    assert opened == stored | {"rivals": [], "second_look": None, "screen": None}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (described(format_version=4, novelty=1), "newer than this program reads"),
        (described(labels=["a", "b"]), "does not fit its labels"),
        (described(front_end={"bands": 64}), "does not fit its labels and front end"),
        (described(thresholds={"c": 0.5}), "missing or damaged"),
        (FLATBUFFER, "missing or damaged"),
        (CONTENT[:-40], "missing or damaged"),
        (b"", "missing or damaged"),
        (CONTENT[:5000] + bytes([CONTENT[5000] ^ 1]) + CONTENT[5001:], "damaged"),
        (model_file.pack(b"no network here", Model.load().info), "does not run"),
    ],
    ids=range(9),
)
def test_a_bad_model_is_named_with_its_fault(tmp_path, content, cause):
    (tmp_path / "mine.tflite").write_bytes(content)
    with pytest.raises(UserError, match=f"mine.tflite.*{cause}"):
        Model.load(tmp_path / "mine.tflite")


@given(st.integers(len(FLATBUFFER), len(CONTENT) - 1), st.integers(1, 255))
def test_a_changed_description_is_refused_or_means_the_same(at, bits):
    changed = CONTENT[:at] + bytes([CONTENT[at] ^ bits]) + CONTENT[at + 1 :]
    with suppress(UserError):
        assert Model.from_bytes(changed).info == Model.load().info


def test_thresholds_are_replaced_by_name():
    model = Model.load()
    assert model.with_thresholds({"Bat": 0.25}).info.thresholds == model.info.thresholds | {
        "bat": 0.25
    }
    with pytest.raises(UserError, match=r"'vole'.*small_mammal, bat, insect"):
        model.with_thresholds({"vole": 0.5})
