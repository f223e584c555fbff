"""An improved stage reaches new recipes, and no model that was made before it."""

from dataclasses import replace

import pytest

import irisfuse
from irisfuse import ModelError, Pipeline, Recipe, Texture
from irisfuse.core import stages
from irisfuse.core.archive import pack_archive, unpack_archive
from irisfuse.core.imaging.sheet import RubberSheet
from irisfuse.core.model_file import model_from_bytes, model_to_bytes


class UpsideDownSheet(RubberSheet):
    def corrected(self, texture):
        return super().corrected(Texture(texture.pixels[::-1].copy(), texture.mask[::-1].copy()))


def half_masked(*given):
    texture, quality = stages.MASKS[1](*given)
    return Texture(texture.pixels, texture.mask & (texture.pixels > texture.pixels.mean())), quality


IMPROVED = [
    ("sheet", stages.SHEETS, UpsideDownSheet),
    ("masks", stages.MASKS, half_masked),
    ("redundancy", stages.REDUNDANCIES, lambda code, texture: 99.0),
]


def stored(pipeline, eyes):
    return pipeline.reference(pipeline.capture(eyes / "001/left/1.png").texture, "left").to_bytes()


@pytest.mark.parametrize(("stage", "table", "improved"), IMPROVED)
def test_a_model_keeps_the_version_that_it_was_made_with(eyes, monkeypatch, stage, table, improved):
    old = replace(irisfuse.open_model(), pipeline=Pipeline.of(Recipe()))
    before, old_file = stored(old.pipeline, eyes), model_to_bytes(old)
    with monkeypatch.context() as patch:
        patch.setitem(table, max(table) + 1, improved)
        new = replace(old, pipeline=Pipeline.of(Recipe()))
        after, new_file = stored(new.pipeline, eyes), model_to_bytes(new)
        assert after != before
        assert stored(model_from_bytes(old_file, "old").pipeline, eyes) == before
        assert stored(model_from_bytes(new_file, "new").pipeline, eyes) == after
    with pytest.raises(ModelError, match=f"its {stage} stage is from a newer irisfuse"):
        model_from_bytes(new_file, "new")


@pytest.mark.parametrize(("stage", "table", "improved"), IMPROVED)
def test_a_model_that_names_no_versions_means_the_first(monkeypatch, stage, table, improved):
    header, states = unpack_archive(model_to_bytes(irisfuse.open_model()), "")
    del header["stages"], header["scalings"]
    header["plugins"] = [plugin for plugin in header["plugins"] if plugin["kind"] != "matcher"]
    monkeypatch.setitem(table, max(table) + 1, improved)
    pipeline = model_from_bytes(pack_archive(header | {"format": 1}, states), "m").pipeline
    assert dict(pipeline.stages)[stage] == pipeline.scorers["masek"].matcher.version == 1
