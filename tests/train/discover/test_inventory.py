from edge_classify_train.discover.inventory import Search, recordings_with_sites
from tests.support.libraries import record


def test_folders_of_one_name_are_different_sites(tmp_path):
    folders = [tmp_path / "ridge" / "audio", tmp_path / "swamp" / "audio", tmp_path / "pond"]
    for seed, folder in enumerate(folders):
        record(folder / "1.wav", seed=seed)
    sites = [site for _, site in recordings_with_sites(folders, Search(), [])]
    assert sites == [str(folders[0]), str(folders[1]), "pond"]
