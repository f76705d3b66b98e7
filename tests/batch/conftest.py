import pytest

from tests.support.batch import make_card


@pytest.fixture
def card(tmp_path):
    return make_card(tmp_path / "card")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"
