import io
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest

import irisfuse
from irisfuse import IrisFuseError, ModelError, PluginError
from irisfuse.core.archive import pack_archive, unpack_archive
from irisfuse.core.model_file import model_from_bytes, model_to_bytes

DATA = model_to_bytes(irisfuse.open_model())


def edited(change):
    header, states = unpack_archive(DATA, "")
    change(header, states)
    return pack_archive(header, states)


def test_a_saved_or_pickled_model_decides_as_before(tmp_path, eyes):
    pair, model = (eyes / "001/left/1.png", eyes / "001/left/2.png"), irisfuse.open_model()
    before = model.compare(*pair)
    irisfuse.save_model(model, tmp_path / "a.model")
    assert irisfuse.compare(*pair, model=tmp_path / "a.model") == before
    assert pickle.loads(pickle.dumps(model)).compare(*pair) == before


def test_a_newer_format_another_plugin_version_and_other_bits_are_refused():
    with pytest.raises(ModelError, match="newer irisfuse"):
        model_from_bytes(edited(lambda header, _: header.update(format=99)), "m")
    with pytest.raises(PluginError, match="needs version 7 of the segmenter"):
        model_from_bytes(edited(lambda header, _: header["plugins"][0].update(version=7)), "m")
    with pytest.raises(PluginError, match="other bits"):
        model_from_bytes(edited(lambda h, _: h["recipe"]["encoders"][0].update(wavelength=9)), "m")


def test_no_code_runs_from_a_model(tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    file = io.BytesIO(DATA)
    with zipfile.ZipFile(file, "a") as archive, archive.open("guard|x.npy", "w") as member:
        np.save(member, np.array([Trap()]), allow_pickle=True)
    with pytest.raises(ModelError):
        model_from_bytes(file.getvalue(), "m")
    assert not (tmp_path / "ran").exists()


def test_damaged_bytes_are_refused_or_harmless():
    rng, refused = np.random.default_rng(0), 0
    for _ in range(150):
        data = bytearray(DATA)
        at = rng.choice([rng.integers(3000), len(data) - 1 - rng.integers(400)])
        data[at] = rng.integers(256)
        try:
            model = model_from_bytes(bytes(data), "m")
        except IrisFuseError:
            refused += 1
        else:
            assert model_to_bytes(model) == DATA
    assert refused > 50


def test_a_header_with_any_value_replaced_is_refused_or_works(eyes):
    def places(node):
        for key in node if isinstance(node, dict) else range(min(len(node), 1)):
            yield node, key
            if isinstance(node[key], dict | list):
                yield from places(node[key])

    header, states = unpack_archive(DATA, "")
    texture = irisfuse.inspect(eyes / "001/left/1.png").texture
    for node, key in list(places(header)):
        kept = node[key]
        for node[key] in (None, -1, 0, 10**12, "", [], {}):
            try:
                model = model_from_bytes(pack_archive(header, states), "m")
            except IrisFuseError:
                continue
            assert model.pipeline.probe(texture, "left").parts
        node[key] = kept


@pytest.mark.parametrize("weights", [{"locator": np.zeros(9, "u1")}, {"other": np.zeros(1)}])
def test_weights_that_are_no_network_are_blamed_on_the_segmenter(eyes, weights):
    model = model_from_bytes(edited(lambda _, states: states.update(segmenter=weights)), "m")
    with pytest.raises(PluginError, match="neural"):
        model.pipeline.capture(eyes / "001/left/1.png")
