import pytest

from edge_classify.errors import UserError
from edge_classify_train.training.recipe import built_in_recipes, load_recipe
from tests.support.wavs import save


@pytest.mark.parametrize("name", built_in_recipes())
def test_built_in_recipes_load_by_name_in_any_case(name):
    assert load_recipe(name.upper()) == load_recipe(name)


def test_a_recipe_changes_only_what_it_names(tmp_path):
    recipe = load_recipe(str(save(tmp_path / "r.yaml", "schedule:\n  epochs: 3\n")))
    default = load_recipe("default")
    assert recipe.schedule == default.schedule.model_copy(update={"epochs": 3})
    assert recipe.augmentation == default.augmentation


def test_a_method_supplies_the_defaults_of_its_own_recipe(tmp_path):
    recipe = load_recipe(str(save(tmp_path / "r.yaml", "method: Sonotypes\nschedule: {epochs: 3}")))
    assert (recipe.backbone, recipe.schedule.epochs, recipe.schedule.patience) == (
        "resnet50",
        3,
        15,
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("schedule:\n  epoch: 3\n", "line 2.*did you mean epochs"),
        ("augmentation:\n  protocol: TS+XX\n", "line 2.*no effect 'XX'"),
        ("augmentation:\n  time_mask:\n    duration_s: [0.2, 0.1]\n", "line 3.*least, most"),
        ("backbone: slim\nreuse: 2\n", "backbone needs 'method: sonotypes'"),
        ("studies: {class_counts: [2]}\n", "studies.class_counts needs 'method: sonotypes'"),
        ("augmentation: {protocol: SUN}\n", "SUN needs 'method: sonotypes'"),
        ("synthetic: {lookalikes: 5}\n", "lookalikes needs synthetic.shares"),
        ("species_weight: 1\n", "species_weight needs synthetic.shares"),
        ("method: sonotypes\nnetwork: {name: conv2}\n", "network needs 'method: classifier'"),
        ("method: sonotypes\nstudies: {depths: [conv2]}\n", "studies.depths needs 'method: c"),
        ("method: sonotypes\nsynthetic: {shares: {bat: 1}}\n", "synthetic.shares needs 'method"),
        ("method: sonotypes\nbackbone: null\n", "backbone needs to be resnet50"),
        ("method: magic\n", "line 1.*classifier"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, text, cause):
    with pytest.raises(UserError, match=cause):
        load_recipe(str(save(tmp_path / "r.yaml", text)))


def test_a_backbones_key_implies_few_examples_unless_the_library_needs_a_classifier(tmp_path):
    path = str(save(tmp_path / "r.yaml", "copies: 3\n"))
    assert load_recipe(path) == load_recipe("few-examples").model_copy(update={"copies": 3})
    with pytest.raises(UserError, match="copies needs 'method: sonotypes'"):
        load_recipe(path, "classifier")


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(UserError, match="macisaac"):
        load_recipe("mcisaac")
