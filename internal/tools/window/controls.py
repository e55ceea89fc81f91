"""Turns the keyboard, the mouse and a gamepad into the protocol's messages."""

from typing import Any, Protocol

import pygame
from pygame._sdl2 import controller

Message = dict[str, Any]

# Keys go by their place on a US keyboard. SDL numbers the places as USB does, in these runs.
PLACES = {
    4: "a b c d e f g h i j k l m n o p q r s t u v w x y z 1 2 3 4 5 6 7 8 9 0"
    " enter escape backspace tab space - = [ ] \\ \\ ; ' ` , . / capslock"
    " f1 f2 f3 f4 f5 f6 f7 f8 f9 f10 f11 f12",
    73: "insert home pageup delete end pagedown arrowright arrowleft arrowdown arrowup",
    84: "/ * - + enter 1 2 3 4 5 6 7 8 9 0 .",
    224: "control shift alt meta control shift alt meta",
}
KEYS = {first + i: name for first, run in PLACES.items() for i, name in enumerate(run.split())}
ARROWS = {"arrowup": "w", "arrowleft": "a", "arrowdown": "s", "arrowright": "d"}
MOUSE_BUTTONS = {1: "mouse_left", 2: "mouse_middle", 3: "mouse_right"}
# These two are in SDL's order.
PAD_BUTTONS = "a b x y back home start ls rs lb rb up down left right".split()  # noqa: SIM905
PAD_AXES = ("left_x", "left_y", "right_x", "right_y", "left_trigger", "right_trigger")
TRIGGER_KEYS = {"left_trigger": "pad_lt", "right_trigger": "pad_rt"}
PAD_AT_REST: Message = dict.fromkeys(PAD_AXES, 0) | {"stop": False}
DEAD_ZONE = 0.12
EVENT_KEYS = [f"f{number}" for number in range(1, 9)]


class Send(Protocol):
    """Sends a message, and with `timed` measures its latency."""

    def __call__(self, message: Message, timed: bool = False) -> None: ...


