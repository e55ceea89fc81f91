"""Checks declarations, and puts them in the protocol's form."""

import base64
import mimetypes
import numbers
from collections.abc import Mapping
from dataclasses import asdict
from fractions import Fraction
from pathlib import Path
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from ._info import (
    Camera,
    ChoiceInput,
    FileInput,
    Info,
    Layout,
    NumberInput,
    Range,
    Rate,
    StartInput,
    Tailoring,
    TextInput,
)
from ._wire import Body


def describe(info: Info) -> Body:
    """Return the result of "describe"."""
    if not isinstance(info.keys, Mapping):
        raise TypeError('Info.keys must map each key to its label, like {"w": "Forward"}')
    for name, valid in ("layout", get_args(Layout)), ("range", get_args(Range)):
        if getattr(info, name) not in valid:
            raise ValueError(f"Info.{name} is {getattr(info, name)!r}; use one of {valid}")
    for name in "first_frames", "steps":
        optional_count(f"Info.{name}", getattr(info, name))
    needs = {"camera": info.camera is not None, "driving": info.driving}
    return {
        "name": info.name,
        "description": info.description,
        "width": count("Info.width", info.width),
        "height": count("Info.height", info.height),
        "fps": rate("Info.fps", info.fps),
        "frames": count("Info.frames", info.frames),
        "keys": [{"name": name, "label": label} for name, label in info.keys.items()],
        "needs": [name for name, needed in needs.items() if needed],
        "max_rollouts": count("Info.max_rollouts", info.max_rollouts),
        "warmup_chunks": info.warmup_chunks,
        "start_inputs": [_start_input(field) for field in info.start_inputs],
        "auto_start": info.auto_start,
        "stay_open": info.stay_open,
        "assets": "" if info.assets is None else _folder(Path(info.assets)),
        **tailoring(Tailoring(prompt=info.prompt, events=info.events, camera=info.camera)),
    }


def tailoring(given: Tailoring) -> Body:
    """Return the parts of a description that a rollout may replace."""
    return {
        "prompt": given.prompt,
        "events": None if given.events is None else [asdict(event) for event in given.events],
        "camera": None if given.camera is None else _camera(given.camera),
    }


def count(name: str, value: object) -> int:
    """Return a positive whole number, or say which one is not."""
    if not isinstance(value, numbers.Integral) or int(value) <= 0:
        raise ValueError(f"{name} is {value!r}; it must be a positive whole number")
    return int(value)


def optional_count(name: str, value: object) -> int | None:
    """Like `count`, but let None through."""
    return None if value is None else count(name, value)


def rate(name: str, value: Rate) -> str:
    """Return a frame rate as text."""
    try:
        exact = Fraction(str(value))
    except (ValueError, ZeroDivisionError):
        exact = Fraction(0)
    if exact <= 0:
        raise ValueError(f'{name} is {value!r}; write it like 16, 7.5 or "30000/1001"')
    # A short decimal stays one, so that the server reads 29.97 as 30000/1001.
    if isinstance(value, Fraction) or "/" in str(value) or (exact * 1000).denominator != 1:
        return str(exact.limit_denominator(10_000))
    return str(float(exact))


def _folder(path: Path) -> str:
    if not path.is_dir():
        raise NotADirectoryError(f"Info.assets must be a folder, and {path.resolve()} is not")
    return str(path.resolve())


def _start_input(field: StartInput) -> Body:
    return {
        **_kind(field),
        "name": field.name,
        "label": field.label or field.name,
        "required": field.required,
    }


def _kind(field: StartInput) -> Body:
    match field:
        case TextInput():
            return {"kind": "text", "text": field.default}
        case NumberInput():
            low, high = field.between or (0, 0)
            return {"kind": "number", "number": field.default, "min": low, "max": high}
        case ChoiceInput():
            return {"kind": "choice", "text": field.default, "choices": field.choices}
        case FileInput():
            return {"kind": "file", "accept": field.accept, "file": _file(field)}
    raise TypeError(f"{field!r} is no TextInput, NumberInput, ChoiceInput or FileInput")


def _file(field: FileInput) -> Body | None:
    if field.default is None:
        return None
    path = Path(field.default)
    data = base64.b64encode(path.read_bytes()).decode()
    return {"name": path.name, "media_type": mimetypes.guess_type(path)[0] or "", "data": data}


def _camera(camera: Camera) -> Body:
    body: Body = {"axes": camera.axes}
    for name in "move_speed", "turn_speed", "look_speed", "world_scale":
        body[name] = getattr(camera, name)
        if not body[name] > 0:
            raise ValueError(f"Camera.{name} is {body[name]!r}; it must be positive")
    return body | {
        "start": _numbers("start", camera.start, (4, 4), many=False),
        "intrinsics": _numbers("intrinsics", camera.intrinsics, (4,), many=False),
        "trace": _numbers("trace", camera.trace, (4, 4), many=True),
        "trace_intrinsics": _numbers("trace_intrinsics", camera.trace_intrinsics, (4,), many=True),
    }


def _numbers(name: str, given: ArrayLike | None, shape: tuple[int, ...], *, many: bool) -> object:
    if given is None:
        return None
    array = np.asarray(given.tolist() if hasattr(given, "tolist") else given, dtype=np.float64)
    if (array.shape[1:] if many else array.shape) != shape or not np.isfinite(array).all():
        wanted = "x".join(map(str, ("N", *shape) if many else shape))
        raise ValueError(f"Camera.{name} has shape {array.shape}; give {wanted} finite numbers")
    return (array.reshape(len(array), -1) if many else array.ravel()).tolist()
