import csv

from edge_classify_train.studies.study import Run, Study
from edge_classify_train.studies.summary import write_summary


def test_the_interval_of_a_share_ends_at_one_and_that_of_a_change_does_not(tmp_path):
    condition = {"examples": 3}
    study = Study("size", "Size", [condition], measure=None, x="examples")
    runs = [
        Run(condition, repeat, {"balanced_accuracy": value, "relative_change": value})
        for repeat, value in enumerate([0.8, 1])
    ]
    table, *_ = write_summary(study, runs, tmp_path)
    [row] = csv.DictReader(table.read_text(encoding="utf-8-sig").splitlines())
    assert (float(row["balanced_accuracy_low"]), float(row["balanced_accuracy_high"])) == (0, 1)
    assert float(row["relative_change_high"]) > 2
