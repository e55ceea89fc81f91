"""Turns keys, mouse and sticks into the actions of a Gymnasium space."""

import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import Env, Space, spaces

from ._step import Step

ANALOG = {
    **{name: ("mouse", axis) for axis, name in enumerate(["mouse_x", "mouse_y"])},
    **{
        name: ("axes", axis)
        for axis, name in enumerate(
            ["left_x", "left_y", "right_x", "right_y", "left_trigger", "right_trigger"]
        )
    },
}
PAIRS = ["ad", "sw", "qe", "jl", "ki", "zx", "cv", "fg", "rt", "yu", "bn", "op"]
"""Keys that push a continuous part down and up."""
SINGLES = "1234567890qwertyuiopasdfghjklzxcvbnm"
ARROWS = {273: "w", 274: "s", 275: "d", 276: "a"}
"""pygame's codes, old and new. An arrow that a model does not declare stands for WASD."""
ARROWS |= {0x40000052: "w", 0x40000051: "s", 0x4000004F: "d", 0x40000050: "a"}

Values = dict[str, float]
"""Numbers by the name of a part."""


@dataclass(frozen=True)
class Part:
    """One number of an action. Its name is its path, such as "camera.1", and "" if it is alone."""

    name: str
    low: float
    high: float
    whole: bool


class Actions:
    """A space as a flat list of parts, and the inputs that set them."""

    def __init__(self, env: Env[Any, Any], keys: Mapping[str, Any] | None, idle: Any) -> None:
        self._space = env.action_space
        self._parts = {part.name: part for part in _parts(self._space, "")}
        self._meanings: list[str] = getattr(env.unwrapped, "get_action_meanings", list)()
        self._keep = isinstance(idle, str) and idle == "keep"
        self.idle: Values = {n: min(max(0, p.low), p.high) for n, p in self._parts.items()}
        suggested = self._suggested(env)
        if idle is not None and not self._keep:
            self.idle |= self._values("idle", idle)
        elif "" in suggested:
            self.idle |= self._values("idle", suggested[""])
        if keys is None:
            keys = {name: action for name, action in suggested.items() if name} or self._defaults()
        self._analog = {n: self._values(n, scale) for n, scale in keys.items() if n in ANALOG}
        chords = {
            tuple(_key_name(key) for key in name.split("+")): self._values(name, action)
            for name, action in keys.items()
            if name not in ANALOG
        }
        # A longer chord overrules its keys.
        self._chords = dict(sorted(chords.items(), key=lambda chord: len(chord[0])))

    def declaration(self) -> dict[str, Any]:
        """Return the fields of an `Info`."""
        labels: dict[str, str] = {}
        rivals: dict[str, list[str]] = {}
        for chord, values in self._chords.items():
            for key in chord:
                labels.setdefault(key, self.label(values))
            rivals.setdefault(" ".join(values), []).extend(chord)
        has_chords = any(len(chord) > 1 for chord in self._chords)
        sources = {ANALOG[name][0] for name in self._analog}
        resting = "the last one stays" if self._keep else f"it is {self.label(self.idle)}"
        return {
            "description": f"Keys choose the action. With none down, {resting}."[:300],
            "keys": labels,
            "opposed": [] if has_chords else [keys for keys in rivals.values() if len(keys) > 1],
            "mouse": "mouse" in sources,
            "gamepad": "axes" in sources,
            "unchecked": {
                f"controls:{chord[0]}": "an episode begins with this action"
                for chord, values in self._chords.items()
                if len(chord) == 1 and values.items() <= self.idle.items()
            },
        }

    def label(self, values: Values) -> str:
        """Name some values for the player."""
        if self._meanings and list(values) == [""]:
            return str(self._meanings[int(values[""] - self._parts[""].low)]).capitalize()
        named = [f"{name}: {value:g}" if name else f"{value:g}" for name, value in values.items()]
        return f"Action {', '.join(named)}"[:60]

    def of(self, step: Step, resting: Values) -> Iterator[Any]:
        """Yield each frame's action. If the idle action is "keep", keys update `resting`."""
        held = {chord: np.all([*map(step.held, chord)], axis=0) for chord in self._chords}
        for frame in range(step.frames):
            values = resting if self._keep else dict(resting)
            for chord, chosen in self._chords.items():
                values |= chosen if held[chord][frame] else {}
            values = dict(values)
            for name, scales in self._analog.items():
                source, axis = ANALOG[name]
                for part, scale in scales.items():
                    values[part] += scale * float(getattr(step, source)[frame, axis])
            numbers = (_fit(values[name], part) for name, part in self._parts.items())
            yield _build(self._space, numbers.__next__)

    def _suggested(self, env: Env[Any, Any]) -> dict[str, Any]:
        """Return the keys that the environment offers to `gymnasium.utils.play`."""
        if not env.has_wrapper_attr("get_keys_to_action"):
            return {}
        named = {}
        for chord, action in env.get_wrapper_attr("get_keys_to_action")().items():
            codes = [chord] if isinstance(chord, int) else chord
            keys = [key if isinstance(key, str) else ARROWS.get(key) or chr(key) for key in codes]
            named["+".join(keys)] = action
        # Atari gives doing nothing a key of its own.
        resting = self._values("idle", named[""]) if "" in named else self.idle
        return {
            name: action
            for name, action in named.items()
            if not name or "+" in name or resting | self._values(name, action) != resting
        }

    def _defaults(self) -> dict[str, Values]:
        pairs = iter(PAIRS)
        keys: dict[str, Values] = {}
        for name, part in self._parts.items():
            if not part.whole:
                ends = [end if abs(end) < 1e30 else np.sign(end) for end in (part.low, part.high)]
                for key, value in zip(next(pairs, ""), ends, strict=False):
                    keys |= {} if value == self.idle[name] else {key: {name: _fit(value, part)}}
        singles = (key for key in SINGLES if key not in keys)
        for name, part in self._parts.items():
            for value in range(int(part.low), int(part.high) + 1) if part.whole else ():
                if value == self.idle[name] and not self._keep:
                    continue
                if not (key := next(singles, "")):
                    print("There are more actions than keys; choose with --key", file=sys.stderr)
                    return keys
                keys[key] = {name: value}
        return keys

    def _values(self, key: str, given: Any) -> Values:
        """Check a number, a list with one for each part, or some parts by name."""
        names = list(self._parts)
        try:
            if isinstance(given, Mapping):
                values = {str(name): float(value) for name, value in given.items()}
            else:
                values = dict(zip(names, map(float, np.ravel(given)), strict=True))
        except (TypeError, ValueError):
            values = {}
        if not values or not set(values) <= set(names):
            listed = ", ".join(names[:20])
            wanted = "one number" if names == [""] else f"a number for each or some of {listed}"
            raise ValueError(f"{key}={given!r} is no action of {self._space}; give {wanted}")
        for name, value in values.items():
            fits = (
                np.isclose(_fit(value, self._parts[name]), value) if np.isfinite(value) else False
            )
            if not (fits or (key in ANALOG and np.isfinite(value))):
                raise ValueError(f"{key}={given!r} is outside {self._space}")
        if isinstance(given, Mapping) or len(names) == 1 or key == "idle":
            return values
        # What a whole action leaves at rest is free for another key.
        return {name: value for name, value in values.items() if value != self.idle[name]} or values


