"""Models as files, and the default model."""

import json
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import Field

from irisfuse.core.archive import MAX_BYTES, pack_archive, unpack_archive
from irisfuse.core.errors import InputError, ModelError, PluginError
from irisfuse.core.extension.contracts import Component, ScoreFuser, State
from irisfuse.core.extension.registry import SCRIPT, registry
from irisfuse.core.fusion import Fusion
from irisfuse.core.fusion.calibration import Tail
from irisfuse.core.matching.bank import Bank
from irisfuse.core.matching.scaling import Scaling
from irisfuse.core.model import PATTERNS, Model
from irisfuse.core.pipeline import Pipeline
from irisfuse.core.recipe import Recipe
from irisfuse.core.settings import Settings
from irisfuse.core.stages import Stages
from irisfuse.core.values import Array, Code, IrisCode, Texture
from irisfuse.core.writing import write_file

FORMAT = 2
"""Format 1 names no matcher and no versions of the core's stages, and means version 1 of each."""
_CANARY_TOLERANCE = 0.002  # another CPU may round a few responses to the other side of zero
_FLOAT_TOLERANCE = 0.01  # of a vector's length; a quantised network differs that much by CPU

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
    stages: Stages = Field(default_factory=Stages)
    scalings: dict[str, Scaling] = Field(default_factory=dict)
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
    """Write a model to a file, which `open_model` and `--model` read.

    Parameters
    ----------
    model
        A model from `train` or `open_model`.
    path
        The file to write. It may not be a gallery.
    """
    write_file(path, model_to_bytes(model))


def model_to_bytes(model: Model) -> bytes:
    """The content of a model file: every parameter, the learned state and the calibration."""
    states = {owner: component.state for owner, component in _components(model).items()}
    states |= {"guard": model.fusion.guard, "canary": _canary_outputs(model.pipeline)}
    return pack_archive(model_header(model), states)


def model_from_bytes(data: bytes, source: object) -> Model:
    """Reads a model, and checks that its plugins still give what they gave when it was made."""
    header, states = unpack_archive(data, source)
    model = _assemble(header, states, source)
    stored = states.get("canary", {})
    for key, output in _canary_outputs(model.pipeline).items():
        if key not in stored:
            raise ModelError(f"{source}: damaged: the check bits of {key} are missing.")
        if not _agree(output, stored[key]):
            packages = sorted({plugin["package"] for plugin in header["plugins"]})
            what = "bits" if output.dtype == bool else "values"
            raise PluginError(
                f"{source}: {key.split(':')[1]!r} now gives other {what} than when the model was "
                f"made, so templates can't be compared. Install the release of "
                f"{' or '.join(packages)} that it was made with."
            )
    return model


def model_header(model: Model) -> dict[str, Any]:
    """The recipe with its defaults written out, the plugins' versions, and the calibration."""
    pipeline = model.pipeline
    used = {(c.kind, c.name): c.version for c in _components(model).values()}
    plugins = tuple(
        _Plugin(kind=kind, name=name, version=version, package=registry().package(kind, name))
        for (kind, name), version in used.items()
    )
    tails = {"+".join(units): tail for units, tail in model.calibration.items()}
    header = _Header(
        format=FORMAT,
        recipe=pipeline.exact_recipe.changed(score_fuser=model.fusion.fuser),
        plugins=plugins,
        stages=pipeline.stages,
        scalings=dict(pipeline.scalings),
        calibration=tails,
    )
    return header.model_dump(mode="json")


def _components(model: Model) -> dict[str, Component]:
    pipeline = model.pipeline
    return {
        "segmenter": pipeline.segmenter,
        **{f"encoder:{part}": encoder for part, encoder in pipeline.encoders.items()},
        **{f"template-fuser:{unit}": fuser for unit, fuser in pipeline.template_fusers.items()},
        **{f"matcher:{part}": scorer.matcher for part, scorer in pipeline.scorers.items()},
        "score-fuser": model.fusion.fuser,
    }


