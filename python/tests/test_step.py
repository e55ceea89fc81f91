import dataclasses
import mmap

import numpy as np
import pytest
import torch

import worldtick as wt
from worldtick._frames import write_frames
from worldtick._handler import Handler
from worldtick._signals import Alone, Signal


def test_a_short_tap_holds_its_frame_and_no_other():
    segments = [
        wt.Segment(3600.3, 3600.31, frozenset("w")),
        wt.Segment(3600.31, 3600.5, frozenset("a")),
    ]
    step = wt.Step(frames=4, start=3600, end=3601, segments=segments)
    assert step.held("w").tolist() == step.held("a").tolist() == [False, True, False, False]
    assert step.held("a", frames=8).nonzero()[0].tolist() == [2, 3]


def test_a_stage_adds_up(monkeypatch):
    monkeypatch.setattr("time.perf_counter", iter([1, 2, 5, 7]).__next__)
    step = wt.Step(frames=1)
    for _ in range(2):
        with step.stage("denoise"):
            pass
    assert step.stages == {"denoise": 3}


@pytest.mark.parametrize(
    ("frames", "strides"),
    [
        (np.ones((2, 4, 6, 3), np.uint8).transpose(0, 3, 1, 2), [72, 1, 18, 3]),
        (torch.ones(2, 3, 4, 6).permute(0, 2, 3, 1), [72, 6, 1, 24]),
        (torch.ones(1, 1, 4, 6).expand(2, 3, 4, 6), [72, 24, 6, 1]),
    ],
)
def test_a_view_is_copied_in_the_order_of_its_memory(frames, strides):
    assert write_frames(frames, lambda size: (0, mmap.mmap(-1, size)))["strides"] == strides


INFO = wt.Info(name="m", width=1, height=1, fps=1, frames=1)
START = {"rollout": 1, "session": 1, "generation": 0, "inputs": [], "files": b""}
STEP = {"rollout": 1, "index": 0, "frames": 1, "start_ns": 0, "end_ns": 1}
PROMPT = {"event": "", "prompt": "", "prompt_changed": False}


def play(**members):
    """Start a model with these members, and return the first failure or else a step's outcome."""
    handler = Handler(type("Mine", (wt.Model,), {"info": INFO, **members})(), Alone())
    started = handler.run(Signal.RESET, START, print)
    return started if started.failure else handler.run(Signal.ACTION_STEP, STEP | PROMPT, print)


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"info": dataclasses.replace(INFO, max_rollouts=2)}, "must return a new Rollout"),
        ({"reset": lambda self, _: setattr(self, "step", 0)}, "self.step hides the method step"),
        ({"tailor": lambda _: wt.Tailoring(camera=wt.Camera())}, "so Info needs camera="),
        ({"tailor": lambda _: {"prompt": "a"}}, "it must be a Tailoring"),
        ({"step": lambda _, step: step.poses}, "step.poses needs camera=worldtick.Camera()"),
        ({"step": lambda _, step: step.drive}, "step.drive needs driving=True"),
        ({"step": lambda _, step: step.held("space")}, "key 'space' is never held"),
    ],
)
def test_a_mistake_is_named(members, message):
    assert message in play(**members).failure.message


def test_a_step_runs_without_gradients_and_may_report_anything():
    def step(self, step):
        self.info = "the name is free again"
        step.fields.update(
            gradients=torch.is_grad_enabled(), loss=torch.tensor([1, torch.inf]), shown=repr(step)
        )

    fields = play(step=step).body["fields"]
    assert (fields["gradients"], fields["loss"]) == (False, [1, "Infinity"])
    assert "index=0, frames=1" in fields["shown"]


def test_a_step_can_be_made_by_hand():
    step = wt.Step(frames=1, drive=wt.Drive(throttle=1))
    assert (step.drive.throttle, step.held("any").tolist()) == (1, [False])


def test_a_step_made_by_hand_holds_its_keys():
    assert wt.Step(frames=4, keys={"w"}).held("w").tolist() == [True] * 4
    segments = [wt.Segment(0, 0.5, frozenset()), wt.Segment(0.5, 1, frozenset("w"))]
    step = wt.Step(frames=4, segments=segments)
    assert step.held("w").tolist() == [False, False, True, True]
