"""Train the bundled model's second look again, without training its network again.

    python benchmarks/starter_second_look.py CORPUS SCRATCH OUT.tflite

This is a late stage of the `starter` recipe. SCRATCH/candidates keeps the scenes and the judge's
checkpoints, so that a run can resume. Delete that folder after a change to the scenes, and its .npz
files after a change to the judge or its lessons.
"""

import sys
from collections.abc import Set
from pathlib import Path

from edge_classify.detect.model_file import BUNDLED_MODEL, flatbuffer_in, pack, read_info
from edge_classify_train.data.loading import load_library
from edge_classify_train.second_look.candidates import Finder, find_candidates
from edge_classify_train.training.judges import fit_second_look
from edge_classify_train.training.recipe import load_recipe

REHEARSED = Path(__file__).resolve().with_name("starter.rehearsed.tflite")
RECIPE = load_recipe("starter")


def add_second_look(
    corpus: Path, scratch: Path, model: Path, out: Path, unseen: Set[str] = frozenset()
) -> None:
    """Write a model with a new second look, which learns from no scene with an `unseen` source."""
    entries = load_library(corpus, RECIPE.label_column).entries  # None of the test set.
    final, unmet = (bytes(flatbuffer_in(x.read_bytes())) for x in (BUNDLED_MODEL, REHEARSED))
    plan, folder = RECIPE.second_look, scratch / "candidates"
    scenes = find_candidates(Finder(entries, final, unmet, seed=0), plan.rounds, folder)
    seen = [scene for scene in scenes if unseen.isdisjoint(scene.marks.sources)]
    content = model.read_bytes()
    info = read_info(content, str(model))
    recipe = info.provenance["recipe"] | {"second_look": plan.model_dump()}
    changes = {
        "second_look": fit_second_look(seen, plan, 0, folder, name=model.stem),
        "provenance": info.provenance | {"recipe": recipe},
    }
    out.write_bytes(pack(bytes(flatbuffer_in(content)), info.model_copy(update=changes)))


if __name__ == "__main__":
    corpus, scratch, out = map(Path, sys.argv[1:])
    add_second_look(corpus, scratch, BUNDLED_MODEL, out)