def _canary_outputs(pipeline: Pipeline) -> State:
    """What each plugin that shapes a template or a part's score makes of a fixed texture."""
    canary = pipeline.canary
    codes = {f"encoder:{name}": pipeline.encode(name, canary) for name in pipeline.encoders}
    for unit, fuser in pipeline.template_fusers.items():
        codes[f"{unit}:{fuser.name}"] = pipeline.reference(canary, unit).parts[fuser.name].unpack()
    outputs = {key: _as_array(code) for key, code in codes.items()}
    if named := {p: replace(pipeline.scorers[p], scaling=None) for p in pipeline.matchers}:
        unit = next(iter(pipeline.template_fusers), "left")
        mirrored = Texture(canary.pixels[:, ::-1].copy(), canary.mask)
        blend = Texture((canary.pixels + mirrored.pixels) / 2, canary.mask)
        probe, *others = (pipeline.reference(t, unit) for t in (canary, blend, mirrored))
        for part, found in Bank.of(others, named).compare([probe]).items():
            outputs[f"matcher:{named[part].matcher.name}:{part}"] = found.score
    return outputs


def _as_array(code: Code) -> Array:
    if not isinstance(code, IrisCode):
        return code
    return code.bits if code.mask is None else np.stack([code.bits, code.mask])


def _agree(output: Array, stored: Array) -> bool:
    """Whether two outputs for the canary differ by no more than another CPU's rounding."""
    if (output.shape, output.dtype) != (stored.shape, stored.dtype):
        return False
    if output.dtype == bool:
        return bool(np.mean(output != stored) <= _CANARY_TOLERANCE)
    error, length = (np.linalg.norm(v.astype(float)) for v in (output - stored, stored))
    return bool(error <= _FLOAT_TOLERANCE * length)


def _assemble(given: Any, states: Mapping[str, State], source: object) -> Model:
    if (
        isinstance(given, dict)
        and isinstance(given.get("format"), int)
        and given["format"] > FORMAT
    ):
        raise ModelError(f"{source}: made by a newer irisfuse. Upgrade to read it.")
    header = _Header.parse(given, source)
    for stage in header.stages.unknown:
        raise ModelError(
            f"{source}: its {stage} stage is from a newer irisfuse. Upgrade to read it."
        )
    for plugin in header.plugins:
        _require(plugin, source)
    tails = {units: header.calibration.get("+".join(units)) for units in PATTERNS}
    calibration = {units: tail for units, tail in tails.items() if tail}
    if not calibration:
        raise ModelError(f"{source}: damaged: it has no calibration.")

    def restored(component: C, owner: str) -> C:
        return component.with_state(states[owner]) if owner in states else component

    versions = {("matcher", "hamming"): 1} | {(p.kind, p.name): p.version for p in header.plugins}
    fresh = Pipeline.of(header.recipe, versions, header.stages)
    pipeline = replace(
        fresh,
        segmenter=restored(fresh.segmenter, "segmenter"),
        encoders={part: restored(e, f"encoder:{part}") for part, e in fresh.encoders.items()},
        template_fusers={
            unit: restored(fuser, f"template-fuser:{unit}")
            for unit, fuser in fresh.template_fusers.items()
            if not fuser.needs_fitting or f"template-fuser:{unit}" in states
        },
        matchers={part: restored(m, f"matcher:{part}") for part, m in fresh.matchers.items()},
        scalings=header.scalings,
    )
    fuser = restored(header.recipe.score_fuser.build(ScoreFuser, versions), "score-fuser")
    return Model(pipeline, Fusion(fuser, states.get("guard", {})), calibration)


def _require(plugin: _Plugin, source: object) -> None:
    what = f"{source} needs version {plugin.version} of the {plugin.kind} {plugin.name!r}"
    if registry().entry(plugin.kind, plugin.name, plugin.version):
        return
    installed = sorted(registry().versions(plugin.kind, plugin.name))
    if not installed:
        causes = [
            f" It did not load: {p}." for p in registry().problems if p.package == plugin.package
        ]
        remedy = f"Install {plugin.package}."
        if plugin.package == SCRIPT:
            remedy = "It came from a script: call irisfuse.register on its class first."
        raise PluginError(f"{what}, which is missing. {remedy}{''.join(causes)}")
    raise PluginError(
        f"{what}, but version {' and '.join(map(str, installed))} is installed. "
        f"Install the release of {plugin.package} that has it."
    )
