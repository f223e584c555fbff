"""A probe's code at every rotation, made with as few calls of the encoder as it allows."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from irisfuse.core.extension.checked import blaming, broken, checked_code
from irisfuse.core.extension.contracts import Encoder
from irisfuse.core.values import Array, Code, IrisCode, Texture


def turned_codes(
    encoder: Encoder,
    encode: Callable[[Texture], Code],
    texture: Texture,
    upright: Code,
    shifts: Array,
) -> Code:
    """The codes of `texture` turned by each of `shifts`, flattened to one row a rotation.

    `encode` is the encoder's method with its answer checked, and `upright` its code of `texture`.
    """
    own = _planes(upright)
    stacks = own if len(shifts) == 1 else _at_once(encoder, texture, own, shifts)
    if stacks is None:
        step = encoder.angular_step or texture.pixels.shape[1]
        encoded = {
            rest: _planes(encode(texture.turned(rest))) if rest else own
            for rest in sorted(set((shifts % step).tolist()))
        }
        rolls = shifts // step * (encoder.angular_step is not None)
        stacks = [
            _rolled({rest: planes[at] for rest, planes in encoded.items()}, shifts % step, rolls)
            for at in range(len(own))
        ]
    rows = [stack.reshape(len(shifts), -1) for stack in stacks]
    return IrisCode(*rows) if isinstance(upright, IrisCode) else rows[0]


def rolled_codes(code: Code, rolls: Array) -> Code:
    """`code` rolled along its last axis by each of `rolls`, flattened to one row a rotation."""
    stacks = [_rolled({0: plane}, np.zeros_like(rolls), rolls) for plane in _planes(code)]
    rows = [stack.reshape(len(rolls), -1) for stack in stacks]
    return IrisCode(*rows) if isinstance(code, IrisCode) else rows[0]


def shaped(row: Code, like: Code) -> Code:
    """Undoes the flattening of one rotation's code: it gets the shape of `like`."""
    planes = [plane.reshape(_planes(like)[0].shape) for plane in _planes(row)]
    return IrisCode(*planes) if isinstance(row, IrisCode) else planes[0]


def _planes(code: Code) -> list[Array]:
    """The arrays that a code consists of: a vector, or bits, or bits and their mask."""
    if not isinstance(code, IrisCode):
        return [code]
    return [code.bits] if code.mask is None else [code.bits, code.mask]


def _at_once(
    encoder: Encoder, texture: Texture, upright: Sequence[Array], shifts: Array
) -> list[Array] | None:
    """The planes from the encoder's own `encode_turned`, if it has one."""
    with blaming(encoder):
        answer = encoder.encode_turned(texture, shifts)
    if answer is None:
        return None
    # A recipe without masks drops the mask.
    planes = _planes(checked_code(encoder, answer))[: len(upright)]
    expected = (len(shifts), *upright[0].shape)
    if (planes[0].shape, planes[0].dtype) != (expected, upright[0].dtype):
        found = f"{planes[0].dtype} of shape {planes[0].shape}"
        raise broken(encoder, f"returned {found} from encode_turned, not {expected} like encode")
    if len(planes) < len(upright):
        raise broken(encoder, "returned a mask from encode, but none from encode_turned")
    return planes


def _rolled(planes: Mapping[int, Array], rests: Array, rolls: Array) -> Array:
    """For each rotation, the plane of its key in `rests`, rolled along its last axis."""
    like = next(iter(planes.values()))
    out, length = np.empty((len(rests), *like.shape), like.dtype), like.shape[-1]
    twice = {rest: np.concatenate([plane, plane], axis=-1) for rest, plane in planes.items()}
    for row, rest, start in zip(out, rests.tolist(), (-rolls % length).tolist(), strict=True):
        row[...] = twice[rest][..., start : start + length]
    return out
