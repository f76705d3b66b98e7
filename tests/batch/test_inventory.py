import shutil

import pytest

from edge_classify.batch.inventory import Inventory
from edge_classify.errors import UserError
from tests.support.wavs import save


def test_a_card_that_goes_between_two_folders_stops_the_run(tmp_path):
    for name in ("card/a/1.wav", "card/b/2.wav"):
        save(tmp_path / name, b"RIFF")
    inventory = Inventory([tmp_path / "card", tmp_path / "card/b/2.wav"])
    assert (inventory.count, inventory.size_bytes) == (2, 8)
    files = iter(inventory)
    assert next(files).place == "a/1.wav"
    shutil.rmtree(tmp_path / "card")
    with pytest.raises(UserError, match="put it back"):
        next(files)
