import sys
from dataclasses import replace
from textwrap import dedent

import pytest

import irisfuse
from irisfuse import Encoder, IrisCode, Pipeline, PluginError, Recipe
from irisfuse.core.extension.registry import registry
from irisfuse.core.model_file import default_model, model_from_bytes, model_to_bytes

ENCODER = """
from irisfuse import Encoder, IrisCode, hookimpl

class Bright(Encoder):
    name = "bright"

    def encode(self, texture):
        return IrisCode(texture.pixels > 128)
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Installs a one-module package, or replaces it, as a new process would see it."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    packages = set()

    def write(package, source, target=""):
        info = tmp_path / f"{package}-1.dist-info"
        info.mkdir(exist_ok=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1\n")
        points = "" if source is None else f"[irisfuse]\nmine = {package}{target}\n"
        (info / "entry_points.txt").write_text(points)
        (tmp_path / f"{package}.py").write_text(dedent(source or ""))
        monkeypatch.syspath_prepend(tmp_path)
        sys.modules.pop(package, None)
        packages.add(package)
        registry.cache_clear()

    yield write
    registry.cache_clear()
    for package in packages:
        sys.modules.pop(package, None)


def hook(name, classes="[Bright]"):
    return f"{ENCODER}\n@hookimpl\ndef {name}():\n    return {classes}\n"


@pytest.mark.parametrize(
    ("source", "target"),
    [
        (ENCODER, ":Bright"),
        (hook("irisfuse_encoders"), ""),
        (f"{ENCODER}\nimport irisfuse\nirisfuse.register(Bright)", ":Bright"),
    ],
)
def test_an_entry_point_names_a_class_or_a_module_of_hooks(install, source, target):
    install("acme", source, target)
    assert registry().entries["encoder", "bright"].package == "acme"
    assert not registry().problems


@pytest.mark.parametrize(
    ("source", "target", "cause"),
    [
        ("import no_such_library", "", "No module named 'no_such_library'"),
        ("def (", "", "SyntaxError"),
        ("raise SystemExit(1)", "", "SystemExit"),
        (ENCODER, ":Dim", "no attribute 'Dim'"),
        (ENCODER, "", "neither a component class nor a module with a @hookimpl"),
        (hook("irisfuse_encoder"), "", "unknown hook 'irisfuse_encoder'"),
        (hook("irisfuse_encoders", "1 / 0"), "", "ZeroDivisionError"),
        (hook("irisfuse_encoders", "[Bright()]"), "", "is not a subclass"),
        (ENCODER.replace('"bright"', '"masek"'), ":Bright", "'masek' is already taken by irisfuse"),
        (ENCODER.replace('name = "bright"', ""), ":Bright", "Bright needs a name"),
        (ENCODER.replace("def encode", "def encod"), ":Bright", "does not define encode"),
    ],
)
def test_a_bad_plugin_is_named_and_harms_no_other(install, source, target, cause):
    install("acme", source, target)
    install("zenith", ENCODER.replace('"bright"', '"sound"'), ":Bright")
    (problem,) = registry().problems
    assert problem.package == "acme"
    assert cause in problem.cause
    assert registry().entries["encoder", "masek"].package == "irisfuse"
    assert registry().find(Encoder, "sound").name == "sound"
    with pytest.raises(PluginError, match="Not loaded: plugin 'mine' of acme"):
        registry().find(Encoder, "bright")


def test_a_plugin_is_not_imported_until_it_is_needed(install):
    install("acme", ENCODER, ":Bright")
    model_from_bytes(model_to_bytes(default_model()), "a model")
    assert "acme" not in sys.modules
    assert registry().find(Encoder, "bright").name == "bright"


def test_one_bad_class_does_not_take_its_neighbours_down(install):
    install("acme", hook("irisfuse_encoders", "[int, Bright]"))
    assert len(registry().problems) == 1
    assert ("encoder", "bright") in registry().entries


def test_a_script_may_redefine_its_own_class_but_not_take_a_name(install):
    def defined(chosen):
        class Cell(Encoder):
            name = chosen

            def encode(self, texture):
                return IrisCode(texture.mask)

        return Cell

    irisfuse.register(defined("cell"))
    second = irisfuse.register(defined("cell"))
    assert registry().find(Encoder, "cell") is second
    with pytest.raises(PluginError, match="already taken by irisfuse"):
        irisfuse.register(defined("masek"))


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ("texture.pixels > 128", "returned a bool array, not an IrisCode"),
        ("IrisCode(texture.pixels)", "bits of type float32"),
        ("[0.5, 1.0]", "returned a list, not an IrisCode or an array of floats"),
        ("texture.pixels * float('nan')", "a vector with NaN"),
        ("texture.pixels.astype(float) * 1e99", "a value past"),
        ("texture.pixels * 0", "a vector of zeros"),
        ("texture.pixels[:0]", r"a vector of shape \(0, 512\)"),
        ("texture.pixels[texture.mask]", "returned a vector of shape .* after"),
        ("IrisCode(texture.pixels > 128, texture.mask[1:])", r"a mask of shape \(63, 512\)"),
        ("IrisCode(texture.pixels[texture.mask] > 128)", "returned bits of shape .* after"),
    ],
)
def test_a_wrong_answer_is_blamed_on_its_plugin(install, answer, cause):
    install("acme", ENCODER.replace("IrisCode(texture.pixels > 128)", answer), ":Bright")
    pipeline = Pipeline.of(Recipe(encoders=["bright"]))
    with pytest.raises(PluginError, match=f"The encoder 'bright' .*{cause}"):
        pipeline.reference(replace(pipeline.canary, mask=~pipeline.canary.mask), "left")


@pytest.mark.parametrize(
    ("later", "message"),
    [
        (None, "'bright', which is missing. Install acme"),
        ("import gone", "Install acme. It did not load: .*gone"),
        (ENCODER.replace("128", "140"), "'bright' now gives other bits.* release of acme"),
        (ENCODER + "    version = 2", "version 2 is installed. Install the release of acme"),
    ],
)
def test_a_model_refuses_a_plugin_that_is_missing_or_changed(install, later, message):
    install("acme", ENCODER, ":Bright")
    stored = model_to_bytes(
        replace(default_model(), pipeline=Pipeline.of(Recipe(encoders=["bright"])))
    )
    assert model_from_bytes(stored, "staff.db").pipeline.parts == ["bright"]
    install("acme", later, ":Bright")
    with pytest.raises(PluginError, match=f"staff.db.*{message}"):
        model_from_bytes(stored, "staff.db")


SECOND = """
class Brighter(Bright):
    version = 2

    def encode(self, texture):
        return IrisCode(texture.pixels > 140)
"""


@pytest.mark.parametrize("classes", ["[Bright, Brighter]", "[Brighter, Bright]"])
def test_a_model_gets_its_own_version_and_a_recipe_the_newest(install, classes):
    def model():
        return replace(default_model(), pipeline=Pipeline.of(Recipe(encoders=["bright"])))

    install("acme", ENCODER, ":Bright")
    old = model_to_bytes(model())
    install("acme", hook("irisfuse_encoders", classes) + SECOND)
    loaded = [model_from_bytes(stored, "m") for stored in (old, model_to_bytes(model()))]
    assert [each.pipeline.encoders["bright"].version for each in loaded] == [1, 2]
    assert model_to_bytes(loaded[0]) == old
    assert not registry().problems


def test_the_newest_version_is_found_under_a_later_entry_point(install):
    install("acme", ENCODER + SECOND, ":Bright\nnewer = acme:Brighter")
    assert registry().find(Encoder, "bright").version == 2


def test_no_other_package_can_add_a_version(install):
    install("acme", ENCODER, ":Bright")
    install("zenith", ENCODER + SECOND, ":Brighter")
    assert "already taken by acme" in registry().problems[0].cause
    assert registry().find(Encoder, "bright").version == 1
