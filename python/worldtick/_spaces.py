"""A model's controls as a Gymnasium space, and that space's actions as input events."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from ._info import ChoiceInput, Info, IntegerInput, NumberInput, StartInput, SwitchInput
from ._wire import Body

AXES = "left_x", "left_y", "right_x", "right_y", "left_trigger", "right_trigger"
PARTS = "keys", "mouse", "wheel", "pointer", "axes", "event", "controls", "prompt"
MOST_PIXELS = 100
"""Bounds a sampled mouse movement. A larger one is taken too."""


def action_space(info: Info) -> Space[Any]:
    """Return a space of all that the model takes, apart from free text."""
    parts: dict[str, Space[Any]] = {}
    if info.keys:
        parts["keys"] = spaces.MultiBinary(len(info.keys))
    if info.mouse:
        parts["mouse"] = spaces.Box(-MOST_PIXELS, MOST_PIXELS, (2,))
        parts["wheel"] = spaces.Box(-1, 1, (1,))
    if info.pointer:
        parts["pointer"] = spaces.Box(0, 1, (2,))
    if info.gamepad:
        parts["axes"] = spaces.Box(np.array([-1, -1, -1, -1, 0, 0], np.float32), 1)
    if info.events:
        parts["event"] = spaces.Discrete(1 + len(info.events))
    controls = {one.name: space for one in info.controls if (space := _space_of(one)) is not None}
    if controls:
        parts["controls"] = spaces.Dict(controls)
    if set(parts) <= {"keys"}:
        return parts.get("keys", spaces.Discrete(1))
    return spaces.Dict(parts)


def _space_of(control: StartInput) -> Space[Any] | None:
    match control:
        case NumberInput():
            return spaces.Box(*control.between or (-np.inf, np.inf), (1,), np.float64)
        case IntegerInput():
            low, high = control.between or (-(2**31), 2**31)
            return spaces.Discrete(int(high - low) + 1, start=int(low))
        case SwitchInput():
            return spaces.Discrete(2)
        case ChoiceInput():
            return spaces.Discrete(len(control.choices))
    return None


def read_action(info: Info, action: Any) -> tuple[list[str], list[Body], dict[str, Body]]:
    """Return the keys that are down, the movements, and by name the events that set a state."""
    parts = dict(action) if isinstance(action, Mapping) else {"keys": action}
    if unknown := parts.keys() - PARTS:
        raise ValueError(f"an action has no part {unknown.pop()!r}; it may have {', '.join(PARTS)}")
    moves: list[Body] = []
    if any(mouse := _numbers(parts, "mouse", 2)):
        moves.append({"kind": "look", "dx": mouse[0], "dy": mouse[1]})
    if any(wheel := _numbers(parts, "wheel", 1)):
        moves.append({"kind": "wheel", "dy": wheel[0]})
    settings: dict[str, Body] = {}
    if info.gamepad or "axes" in parts:
        axes = dict(zip(AXES, _numbers(parts, "axes", 6), strict=True))
        settings["axes"] = {"kind": "gamepad", "gamepad": axes}
    if "pointer" in parts:
        x, y = _numbers(parts, "pointer", 2)
        settings["pointer"] = {"kind": "point", "x": x, "y": y}
    if "event" in parts:
        ids = ["", *(event.id for event in info.events)]
        settings["event"] = {"kind": "text", "text": _choose("event", parts["event"], ids)}
    if "prompt" in parts:
        settings["prompt"] = {"kind": "prompt", "text": str(parts["prompt"])}
    declared = {one.name: one for one in info.controls}
    for name, given in parts.get("controls", {}).items():
        value, control = np.asarray(given).item(), declared.get(name)
        if isinstance(control, ChoiceInput):
            value = _choose(name, value, control.choices)
        elif isinstance(control, SwitchInput) and value in (0, 1):
            value = bool(value)
        settings[f"set {name}"] = {"kind": "set", "name": name, "value": value}
    return _keys(list(info.keys), parts.get("keys")), moves, settings


def _keys(declared: list[str], given: Any) -> list[str]:
    if given is None or (not declared and np.isscalar(given) and given == 0):
        return []
    listed = [given] if np.ndim(given) == 0 and not isinstance(given, set | frozenset) else [*given]
    if all(isinstance(key, str) and key in declared for key in listed):
        return sorted(set(listed), key=declared.index)
    if len(listed) == len(declared) and all(bit in (0, 1) for bit in listed):
        return [key for key, bit in zip(declared, listed, strict=True) if bit]
    raise ValueError(f"the keys are {given!r}; give some of {declared}, or a 0 or 1 for each")


def _numbers(parts: Body, name: str, count: int) -> list[float]:
    numbers = np.ravel(np.asarray(parts.get(name, [0] * count), np.float64))
    if len(numbers) != count or not np.isfinite(numbers).all():
        raise ValueError(f"{name} is {parts[name]!r}; give {count} finite numbers")
    return [float(number) for number in numbers]


def _choose(name: str, given: Any, choices: Sequence[str]) -> str:
    if isinstance(given, str):
        return given
    if given not in range(len(choices)):
        raise ValueError(f"{name} is {given!r}; give one of {list(choices)}, or its index")
    return choices[int(given)]
