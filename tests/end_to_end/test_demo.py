from edge_classify.batch.demo import write_card
from tests.support.batch import make_card, results, run, table

LABELS = {"mouse": "small_mammal", "bat": "bat", "cricket": "insect"}


def test_the_demo_says_it_is_synthetic_and_finds_what_it_put_there(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    out = tmp_path / "edge-demo"
    said = " ".join(run("demo").split())
    assert "synthetic" in said and "nights are still to check" in said
    assert "expect most of the unchecked small mammals to be false" in said
    assert "small_mammal synthetic-pond not detected not detected to check" in said
    assert "bat synthetic-pond detected detected detected" in said

    found = {(event["path"], event["label"]) for event in table(out, "detections")}
    animals = {str(path): animal for path, animal in write_card(out / "synthetic-card")}
    assert all(animals[path] for path, _ in found)
    right = {label for path, label in found if LABELS[animals[path]] == label}
    assert right >= {"small_mammal", "bat"}
    assert {row["site"] for row in table(out, "recordings")} == {
        "synthetic-hedge",
        "synthetic-pond",
    }

    before = results(out)
    run("demo")
    assert results(out) == before


def test_the_demo_stays_out_of_real_results(tmp_path):
    run(make_card(tmp_path / "card", 1), "--out", tmp_path / "out")
    assert "real results" in run("demo", "--out", tmp_path / "out", expect=1)
