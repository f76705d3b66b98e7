"""A sheet of what each effect does to the user's own calls."""

import tempfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from edge_classify.errors import UserError
from edge_classify_train.augment.protocol import EFFECTS, Augmentation, as_recorded
from edge_classify_train.classifier.preparing import stock_for
from edge_classify_train.classifier.recipe import Recipe
from edge_classify_train.data.library import Library
from edge_classify_train.examples.sampler import Sampler
from edge_classify_train.fitting.job import Job
from edge_classify_train.recipes.recipe import BaseRecipe
from edge_classify_train.report.figures import draw_picture

_CLASSES_SHOWN = 6
_WHOLE_PROTOCOL_DRAWS = 3


def write_preview(library: Library, recipe: BaseRecipe, seed: int, out: Path) -> None:
    """A column for each class: as recorded, under each effect alone, and as training sees it."""
    if not isinstance(recipe, Recipe):
        raise UserError(f"Only classifier recipes have a preview, and this is '{recipe.method}'.")
    rows = _rows(recipe.augmentation)
    rng = np.random.default_rng(seed)
    with tempfile.TemporaryDirectory() as folder:
        job = Job(library, Path(folder) / "preview", seed)
        job.work_folder.mkdir()
        stock = stock_for(job, recipe)
        sampler = Sampler(stock.train, stock.front_end, recipe.augmentation, seed)
        labels = sorted(rng.permutation(sampler.labels)[:_CLASSES_SHOWN].tolist())
        figure = Figure((1 + 2.6 * len(labels), 1.5 * len(rows)), layout="constrained")
        sheet = figure.subplots(len(rows), len(labels), sharex=True, sharey=True, squeeze=False)
        for column, label in zip(sheet.T, labels, strict=True):
            scene = sampler.draw_scene(label, rng)
            column[0].set_title(label, parse_math=False)
            column[-1].set_xlabel("s")
            for axes, (_, effect) in zip(column, rows, strict=True):
                sample = (
                    effect.apply(scene, label, rng, sampler.background)
                    if effect
                    else as_recorded(scene)
                )
                draw_picture(axes, sample.picture, stock.front_end)
    for axes, (title, _) in zip(sheet[:, 0], rows, strict=True):
        axes.set_ylabel(f"{title}\nkHz", fontsize="small")
    out.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(out, dpi=90, format="png")


def _rows(augmentation: Augmentation) -> list[tuple[str, Augmentation | None]]:
    rows: list[tuple[str, Augmentation | None]] = [("as recorded", None)]
    for code, key in EFFECTS.items():
        always = getattr(augmentation, key).model_copy(update={"probability": 1})
        alone = augmentation.model_copy(update={"protocol": code, key: always})
        rows.append((key.replace("_", " "), alone))
    return [*rows, *[(f"recipe: {augmentation.protocol}", augmentation)] * _WHOLE_PROTOCOL_DRAWS]
