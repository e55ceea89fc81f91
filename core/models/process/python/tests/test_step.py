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


class Counting(wt.Model):
    info = wt.Info(name="m", width=1, height=1, fps=1, frames=1, max_rollouts=2)

    def reset(self, start):
        self.gradients = torch.is_grad_enabled()


def test_a_model_with_room_for_two_cannot_be_its_own_rollout():
    model = Counting()
    start = {"rollout": 1, "session": 1, "generation": 0, "inputs": [], "files": b""}
    outcome = Handler(model, Alone()).run(Signal.RESET, start, print)
    assert "must return a new Rollout" in outcome.failure.message
    assert model.gradients is False
