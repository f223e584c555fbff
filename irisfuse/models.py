"""`open_model`: turns whatever a user gives as a model into a `Model`."""

from pathlib import Path

from irisfuse.core.model import Model
from irisfuse.core.model_file import default_model, load_model
from irisfuse.core.recipe import Recipe

ModelSource = Model | Recipe | str | Path | None


def open_model(source: ModelSource = None) -> Model:
    """Get a model that is ready to compare images.

    Parameters
    ----------
    source
        None for the shipped model, the path of a model file, or a `Model`. It may also be a
        `Recipe`, or the path of a .toml recipe, that learns nothing. Such a recipe is calibrated on
        rendered eyes, which takes a few seconds.

    Returns
    -------
    Model
        The pipeline with its score fusion and calibration.

    Raises
    ------
    InputError
        If the file can't be read, or the recipe has a mistake.
    ModelError
        If the file is damaged, or the recipe must be trained first.
    PluginError
        If a plugin that it needs is missing or has changed.
    """
    if source is None:
        return default_model()
    if isinstance(source, Model):
        return source
    if not isinstance(source, Recipe) and Path(source).suffix.lower() != ".toml":
        return load_model(source)
    from irisfuse.study.training.rendered_calibration import calibrate_on_rendered_eyes

    return calibrate_on_rendered_eyes(source if isinstance(source, Recipe) else Recipe.read(source))
