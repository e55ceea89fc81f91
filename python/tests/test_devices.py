"""What the worker asks of an accelerator, seen through stand-ins. No GPU takes part."""

import contextlib
import mmap
from types import SimpleNamespace

import torch

from worldtick import _i420, _torch


def test_every_device_in_use_is_waited_for(monkeypatch):
    waited = []
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 3)
    monkeypatch.setattr(torch.cuda, "memory_reserved", lambda device: device != 1)
    monkeypatch.setattr(torch.cuda, "synchronize", lambda device=0: waited.append(device))
    _torch.synchronize()
    assert set(waited) == {0, 2}


def test_frames_go_to_pinned_memory_on_their_own_stream_after_an_event(monkeypatch):
    calls, current = [], ["model's"]

    class Event:
        def record(self, stream):
            self.stream = stream

        def wait(self, stream):
            calls.append(f"{stream} waits for {self.stream}")

        def synchronize(self):
            calls.append(f"host waits for {self.stream}")

    @contextlib.contextmanager
    def on(stream):
        current.append(stream)
        yield
        current.pop()

    def empty_like(_, device, pin_memory=False):
        def copy(_, non_blocking=False):
            calls.append(f"copy on {current[-1]}, {pin_memory=}, {non_blocking=}")

        pixels = torch.tensor([7], dtype=torch.uint8, device=device)
        return SimpleNamespace(copy_=copy, numel=pixels.numel, numpy=pixels.numpy)

    monkeypatch.setattr(torch, "empty_like", empty_like)
    monkeypatch.setattr(torch.cuda, "Event", Event)
    monkeypatch.setattr(torch.cuda, "Stream", lambda _: "copier's")
    monkeypatch.setattr(torch.cuda, "current_stream", lambda _: current[-1])
    monkeypatch.setattr(torch.cuda, "stream", on)
    finish = _i420.Readback().begin(SimpleNamespace(device=torch.device("cuda", 1)))
    assert calls == [
        "copier's waits for model's",
        "copy on copier's, pin_memory=True, non_blocking=True",
        "host waits for model's",
    ]
    finish(memory := mmap.mmap(-1, 1))
    assert (calls[3:], memory[0]) == (["host waits for copier's"], 7)
