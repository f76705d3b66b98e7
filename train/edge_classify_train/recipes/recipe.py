"""What all recipes share, and which method a recipe hands its work to.

A method is a package of this one. Its `recipe` module has a subclass of `BaseRecipe` named
`Recipe`, and its `fit` module has `fit(job: Job, recipe: Recipe) -> None`.
"""

from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator

from edge_classify.config.loading import Section, load_yaml
from edge_classify.detect.front_end import FrontEnd
from edge_classify.detect.network import muted_stderr
from edge_classify.errors import UserError
from edge_classify_train.fitting.job import Job
from edge_classify_train.fitting.schedule import Schedule

Method = Annotated[
    Literal["classifier", "starter", "sonotypes"],
    BeforeValidator(lambda name: str(name).casefold()),
]
_BUILT_IN = Path(__file__).parent


class BaseRecipe(Section):
    method: Method = "classifier"
    label_column: str | None = None
    """The column of a manifest or table that holds the labels, where it is not the usual one."""
    front_end: FrontEnd | None = None
    """None: the method chooses one that suits the data."""
    schedule: Schedule = Schedule()


class _MethodOnly(BaseModel):
    method: Method = "classifier"


def built_in_recipes() -> list[str]:
    return sorted(path.stem for path in _BUILT_IN.glob("*.yaml"))


def load_recipe(name_or_path: str) -> BaseRecipe:
    path = Path(name_or_path)
    if name_or_path.casefold() in built_in_recipes():
        path = _BUILT_IN / f"{name_or_path.casefold()}.yaml"
    elif not path.is_file():
        raise UserError(
            f"{name_or_path}: there is no such recipe. "
            f"Give a YAML file, or one of: {', '.join(built_in_recipes())}."
        )
    method = load_yaml(path, _MethodOnly).method
    recipe: BaseRecipe = load_yaml(
        path, import_module(f"edge_classify_train.{method}.recipe").Recipe
    )
    return recipe


def method_module(recipe: BaseRecipe, name: str) -> ModuleType:
    with muted_stderr():  # TensorFlow talks as it loads.
        return import_module(f"edge_classify_train.{recipe.method}.{name}")


def fit(job: Job, recipe: BaseRecipe) -> None:
    with job.at_work():
        method_module(recipe, "fit").fit(job, recipe)
