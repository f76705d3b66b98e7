"""From the bundled model to a site's own: classify, judge, fit, classify again."""

import shutil
from pathlib import Path

import numpy as np
from click.testing import CliRunner

from edge_classify.app.access import Access
from edge_classify.app.server import create_app
from edge_classify.batch import demo_sounds
from edge_classify_train.cli.main import main as train
from tests.support.batch import put, run
from tests.support.surveys import exported

NIGHT_MINUTES = 24 * 60
# The rejected sound is one that the bundled model reports, so only the verdicts can silence it.
SOUNDS = {
    "Pipistrellus pipistrellus": demo_sounds.bat_pass,
    "Mus musculus": demo_sounds.mouse_whistles,
    None: demo_sounds.bush_cricket,
}
TINY_RECIPE = """
schedule: {epochs: 3, min_epochs: 3, steps_per_epoch: 40, batch_size: 12}
"""


def write_card(card, nights):
    """Returns what a person would call the sound in each file."""
    truth = {}
    for night in nights:
        for minute, (name, make) in enumerate(SOUNDS.items()):
            rng = np.random.default_rng([night, minute])
            sound = (demo_sounds.background(rng, 2) + make(rng, 2)) * 32767
            truth[put(card, night * NIGHT_MINUTES + minute, sound.astype(np.int16)).name] = name
    return truth


def judge(out, truth):
    page = create_app(out, Access.for_host("localhost")).test_client()
    for event in page.get("/queue").json["event_ids"]:
        shown = page.get(f"/events/{event}").json["html"]
        [name] = [name for file, name in truth.items() if file in shown]
        verdict = {"verdict": "relabelled", "label": name} if name else {"verdict": "rejected"}
        answer = page.post(
            "/verdicts", json={"events": [{"id": event, "revision": None}], **verdict}
        )
        assert answer.status_code == 200


def test_verdicts_teach_a_model_new_names_and_what_to_ignore(tmp_path):
    out, model, recipe = tmp_path / "results", tmp_path / "site.tflite", tmp_path / "tiny.yaml"
    truth = write_card(tmp_path / "card", range(7))
    run(tmp_path / "card", "--out", out, "--jobs", 1)
    judge(out, truth)
    assert {row["final_label"] or None for row in exported(out)} == set(SOUNDS)

    shutil.move(tmp_path / "card", tmp_path / "archive")  # Training has only the clips.
    recipe.write_text(TINY_RECIPE)
    words = ["fit", out, "--out", model, "--recipe", recipe]
    fitted = CliRunner().invoke(train, list(map(str, words)), catch_exceptions=False)
    assert fitted.exit_code == 0, fitted.output

    unheard = write_card(tmp_path / "next card", range(7, 10))
    run(tmp_path / "archive", tmp_path / "next card", "--out", out, "--model", model, "--jobs", 1)
    events = exported(out)

    def column(name, files):
        return {row[name] for row in events if Path(row["file"]).name in files}

    # Nine files that no model was trained on: one wrong passes, a whole class wrong does not.
    wrong = [file for file, name in unheard.items() if column("label", [file]) != {name} - {None}]
    assert len(wrong) <= 1, wrong
    assert "confirmed" in column("verdict", truth) and column("verdict", unheard) == {""}
