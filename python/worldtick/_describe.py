"""Checks declarations, and puts them in the protocol's form."""

import base64
import math
import mimetypes
import numbers
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict
from fractions import Fraction
from pathlib import Path
from typing import Any, TypeVar, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._info import (
    Audio,
    Camera,
    ChoiceInput,
    FileInput,
    Info,
    InputPolicy,
    IntegerInput,
    Layout,
    NumberInput,
    Range,
    Rate,
    StartInput,
    SwitchInput,
    Tailoring,
    TextEvent,
    TextInput,
)
from ._wire import Body

T = TypeVar("T")

CHOICES = {
    "layout": get_args(Layout),
    "range": get_args(Range),
    "input_policy": (None, *get_args(InputPolicy)),
}
WARM_UNTIL_SETTLED = -1
POSES = (4, 4), (3, 4), (16,), (12,)
LENSES = (4,), (3, 3)


def describe(info: Info) -> Body:
    """Return the result of "describe"."""
    if not isinstance(info.keys, Mapping):
        raise TypeError('Info.keys must map each key to its label, like {"w": "Forward"}')
    if not isinstance(info.unchecked, Mapping):
        raise TypeError('Info.unchecked must map each check to a reason, like {"replay": "..."}')
    warmup = info.warmup_chunks
    if warmup is not None and (not isinstance(warmup, numbers.Integral) or warmup < 0):
        raise ValueError(f"Info.warmup_chunks is {warmup!r}; it must be None, 0, 1, 2...")
    for name, valid in CHOICES.items():
        if getattr(info, name) not in valid:
            raise ValueError(f"Info.{name} is {getattr(info, name)!r}; use one of {valid}")
    for name in "first_frames", "steps", "max_batch":
        optional_count(f"Info.{name}", getattr(info, name))
    needs = {"camera": info.camera is not None, "driving": info.driving}
    keys = _list_of(str, "Info.keys", list(info.keys))
    start_inputs = _list_of(StartInput, "Info.start_inputs", info.start_inputs)
    return {
        "name": _one(str, "Info.name", info.name),
        "description": _one(str, "Info.description", info.description),
        "width": count("Info.width", info.width),
        "height": count("Info.height", info.height),
        "fps": rate("Info.fps", info.fps),
        "frames": count("Info.frames", info.frames),
        "keys": [{"name": key, "label": str(info.keys[key] or key)} for key in keys],
        "needs": [name for name, needed in needs.items() if needed],
        "opposed": None if info.opposed is None else _opposed(info.opposed),
        "mouse": bool(info.mouse),
        "pointer": bool(info.pointer),
        "gamepad": bool(info.gamepad),
        "live_prompt": bool(info.live_prompt),
        "controls": [_control(one) for one in _list_of(StartInput, "Info.controls", info.controls)],
        "audio": None if info.audio is None else _audio(_one(Audio, "Info.audio", info.audio)),
        "input_policy": info.input_policy,
        "unchecked": {
            str(check): _one(str, f"the reason in Info.unchecked[{check!r}]", reason)
            for check, reason in info.unchecked.items()
        },
        "max_batch": info.max_batch,
        "max_rollouts": count("Info.max_rollouts", info.max_rollouts),
        "warmup_chunks": WARM_UNTIL_SETTLED if warmup is None else warmup,
        "start_inputs": [_start_input(field) for field in start_inputs],
        "auto_start": bool(info.auto_start),
        "stay_open": bool(info.stay_open),
        "assets": "" if info.assets is None else _folder(Path(info.assets)),
        **tailoring(Tailoring(prompt=info.prompt, events=info.events, camera=info.camera)),
    }


def tailoring(given: Tailoring) -> Body:
    """Return the parts of a description that a rollout may replace."""
    body: Body = {"prompt": None, "events": None, "camera": None}
    if _one(Tailoring, "what tailor returned", given).prompt is not None:
        body["prompt"] = _one(str, "prompt", given.prompt)
    if given.events is not None:
        body["events"] = [_event(one) for one in _list_of(TextEvent, "events", given.events)]
    if given.camera is not None:
        body["camera"] = _camera(_one(Camera, "camera", given.camera))
    return body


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


def _one(kind: type[T], name: str, value: object) -> T:
    if not isinstance(value, kind):
        article = "an" if kind.__name__[0] in "AEIOU" else "a"
        raise TypeError(f"{name} is {value!r:.80}; it must be {article} {kind.__name__}")
    return value


def _list_of(kind: type[T], name: str, values: object) -> list[T]:
    if isinstance(values, str | Mapping) or not isinstance(values, Collection):
        raise TypeError(f"{name} is {values!r:.80}; it must be a list of {kind.__name__}")
    return [_one(kind, f"an entry of {name}", value) for value in values]


def _event(event: TextEvent) -> Body:
    return {name: _one(str, f"TextEvent.{name}", text) for name, text in asdict(event).items()}


def _opposed(groups: object) -> list[list[str]]:
    if isinstance(groups, str) or not isinstance(groups, Collection):
        raise TypeError(f'Info.opposed is {groups!r:.80}; write it like [("w", "s"), ("a", "d")]')
    return [_list_of(str, "a group in Info.opposed", group) for group in groups]


def _audio(audio: Audio) -> Body:
    return {name: count(f"Audio.{name}", value) for name, value in asdict(audio).items()}