class Controls:
    """What the player holds, and the motion that is still to be sent."""

    def __init__(self, model: Message, send: Send, window: pygame.Window) -> None:
        self.model, self.send, self.window = model, send, window
        self.full_screen = False
        self.keys = {key["name"] for key in model["keys"]}
        self.events = [event["id"] for event in model["events"]]
        self.active_event: str | None = None
        # Two sources, such as both Shift keys, may hold one key.
        self.sources: dict[object, str] = {}
        self.look, self.wheel = (0.0, 0.0), 0.0
        self.point: Message | None = None
        self.pad = self.sent_pad = PAD_AT_REST
        self.pads: list[controller.Controller] = []
        pygame.key.stop_text_input()  # An input method would swallow the keys.
        controller.init()

    def held(self) -> list[str]:
        """Return the keys that are down."""
        return sorted(set(self.sources.values()))

    def hint(self) -> str:
        """Say how to take or free the mouse."""
        if pygame.mouse.get_relative_mode():
            return "Esc frees the mouse"
        return "click to look around" if self.model["look"] and not self.model["pointer"] else ""

    def on_message(self, message: Message) -> None:
        """Follow the text events."""
        if message["type"] == "catalogue":
            self.events = [event["id"] for event in message["events"]]
        self.active_event = message.get("active_event_id", self.active_event)

    def on_event(self, event: pygame.event.Event) -> None:
        """Take an event of any device."""
        match event.type:
            case pygame.KEYDOWN | pygame.KEYUP:
                self.on_key(event.scancode, event.type == pygame.KEYDOWN)
            case pygame.MOUSEBUTTONDOWN | pygame.MOUSEBUTTONUP if event.button in MOUSE_BUTTONS:
                self.on_click(MOUSE_BUTTONS[event.button], event.type == pygame.MOUSEBUTTONDOWN)
            case pygame.MOUSEMOTION:
                self.on_motion(event.pos, event.rel)
            case pygame.MOUSEWHEEL if self.model["mouse"]:
                self.wheel -= event.precise_y
            case pygame.CONTROLLERDEVICEADDED:
                self.pads.append(controller.Controller(event.device_index))
            case pygame.CONTROLLERAXISMOTION if event.axis < len(PAD_AXES):
                self.on_axis(PAD_AXES[event.axis], event.value / 32768)
            case pygame.CONTROLLERBUTTONDOWN | pygame.CONTROLLERBUTTONUP:
                self.on_pad_button(event.button, event.type == pygame.CONTROLLERBUTTONDOWN)
            case pygame.WINDOWFOCUSLOST | pygame.CONTROLLERDEVICEREMOVED:
                self.let_go()

    def set_key(self, source: object, key: str, down: bool) -> None:
        """Press or release a key, if the model takes it."""
        if key not in self.keys:
            return
        was_down = key in self.sources.values()
        if down:
            self.sources[source] = key
        else:
            self.sources.pop(source, None)
        if was_down != (key in self.sources.values()):
            action = {"event": "keydown" if down else "keyup", "key": key}
            self.send({"type": "action", "action": action}, timed=down)

    def let_go(self) -> None:
        """Release everything."""
        for source, key in list(self.sources.items()):
            self.set_key(source, key, False)
        self.pad = PAD_AT_REST

    def on_key(self, place: int, down: bool) -> None:
        """Give a key to the model, or else act on it."""
        name = KEYS.get(place, "")
        if name == "escape" and down:
            pygame.mouse.set_relative_mode(False)
        key = name if name in self.keys else ARROWS.get(name, name)
        if key in self.keys or not down:
            self.set_key(place, key, down)
        elif name in EVENT_KEYS[: len(self.events)]:
            chosen = self.events[EVENT_KEYS.index(name)]
            state = "clear" if chosen == self.active_event else "trigger"
            self.send({"type": "event", "event_id": chosen, "state": state})
        elif name == "f9":
            self.send({"type": "reset"})
        elif name == "f11":
            self.full_screen = not self.full_screen
            if self.full_screen:
                self.window.set_fullscreen(desktop=True)
            else:
                self.window.set_windowed()

    def on_click(self, button: str, down: bool) -> None:
        """Press a button where the pointer is now, and take the mouse for looking."""
        if down and self.model["look"] and not self.model["pointer"]:
            pygame.mouse.set_relative_mode(True)
        self.send_motion()
        self.set_key(button, button, down)

    def on_motion(self, position: tuple[int, int], moved: tuple[int, int]) -> None:
        """Gather the mouse's motion."""
        if self.model["pointer"]:
            shares = position[0] / self.model["width"], position[1] / self.model["height"]
            x, y = (min(max(share, 0), 1) for share in shares)
            self.point = {"type": "point", "x": round(x, 4), "y": round(y, 4)}
        if pygame.mouse.get_relative_mode() or (self.model["pointer"] and self.model["mouse"]):
            self.look = self.look[0] + moved[0], self.look[1] + moved[1]

    def on_axis(self, axis: str, position: float) -> None:
        """Read a stick or a trigger coarsely enough that noise is no change."""
        self.pad = self.pad | {axis: 0 if abs(position) < DEAD_ZONE else round(position * 50) / 50}
        if axis in TRIGGER_KEYS:
            self.set_key(axis, TRIGGER_KEYS[axis], position >= DEAD_ZONE)

    def on_pad_button(self, button: int, down: bool) -> None:
        """Take a button as a key. The first one also stops a vehicle."""
        if button < len(PAD_BUTTONS):
            self.set_key(("pad", button), f"pad_{PAD_BUTTONS[button]}", down)
        if button == 0:
            self.pad = self.pad | {"stop": down}

    def send_motion(self) -> None:
        """Send what has moved."""
        if any(self.look):
            self.send({"type": "look", "dx": self.look[0], "dy": self.look[1]})
        if self.wheel:
            self.send({"type": "wheel", "dy": self.wheel})
        if self.point:
            self.send(self.point)
        if self.pad != self.sent_pad and self.model["gamepad"]:
            self.send({"type": "gamepad"} | self.pad)
        self.look, self.wheel, self.point, self.sent_pad = (0.0, 0.0), 0.0, None, self.pad
