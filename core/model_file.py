"""Models as files, and the default model."""

import json
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from irisfuse.core.archive import MAX_BYTES, pack_archive, unpack_archive
from irisfuse.core.errors import InputError, ModelError, PluginError
from irisfuse.core.extension.contracts import Component, ScoreFuser, State
from irisfuse.core.extension.registry import SCRIPT, registry
from irisfuse.core.fusion import Fusion
from irisfuse.core.fusion.calibration import Tail
from irisfuse.core.model import PATTERNS, Model
from irisfuse.core.pipeline import Pipeline
from irisfuse.core.recipe import Recipe
from irisfuse.core.settings import Settings
from irisfuse.core.writing import write_file

FORMAT = 1
_CANARY_TOLERANCE = 0.002  # another CPU may round a few responses to the other side of zero

C = TypeVar("C", bound=Component)


class _Plugin(Settings):
    kind: str
    name: str
    version: int
    package: str


class _Header(Settings):
    format: int
    recipe: Recipe
    plugins: tuple[_Plugin, ...]
    calibration: dict[str, Tail]


@cache
def default_model() -> Model:
    """The model that ships with irisfuse."""
    header = json.loads(files("irisfuse.core").joinpath("default_model.json").read_bytes())
    return _assemble(header, {}, "the default model")


def load_model(path: str | Path) -> Model:
    """Reads a model file."""
    try:
        with Path(path).open("rb") as file:
            return model_from_bytes(file.read(MAX_BYTES + 1), path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error


def save_model(model: Model, path: str | Path) -> None:
    """Writes a model file."""
    write_file(path, model_to_bytes(model))


def model_to_bytes(model: Model) -> bytes:
    """The model whole: every parameter, the learned state and the calibration."""
    states = {owner: component.state for owner, component in _components(model).items()}
    states |= {"guard": model.fusion.guard, "canary": _canary_bits(model.pipeline)}
    return pack_archive(model_header(model), states)


def model_from_bytes(data: bytes, source: object) -> Model:
    """The model, once its plugins are shown to give the bits that they gave when it was made."""
    header, states = unpack_archive(data, source)
    model = _assemble(header, states, source)
    stored = states.get("canary", {})
    for key, bits in _canary_bits(model.pipeline).items():
        if key not in stored:
            raise ModelError(f"{source}: damaged: the check bits of {key} are missing.")
        if bits.shape != stored[key].shape or np.mean(bits != stored[key]) > _CANARY_TOLERANCE:
            packages = sorted({plugin["package"] for plugin in header["plugins"]})
            raise PluginError(
                f"{source}: {key.split(':')[1]!r} now gives other bits than when the model was "
                f"made, so templates can't be compared. Install the release of "
                f"{' or '.join(packages)} that it was made with."
            )
    return model


def model_header(model: Model) -> dict[str, Any]:
    """The recipe with its defaults written out, the plugins' versions, and the calibration."""
    pipeline = model.pipeline
    recipe = pipeline.recipe.changed(
        segmenter=pipeline.segmenter,
        encoders=tuple(pipeline.encoders.values()),
        template_fuser=next(iter(pipeline.template_fusers.values()), None),
        score_fuser=model.fusion.fuser,
    )
    used = {(c.kind, c.name): c.version for c in _components(model).values()}
    plugins = tuple(
        _Plugin(kind=kind, name=name, version=version, package=registry().package(kind, name))
        for (kind, name), version in used.items()
    )
    tails = {"+".join(units): tail for units, tail in model.calibration.items()}
    header = _Header(format=FORMAT, recipe=recipe, plugins=plugins, calibration=tails)
    return header.model_dump(mode="json")


def _components(model: Model) -> dict[str, Component]:
    pipeline = model.pipeline
    return {
        "segmenter": pipeline.segmenter,
        **{f"encoder:{part}": encoder for part, encoder in pipeline.encoders.items()},
        **{f"template-fuser:{unit}": fuser for unit, fuser in pipeline.template_fusers.items()},
        "score-fuser": model.fusion.fuser,
    }


def _canary_bits(pipeline: Pipeline) -> State:
    codes = {
        f"encoder:{name}": pipeline.encode(name, pipeline.canary) for name in pipeline.encoders
    }
    for unit, fuser in pipeline.template_fusers.items():
        part = pipeline.reference(pipeline.canary, unit).parts[fuser.name]
        codes[f"{unit}:{fuser.name}"] = part.unpack()
    return {
        key: code.bits if code.mask is None else np.stack([code.bits, code.mask])
        for key, code in codes.items()
    }


def _assemble(given: Any, states: Mapping[str, State], source: object) -> Model:
    if (
        isinstance(given, dict)
        and isinstance(given.get("format"), int)
        and given["format"] > FORMAT
    ):
        raise ModelError(f"{source}: made by a newer irisfuse. Upgrade to read it.")
    header = _Header.parse(given, source)
    for plugin in header.plugins:
        _require(plugin, source)
    tails = {units: header.calibration.get("+".join(units)) for units in PATTERNS}
    calibration = {units: tail for units, tail in tails.items() if tail}
    if not calibration:
        raise ModelError(f"{source}: damaged: it has no calibration.")

    def restored(component: C, owner: str) -> C:
        return component.with_state(states[owner]) if owner in states else component

    fresh = Pipeline.of(header.recipe)
    pipeline = replace(
        fresh,
        segmenter=restored(fresh.segmenter, "segmenter"),
        encoders={part: restored(e, f"encoder:{part}") for part, e in fresh.encoders.items()},
        template_fusers={
            unit: restored(fuser, f"template-fuser:{unit}")
            for unit, fuser in fresh.template_fusers.items()
            if not fuser.needs_fitting or f"template-fuser:{unit}" in states
        },
    )
    fuser = restored(header.recipe.score_fuser.build(ScoreFuser), "score-fuser")
    return Model(pipeline, Fusion(fuser, states.get("guard", {})), calibration)


def _require(plugin: _Plugin, source: object) -> None:
    what = f"{source} needs version {plugin.version} of the {plugin.kind} {plugin.name!r}"
    entry = registry().entry(plugin.kind, plugin.name)
    if entry is None:
        causes = [
            f" It did not load: {p}." for p in registry().problems if p.package == plugin.package
        ]
        remedy = f"Install {plugin.package}."
        if plugin.package == SCRIPT:
            remedy = "It came from a script: call irisfuse.register on its class first."
        raise PluginError(f"{what}, which is missing. {remedy}{''.join(causes)}")
    if entry.component.version != plugin.version:
        raise PluginError(
            f"{what}, but version {entry.component.version} is installed. "
            f"Install the release of {plugin.package} that has it."
        )