def _control(field: StartInput) -> Body:
    name = _one(str, "a control's name", field.name)
    default = f"the default of {name!r}"
    body: Body = {"name": name, "label": _one(str, f"the label of {name!r}", field.label or name)}
    match field:
        case NumberInput():
            value, low, high = _bounded(field)
            body |= {"kind": "number", "default": _exact(name, value), "min": low, "max": high}
            return body | {"step": float(field.step or 0)}
        case IntegerInput():
            value, low, high = _bounded(field)
            return body | {"kind": "integer", "default": int(value), "min": low, "max": high}
        case SwitchInput():
            return body | {"kind": "switch", "default": _one(bool, default, field.default)}
        case ChoiceInput():
            choices = _list_of(str, f"the choices of {name!r}", field.choices)
            first = _one(str, default, field.default) or next(iter(choices), "")
            return body | {"kind": "choice", "default": first, "choices": choices}
        case TextInput():
            return body | {"kind": "text", "default": _one(str, default, field.default)}
    raise TypeError(
        f"control {name!r} is a {type(field).__name__}; "
        "use a NumberInput, IntegerInput, SwitchInput, ChoiceInput or TextInput"
    )


def _bounded(field: NumberInput | IntegerInput) -> tuple[float, float, float]:
    """Return a number's default, least and greatest value. Two zeros mean no bounds."""
    try:
        low, high = (0, 0) if field.between is None else field.between
        values = [float(field.default), float(low), float(high)]
    except (TypeError, ValueError):
        values = [math.nan]
    whole = isinstance(field, IntegerInput)
    if not all(math.isfinite(value) and (value.is_integer() or not whole) for value in values):
        raise ValueError(
            f"{field.name!r} has default={field.default!r} and between={field.between!r}; "
            f"give {'whole' if whole else 'finite'} numbers, like default=2, between=(1, 10)"
        )
    return field.default, values[1], values[2]


def _exact(name: str, default: float) -> float:
    """Return a default as the float that carries it."""
    if isinstance(default, numbers.Integral) and float(default) != int(default):
        raise ValueError(
            f"{name!r} has default={default}, which would be rounded; "
            "whole numbers are exact up to 2**53"
        )
    return float(default)


def _folder(path: Path) -> str:
    if not path.is_dir():
        raise NotADirectoryError(f"Info.assets must be a folder, and {path.resolve()} is not")
    return str(path.resolve())


def _start_input(field: StartInput) -> Body:
    return {
        **_kind(field),
        "name": _one(str, "a start input's name", field.name),
        "label": _one(str, f"the label of {field.name!r}", field.label or field.name),
        "required": bool(field.required),
    }


def _kind(field: StartInput) -> Body:
    default = f"the default of {field.name!r}"
    match field:
        case TextInput():
            return {"kind": "text", "text": _one(str, default, field.default)}
        case NumberInput() | IntegerInput():
            value, low, high = _bounded(field)
            return {"kind": "number", "number": _exact(field.name, value), "min": low, "max": high}
        case SwitchInput():
            state = "on" if field.default else "off"
            return {"kind": "choice", "text": state, "choices": ["off", "on"]}
        case ChoiceInput():
            choices = _list_of(str, f"the choices of {field.name!r}", field.choices)
            return {"kind": "choice", "text": _one(str, default, field.default), "choices": choices}
        case FileInput():
            accept = _one(str, f"accept of {field.name!r}", field.accept)
            return {"kind": "file", "accept": accept, "file": _file(field)}
    raise TypeError(f"{field!r} is no TextInput, NumberInput, ChoiceInput or FileInput")


def _file(field: FileInput) -> Body | None:
    if field.default is None:
        return None
    path = Path(field.default)
    data = base64.b64encode(path.read_bytes()).decode()
    return {"name": path.name, "media_type": mimetypes.guess_type(path)[0] or "", "data": data}


def _camera(camera: Camera) -> Body:
    body: Body = {"axes": _one(str, "Camera.axes", camera.axes)}
    for name in "move_speed", "turn_speed", "look_speed", "world_scale":
        body[name] = getattr(camera, name)
        if not body[name] > 0:
            raise ValueError(f"Camera.{name} is {body[name]!r}; it must be positive")
    in_file = isinstance(camera.trace, str | os.PathLike)
    return body | {
        "start": _numbers("start", camera.start, (4, 4)),
        "intrinsics": _numbers("intrinsics", camera.intrinsics, (4,)),
        "trace_file": os.path.abspath(str(camera.trace)) if in_file else "",
        "trace": None if in_file else _rows("trace", camera.trace, POSES),
        "trace_intrinsics": _rows("trace_intrinsics", camera.trace_intrinsics, LENSES),
    }


def _array(name: str, given: Any) -> NDArray[np.float64]:
    array = np.asarray(given.tolist() if hasattr(given, "tolist") else given, dtype=np.float64)
    if not np.isfinite(array).all():
        raise ValueError(f"Camera.{name} has a number that is not finite")
    return array


def _numbers(name: str, given: ArrayLike | None, shape: tuple[int, ...]) -> object:
    if given is None:
        return None
    array = _array(name, given)
    if array.shape != shape:
        wanted = "x".join(map(str, shape))
        meaning = ": fx, fy, cx, cy" if name == "intrinsics" else ""
        raise ValueError(
            f"Camera.{name} has shape {array.shape}; give {wanted} finite numbers{meaning}"
        )
    return array.ravel().tolist()


def _rows(name: str, given: object, shapes: Sequence[tuple[int, ...]]) -> object:
    """Flatten each pose or lens. The server checks their values, as it does for render."""
    if given is None:
        return None
    array = _array(name, given)
    if shapes is LENSES and array.shape in LENSES:
        array = array[None]
    if array.shape[1:] not in shapes or not len(array):
        wanted = " or ".join("x".join(map(str, ("N", *shape))) for shape in shapes)
        raise ValueError(f"Camera.{name} has shape {array.shape}; give {wanted} numbers")
    return array.reshape(len(array), -1).tolist()
