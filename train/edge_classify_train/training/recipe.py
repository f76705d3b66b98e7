"""Every setting of a fit or a study. The built-in recipes are the files in recipes/."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import Field, ValidationInfo, model_validator

from edge_classify.config.loading import FilePath, Section, load_yaml
from edge_classify.detect.front_end import FrontEnd
from edge_classify.errors import UserError
from edge_classify.names import label_key
from edge_classify_train.augment.protocol import Augmentation, codes_of
from edge_classify_train.augment.sun import ViewChanges
from edge_classify_train.augment.transform import Probability
from edge_classify_train.data.split import Shares
from edge_classify_train.networks.choice import MIN_SIDE, BackboneName, NetworkChoice
from edge_classify_train.second_look.rounds import RoundKind
from edge_classify_train.training.schedule import Schedule
from edge_classify_train.training.study_plan import MacIsaacPlan, StudyPlan, SunPlan

_BUILT_IN = Path(__file__).with_name("recipes")
_BASE_OF_METHOD = {"classifier": "default"} | {
    name: name for name in ("starter", "sonotypes", "few-examples")
}
_KEYS_THAT_FIX_THE_METHOD = "front_end", "transfer", "weights", "studies"
_Count = Annotated[int, Field(ge=1, le=10_000)]


class Synthetic(Section):
    species: int = Field(default=200, ge=4, le=100_000)
    """How many are synthesised. Each takes a quarter of a megabyte of disk while training lasts."""
    lookalikes: int = Field(default=0, ge=0, le=100_000)
    """Further species, of the calls that are easiest to mistake. They join after the rehearsal."""
    other_animals: bool = True
    """In ultrasound, learn to stay quiet on machines and on the groups that the data lack."""
    shares: dict[Literal["small_mammal", "bat", "insect"], Probability] = Field(
        default_factory=dict
    )
    """Where the labels are these groups, the share of each one's samples that is synthetic."""


class SecondLookPlan(Section):
    rounds: dict[RoundKind, Annotated[int, Field(ge=0, le=1_000_000)]] = Field(default_factory=dict)
    """By kind. A round makes up to four scenes. With none, a model borrows the bundled judge."""
    rehearsal_steps: int = Field(default=9000, ge=1, le=1_000_000)
    """On synthetic scenes alone."""
    steps: int = Field(default=2000, ge=1, le=1_000_000)
    caution: float = Field(default=0, ge=-10, le=10)
    """The log-odds, among the training candidates, at which the judge scores a small mammal 0.5."""
    bat_caution: float = Field(default=0, ge=-10, le=10)


class ScreenPlan(Section):
    rounds: int = Field(default=4000, ge=5, le=1_000_000)
    """Each gives some 14 windows, most of them of one faint sound in noise."""
    marker_steps: int = Field(default=90_000, ge=1, le=10_000_000)
    copy_steps: int = Field(default=36_000, ge=1, le=10_000_000)
    share_lost: float = Field(default=0.0015, ge=0, le=0.1)
    """By each network, of the held-out windows that reach it and would make an event."""


class _AnyMethod(Section):
    method: Literal["classifier", "starter", "sonotypes"] = "classifier"
    """Names the built-in recipe that supplies whatever this one leaves out."""
    label_column: str | None = None
    noise_labels: tuple[str, ...] = ()
    """Further labels that are learned as noise."""
    front_end: FrontEnd | None = None
    """None: one that suits the data."""
    split: Shares = Shares()
    synthetic: Synthetic = Synthetic()
    schedule: Schedule = Schedule()
    transfer: bool = True
    """False: start from random weights."""
    weights: FilePath | None = None
    """The weights to start from, if not the usual ones."""
    thresholds: dict[str, Annotated[float, Field(gt=0, le=1)]] = Field(default_factory=dict)
    """By label, in place of those that a fit would choose."""
    untested_on: tuple[str, ...] = ()
    """What reports that use the model must say that it was never tested on."""
    small_mammal_warning: str | None = None
    """What a run's summary says of the model's unchecked small mammals."""
    workers: int = Field(default=1, ge=1, le=256)
    """Processes that draw samples. A GPU needs many."""
    studies: StudyPlan = StudyPlan()


class _WholeNetwork(Section):
    """For the methods classifier and starter."""

    network: NetworkChoice = NetworkChoice()
    augmentation: Augmentation = Augmentation()
    balanced: bool = True
    """Draw every class equally often, however many windows it has."""
    rehearsal: Schedule | None = None
    """Training on synthetic sound alone, before `schedule` brings in the real."""
    hard_share: float = Field(default=0.1, ge=0, le=0.5)
    """The share of each batch that repeats samples which lately raised false alarms."""
    reuse: int = Field(default=1, ge=1, le=32)
    """How often each sample is trained on. More suits a GPU that would wait for samples."""
    false_alarm_weight: float = Field(default=8, gt=0, le=100)
    species_weight: float = Field(default=0, ge=0, le=100)
    """Of a second loss, which keeps synthetic species apart in the model's features."""
    teacher_width: float | None = Field(default=None, gt=0, le=4)
    """Of a second network, which learns beside the first and is imitated."""
    second_look: SecondLookPlan | None = SecondLookPlan()
    """A model of the three groups may train its own. Others borrow the bundled one. None: no."""
    screen: ScreenPlan | None = None
    """For a model of the three groups, two small networks that pass over empty windows."""
    bfloat16: bool = False
    """Train the convolutions in half precision, which is faster on a processor made for it."""
    keep_weights: bool = False
    """Write the float weights beside the model, as MODEL.npz and MODEL.rehearsed.npz."""


