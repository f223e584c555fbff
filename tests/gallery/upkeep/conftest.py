from dataclasses import replace

import pytest

import irisfuse
from irisfuse import Gallery, Pipeline


@pytest.fixture(scope="session")
def other_model():
    """The default model without masks, so that its templates have another size."""
    model = irisfuse.open_model()
    sheet = dict(model.pipeline.recipe.sheet) | {"brightness": "none"}
    return replace(
        model, pipeline=Pipeline.of(model.pipeline.recipe.changed(masks=False, sheet=sheet))
    )


@pytest.fixture
def site(tmp_path):
    """A second, empty gallery."""
    return Gallery.create(tmp_path / "site.db")
