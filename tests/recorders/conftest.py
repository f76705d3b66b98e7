import pytest

from edge_classify.recorders.reading import Survey, read_recording
from tests.support.wavs import save


@pytest.fixture
def read(tmp_path):
    """Put a file on a card, and read it as a survey with the given options would."""

    def read_saved(content, name="a.wav", **options):
        return read_recording(save(tmp_path / name, content), Survey(**options))

    return read_saved
