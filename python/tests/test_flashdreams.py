"""The adapter against a small application of our own, in both forms of the v2 interfaces."""

import enum
import sys
from dataclasses import dataclass
from types import SimpleNamespace as Record

import pytest
import torch

import worldtick as wt
from worldtick import flashdreams
from worldtick._describe import describe
from worldtick.flashdreams import FlashdreamsModel

Layout = enum.Enum("Layout", {name: name for name in ("tchw", "btchw", "bcthw", "bvtchw")})


@dataclass(frozen=True)
class Description:
    output_layout: Layout = Layout.tchw
    frames_per_second_for_step: int = 30
    video_width: int = 8
    video_height: int = 4


class Lamp:
    """Its own application and session. It makes 2 frames and then 3, lit while space is down."""

    def __init__(self):
        self.calls, self.seen = [], []

    def session_desc(self):
        return None

    def init(self, arguments):
        self.arguments = arguments

    def create_session(self, description):
        if description.output_layout is not Layout.bcthw:
            raise ValueError("only bcthw")
        self.description, self.made, self.lit = description, 0, False
        close = lambda: self.calls.append("close the session")  # noqa: E731
        return Record(init=lambda: None, session_desc=description, close=close, **self.methods())

    def methods(self):
        return {"step": self.step, "is_finished": lambda: self.made == 3}

    def presses(self, event):
        return {event.event_data.key: event.event_data.pressed}

    def step(self, index, events):
        assert index == self.made
        self.made += 1
        self.seen += events
        for event in events:
            self.lit = self.presses(event).get(" ", self.lit)
        shape = 1, 1, 3 if index else 2, self.description.video_height, self.description.video_width
        output = torch.full(shape, 255 * self.lit)
        return Record(output=output, output_layout=Layout.bcthw, metrics={"made": self.made})

    def close(self):
        self.calls.append("close the application")


class LaterLamp(Lamp):
    def methods(self):
        close = lambda: self.calls.append("close the loop")  # noqa: E731
        return {"model_loop": Record(**super().methods(), close=close)}

    def presses(self, event):
        return {event.key: event.state.name == "PRESSED"} if hasattr(event, "key") else {}

    def step(self, index, events):
        result = super().step(index, events)
        output = vars(result).pop("output")
        return [Record(**vars(result), read_output=lambda: output), "an overlay"]


EVENTS = {
    Lamp: Record(UserInputEvent=Record, KeyboardUserInputEventData=Record),
    LaterLamp: Record(
        KeyboardInputState=enum.Enum("State", "RELEASED PRESSED"),
        KeyboardUserInputEvent=Record,
        MouseUserInputEvent=Record,
        GamepadUserInputEvent=Record,
    ),
}


@pytest.fixture(params=EVENTS)
def lamp(request, monkeypatch):
    application = request.param()
    for name, module in {
        "application_registry": Record(create_application={"lamp": application}.get),
        "session_desc": Record(SessionDesc=Description),
        "video_tensor": Record(VideoTensorLayout=Layout),
        "user_input_event": EVENTS[request.param],
        "user_input_events": Record(UserInputEvents=list),
    }.items():
        monkeypatch.setitem(sys.modules, f"flashdreams.runtime_v2.{name}", module)
    return application


def test_an_application_is_described_by_what_it_makes(lamp, monkeypatch):
    served = []
    monkeypatch.setattr(flashdreams, "serve", served.append)
    monkeypatch.setenv("WORLDTICK_SOCKET", "unused")
    flashdreams._main(["lamp", "--pixel-width", "6", "--fps", "10", "--", "--fps", "--"])
    info = served[0].info
    describe(info)
    assert (info.width, info.height, info.fps, info.first_frames, info.frames) == (6, 4, 10, 2, 3)
    assert lamp.arguments == ["--fps", "--"]
    served[0].unload()
    loop = ["close the loop"] * isinstance(lamp, LaterLamp)
    assert lamp.calls == [*loop, "close the session", "close the application"]


def test_keys_become_edges_and_the_session_ends(lamp):
    model = FlashdreamsModel("lamp")
    model.load()
    session, lit = model.reset(wt.Start()), []
    for second, keys in enumerate([{"space"}, {"space", "arrowup"}, ()], start=5):
        assert not session.complete()
        step = wt.Step(frames=3, start=second, end=second + 1, keys=keys)
        frames = session.step(step)
        lit.append(int(frames.max()))
    assert session.complete()
    assert (lit, frames.shape, frames.dtype) == ([255, 255, 0], (3, 3, 4, 8), torch.uint8)
    assert step.fields == {"made": 3}
    assert [(event.timestamp, lamp.presses(event)) for event in lamp.seen] == [
        (0, {" ": True}),
        (1e6, {"ArrowUp": True}),
        (2e6, {"ArrowUp": False}),
        (2e6, {" ": False}),
    ]


@pytest.mark.parametrize("lamp", [LaterLamp], indirect=True)
def test_the_later_form_gets_the_mouse_and_the_gamepad(lamp):
    model = FlashdreamsModel("lamp")
    assert model.info.pointer
    assert model.info.gamepad
    events = [
        wt.Event(0, "point", x=0.25, y=1),
        wt.Event(0, "gamepad", gamepad={"left_y": -1, "right_trigger": 0.5}),
    ]
    model.reset(wt.Start()).step(wt.Step(frames=2, keys={"mouse_right", "pad_b"}, events=events))
    move, _, click, pad = lamp.seen
    assert (move.action, click.action, click.button, click.x) == ("move", "button", 2, 0.25)
    assert (pad.axes, pad.buttons[:8]) == ((0, -1, 0, 0), (0, 1, 0, 0, 0, 0, 0, 0.5))


def test_a_refusal_says_why(lamp):
    with pytest.raises(ValueError, match="lamp refused the session: only bcthw"):
        _ = FlashdreamsModel("lamp", layout="tchw").info


def test_a_missing_runtime_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "flashdreams", None)
    with pytest.raises(ModuleNotFoundError, match="from a clone"):
        FlashdreamsModel("lamp").load()
