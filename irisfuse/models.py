"""Whatever a user gives as a model, as a `Model`."""

from pathlib import Path

from irisfuse.core.model import Model
from irisfuse.core.model_file import default_model, load_model
from irisfuse.core.recipe import Recipe

ModelSource = Model | Recipe | str | Path | None


def open_model(source: ModelSource = None) -> Model:
    """The default model, a model file, or a recipe (or its TOML file) that needs no fitting."""
    if source is None:
        return default_model()
    if isinstance(source, Model):
        return source
    if not isinstance(source, Recipe) and Path(source).suffix.lower() != ".toml":
        return load_model(source)
    from irisfuse.study.training.rendered_calibration import calibrate_on_rendered_eyes

    return calibrate_on_rendered_eyes(source if isinstance(source, Recipe) else Recipe.read(source))
