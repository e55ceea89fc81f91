"""Turns a step's input into the events of either form of flashdreams v2."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ._step import Event, Step

BUTTONS = ["mouse_left", "mouse_middle", "mouse_right"]
PAD_BUTTONS = [
    f"pad_{name}"
    for name in "a b x y lb rb lt rt back start ls rs up down left right home".split()  # noqa: SIM905
]
"""In the order of a browser's standard gamepad."""
STICKS = ["left_x", "left_y", "right_x", "right_y"]
TRIGGERS = {"pad_lt": "left_trigger", "pad_rt": "right_trigger"}


def browser_name(key: str) -> str:
    """Return `KeyboardEvent.key`, which is what flashdreams' own page sends."""
    if key.startswith("arrow"):
        return "Arrow" + key.removeprefix("arrow").capitalize()
    return " " if key == "space" else key if len(key) == 1 else key.capitalize()


class Translator:
    """Keeps one session's view of the devices."""

    def __init__(self, kinds: Any, size: tuple[int, int]) -> None:
        """Take the module `user_input_event`, and the picture's width and height."""
        self._kinds, self._size = kinds, size
        self.has_analog = not hasattr(kinds, "KeyboardUserInputEventData")
        """The first form has only the keyboard."""
        self._origin: float | None = None
        self._down: set[str] = set()
        self._place = {"x": 0.5, "y": 0.5}
        self._pad: dict[str, float] = {}

    def events(self, step: Step) -> list[Any]:
        """Return the events of a step, oldest first."""
        origin = self._origin = step.start if self._origin is None else self._origin
        analog = [event for event in step.events if event.kind not in ("keydown", "keyup")]
        # A click comes after the move that shares its time.
        timeline = sorted([*analog, *self._edges(step)], key=lambda event: event.at)
        made = [self._make(one, np.uint64(max(one.at - origin, 0) * 1e6)) for one in timeline]
        return [event for event in made if event is not None]

    def _edges(self, step: Step) -> Iterator[Event]:
        """Read the segments, which unlike the events show a key that is held across a reset."""
        down = frozenset(self._down)
        for at, keys in [*((one.start, one.keys) for one in step.segments), (step.end, step.keys)]:
            yield from (Event(at, "keyup", key=key) for key in sorted(down - keys))
            yield from (Event(at, "keydown", key=key) for key in sorted(keys - down))
            down = keys

    def _make(self, event: Event, timestamp: np.uint64) -> Any:
        kinds, pressed = self._kinds, event.kind == "keydown"
        (self._down.add if pressed else self._down.discard)(event.key)
        if event.kind == "gamepad" or event.key in PAD_BUTTONS:
            self._pad = dict(event.gamepad) if event.kind == "gamepad" else self._pad
            return self._gamepad(timestamp) if self.has_analog else None
        if not event.key or event.key in BUTTONS:
            return self._mouse(event, timestamp) if self.has_analog else None
        key = browser_name(event.key)
        if not self.has_analog:
            data = kinds.KeyboardUserInputEventData(key=key, pressed=pressed)
            return kinds.UserInputEvent(timestamp=timestamp, event_data=data)
        state = kinds.KeyboardInputState["PRESSED" if pressed else "RELEASED"]
        return kinds.KeyboardUserInputEvent(timestamp=timestamp, key=key, state=state)

    def _mouse(self, event: Event, timestamp: np.uint64) -> Any:
        details: dict[str, Any] = {"action": "move"}
        match event.kind:
            case "point":
                self._place = {"x": event.x, "y": event.y}
            case "look":
                self._place["x"] += event.dx / self._size[0]
                self._place["y"] += event.dy / self._size[1]
            case "wheel":
                details = {"action": "wheel", "wheel_y": -event.dy}
            case "keydown" | "keyup":
                button, pressed = BUTTONS.index(event.key), event.kind == "keydown"
                details = {"action": "button", "button": button, "pressed": pressed}
            case _:
                return None
        return self._kinds.MouseUserInputEvent(timestamp=timestamp, **self._place, **details)

    def _gamepad(self, timestamp: np.uint64) -> Any:
        pressed = {name: name in self._down for name in PAD_BUTTONS}
        depths = [self._pad.get(TRIGGERS.get(name, "")) or down for name, down in pressed.items()]
        return self._kinds.GamepadUserInputEvent(
            timestamp=timestamp,
            mapping="standard",
            axes=tuple(float(self._pad.get(name, 0)) for name in STICKS),
            buttons=tuple(map(float, depths)),
            pressed=tuple(pressed.values()),
        )