def _key_name(key: str) -> str:
    return "space" if key == " " else key.strip().lower()


def _fit(value: float, part: Part) -> float:
    return min(max(round(value) if part.whole else value, part.low), part.high)


def _parts(space: Space[Any], path: str) -> Iterator[Part]:
    low: Any
    high: Any
    match space:
        case spaces.Dict() | spaces.Tuple():
            inner = space.items() if isinstance(space, spaces.Dict) else enumerate(space)
            for name, one in inner:
                yield from _parts(one, f"{path}.{name}".lstrip("."))
            return
        case spaces.Discrete():
            low, high = space.start, space.start + space.n - 1
        case spaces.MultiDiscrete():
            low, high = space.start, space.start + space.nvec - 1
        case spaces.MultiBinary():
            low, high = np.zeros(space.shape), np.ones(space.shape)
        case spaces.Box():
            low, high = space.low, space.high
        case _:
            raise ValueError(f"keys cannot make an action of {space}; wrap the environment")
    whole = np.dtype(space.dtype).kind != "f"
    for index, ends in enumerate(zip(np.ravel(low), np.ravel(high), strict=True)):
        name = f"{path}.{index}".lstrip(".") if np.size(low) > 1 else path
        yield Part(name, float(ends[0]), float(ends[1]), whole)


def _build(space: Space[Any], take: Callable[[], float]) -> Any:
    match space:
        case spaces.Dict():
            return {name: _build(one, take) for name, one in space.items()}
        case spaces.Tuple():
            return tuple(_build(one, take) for one in space)
        case spaces.Discrete():
            return int(take())
    shape = space.shape or ()
    return np.array([take() for _ in range(int(np.prod(shape)))], space.dtype).reshape(shape)