class _OnBackbone(Section):
    """For the method sonotypes: a classifier on a pretrained backbone."""

    backbone: BackboneName | None = None
    augment: ViewChanges | None = ViewChanges()
    dense_units: tuple[_Count, ...] = ()
    """Of layers that correct the linear classifier, as the paper has them."""
    dropout: float = Field(default=0.5, ge=0, le=0.9)
    copies: int = Field(default=6, ge=1, le=1000)
    """Views of each example, the first of them unchanged, from which the classifier learns."""
    backgrounds: int = Field(default=200, ge=8, le=10_000)
    """Synthetic windows on which the model learns to stay quiet."""
    background_weight: float = Field(default=4, gt=0, le=100)
    """How many classes they count for. More gives fewer false alarms, and more misses."""
    false_alarm_rate: float = Field(default=0.05, ge=0, le=0.5)
    """The share of background windows, left out of the learning, that may get a label."""
    max_examples: int = Field(default=100, ge=1)
    tuning: Schedule | None = None
    """For the whole network, afterwards. None: the backbone stays frozen."""
    teacher: Literal["resnet50", "vgg19"] | None = None
    """A backbone to fit first, whose scores the tuning then imitates."""
    teacher_weights: FilePath | None = None


class Recipe(_OnBackbone, _WholeNetwork, _AnyMethod):
    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, given: Any, info: ValidationInfo) -> Any:
        if not isinstance(given, dict):
            return given
        is_classifier = given.keys() & {*_WholeNetwork.model_fields, *_KEYS_THAT_FIX_THE_METHOD}
        implied = "few-examples" if given.keys() & _OnBackbone.model_fields.keys() else "classifier"
        usual = (info.context or {}).get("usual_method") or implied
        method = str(given.get("method", "classifier" if is_classifier else usual))
        base = _BASE_OF_METHOD.get(method.casefold())
        defaults = _built_in(base or "default")
        return _merged(defaults, given | {"method": defaults["method"] if base else method})

    @model_validator(mode="after")
    def _refuse_what_would_be_ignored(self) -> Self:
        is_sonotypes = self.method == "sonotypes"
        other_studies = (MacIsaacPlan if is_sonotypes else SunPlan).model_fields.keys()
        ignored = self.model_fields_set & self.keys_of_other_methods
        ignored |= {f"studies.{key}" for key in self.studies.model_fields_set & other_studies}
        if is_sonotypes and self.synthetic.shares:
            ignored.add("synthetic.shares")
        if ignored:
            needed = "classifier" if is_sonotypes else "sonotypes"
            raise ValueError(f"{min(ignored)} needs 'method: {needed}'")
        if "SUN" in codes_of(self.augmentation.protocol):
            raise ValueError("SUN needs 'method: sonotypes', whose augment section sets it")
        if self.synthetic.lookalikes and not self.synthetic.shares:
            raise ValueError("synthetic.lookalikes needs synthetic.shares")
        names_groups = self.synthetic.shares and self.network.name == "slim"
        for key in "species_weight", "teacher_width":
            if getattr(self, key) and not names_groups:
                raise ValueError(f"{key} needs synthetic.shares and the slim network")
        return self

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.method == "sonotypes" and not self.backbone:
            raise ValueError("backbone needs to be resnet50, vgg19 or slim")
        if self.backbone and self.tuning is None and (self.teacher or not self.transfer):
            raise ValueError("a teacher, or transfer: false, needs a tuning section")
        if self.rehearsal and not self.synthetic.shares:
            raise ValueError("a rehearsal needs synthetic.shares")
        if self.front_end and (self.front_end.view != "plain") != bool(self.backbone):
            raise ValueError(
                "front_end.view is window, boxes or soundscape for sonotypes, and else plain"
            )
        if self.front_end and self.backbone and min(self.front_end.shape) < MIN_SIDE:
            raise ValueError(f"front_end needs {MIN_SIDE} columns and bands or more")
        return self

    @property
    def keys_of_other_methods(self) -> set[str]:
        return set((_WholeNetwork if self.method == "sonotypes" else _OnBackbone).model_fields)

    def threshold_of(self, label: str) -> float | None:
        """The threshold that the recipe states, under any spelling of the label."""
        return {label_key(name): x for name, x in self.thresholds.items()}.get(label_key(label))

    @property
    def effects(self) -> Augmentation:
        """The `augmentation` section or, for a backbone, the `augment` section."""
        if not self.backbone:
            return self.augmentation
        return Augmentation(
            protocol="SUN" if self.augment else "none",
            slide=False,
            redraw_hidden=False,
            view_changes=self.augment or ViewChanges(),
        )


def built_in_recipes() -> list[str]:
    return sorted(path.stem for path in _BUILT_IN.glob("*.yaml"))


def load_recipe(name_or_path: str, usual_method: str | None = None) -> Recipe:
    """`usual_method` is for a file that names none, and has no key that implies the classifier.

    Without it, a backbone's keys imply few-examples.
    """
    path = Path(name_or_path)
    if name_or_path.casefold() in built_in_recipes():
        path = _BUILT_IN / f"{name_or_path.casefold()}.yaml"
    elif not path.is_file():
        raise UserError(
            f"{name_or_path}: there is no such recipe. "
            f"Give a YAML file, or one of: {', '.join(built_in_recipes())}."
        )
    return load_yaml(path, Recipe, usual_method=usual_method)


def _built_in(name: str) -> Any:
    """Read a built-in recipe, with whatever its own method supplies."""
    own = yaml.safe_load((_BUILT_IN / f"{name}.yaml").read_bytes())
    base = _BASE_OF_METHOD[own["method"]]
    return own if base == name else _merged(_built_in(base), own)


def _merged(base: Any, given: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(given, dict)):
        return given
    return base | {key: _merged(base.get(key), value) for key, value in given.items()}
