import dataclasses
from fractions import Fraction

import numpy as np
import pytest

import worldtick as wt
from worldtick._describe import describe

INFO = wt.Info(name="m", width=8, height=8, fps=16, frames=4)


@pytest.mark.parametrize(
    ("fps", "text"),
    [
        (16, "16.0"),
        (29.97, "29.97"),
        (30000 / 1001, "30000/1001"),
        ("30000/1001", "30000/1001"),
        (Fraction(50, 3), "50/3"),
        (np.float32(7.5), "7.5"),
    ],
)
def test_rates_as_people_write_them(fps, text):
    assert describe(dataclasses.replace(INFO, fps=fps))["fps"] == text


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"width": 8.5}, "Info.width is 8.5"),
        ({"steps": 0}, "Info.steps is 0"),
        ({"fps": "1/0"}, "Info.fps"),
        ({"fps": float("nan")}, "Info.fps"),
        ({"layout": "nchw"}, "use one of"),
        ({"keys": "wasd"}, "map each key to its label"),
        ({"assets": "no/such/folder"}, "must be a folder"),
        ({"name": 3}, "Info.name is 3; it must be a str"),
        ({"warmup_chunks": 1.5}, "Info.warmup_chunks is 1.5"),
        ({"events": {"rain": "It rains."}}, "must be a list of TextEvent"),
        ({"events": [wt.TextEvent(1, "One", "one")]}, "TextEvent.id is 1"),
        ({"start_inputs": ["prompt"]}, "an entry of Info.start_inputs is 'prompt'"),
        ({"start_inputs": wt.TextInput("prompt")}, "must be a list of StartInput"),
        ({"start_inputs": [wt.ChoiceInput("steps", choices=[2, 4])]}, "choices of 'steps' is 2"),
        ({"camera": True}, "camera is True; it must be a Camera"),
        ({"camera": wt.Camera(intrinsics=np.eye(3))}, "fx, fy, cx, cy"),
        ({"camera": wt.Camera(world_scale=0)}, "Camera.world_scale is 0"),
        ({"camera": wt.Camera(start=np.eye(3))}, "give 4x4 finite"),
        ({"camera": wt.Camera(trace=np.eye(4))}, "give Nx4x4 or Nx3x4"),
        ({"controls": [wt.FileInput("image")]}, "control 'image' is a FileInput"),
        ({"controls": [wt.IntegerInput("passes", default=1.5)]}, "give whole numbers"),
        ({"controls": [wt.NumberInput("scale", default=2**53 + 1)]}, "would be rounded"),
        ({"start_inputs": [wt.IntegerInput("id", default=2**53 + 1)]}, "would be rounded"),
        ({"opposed": ["ws", "ad"]}, "a group in Info.opposed is 'ws'"),
        ({"audio": 48000}, "must be an Audio"),
        ({"input_policy": "fast"}, "use one of"),
        ({"unchecked": ["replay"]}, "map each check to a reason"),
    ],
)
def test_a_bad_declaration_names_its_field(change, message):
    with pytest.raises((ValueError, TypeError, OSError), match=message):
        describe(dataclasses.replace(INFO, **change))


def test_a_start_input_is_read_as_its_own_kind():
    start = wt.Start({"prompt": "a cat", "image": None})
    assert (start.text("prompt"), start.file("image")) == ("a cat", None)
    with pytest.raises(TypeError, match="not a number"):
        start.number("prompt")
    with pytest.raises(KeyError, match=r"declares \['prompt', 'image'\]"):
        start.text("promt")
