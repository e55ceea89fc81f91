"""What one step receives."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from . import _torch
from ._wire import Body

NANOSECONDS = 1e9


class Frames(Protocol):
    """A numpy array or a torch tensor, on any device and with any strides."""

    @property
    def shape(self) -> Sequence[int]:
        """The size of each axis."""


@dataclass(frozen=True)
class Segment:
    """A stretch of the input window, in seconds, in which the keys did not change."""

    start: float
    end: float
    keys: frozenset[str]


@dataclass(frozen=True)
class Event:
    """One thing that the player did."""

    at: float
    kind: Literal["keydown", "keyup", "text", "look", "gamepad"]
    seq: int = 0
    key: str = ""
    text: str = ""
    """A text event's id, or empty if it was cleared."""
    dx: float = 0
    dy: float = 0
    gamepad: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Drive:
    """A vehicle's controls. Throttle and brake are in 0..1; steer is -1..1, left positive."""

    throttle: float = 0
    brake: float = 0
    steer: float = 0
    stop: bool = False


@dataclass(kw_only=True)
class Step:
    """Asks for one chunk. Times are seconds since the session began."""

    index: int = 0
    """Counts the rollout's attempts from 0, failed ones included."""
    frames: int
    """How many frames to make."""
    start: float = 0
    end: float = 0
    keys: frozenset[str] = frozenset()
    """The keys in effect at the window's end. Of opposed keys the latest wins."""
    segments: Sequence[Segment] = ()
    events: Sequence[Event] = ()
    frame_times: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))
    """The end of each input frame's interval."""
    poses: NDArray[np.float32] = field(default_factory=lambda: np.empty((0, 4, 4), np.float32))
    """A camera-to-world matrix for each input frame, if `Info.camera` is set."""
    intrinsics: NDArray[np.float32] = field(default_factory=lambda: np.empty((0, 4), np.float32))
    """fx, fy, cx, cy for each input frame, if `Info.camera` is set."""
    drive: Drive = Drive()
    event: str = ""
    """The active text event's id, or empty."""
    prompt: str = ""
    prompt_changed: bool = False

    emit: Callable[[Frames], None] = field(default=lambda _: None, repr=False)
    """Call it to hand frames over early. They play before those that `step` returns."""
    fields: dict[str, Any] = field(default_factory=dict)
    """Put your own figures here, for the player's chunk_done and the performance log."""
    stages: dict[str, float] = field(default_factory=dict)
    """Seconds by name, for the performance log. `stage` fills it."""

    def held(self, key: str, frames: int | None = None) -> NDArray[np.bool_]:
        """Return, for each output frame, whether a key was down during any part of it."""
        count = self.frames if frames is None else frames
        origin = round(self.start * NANOSECONDS)
        length = round(self.end * NANOSECONDS) - origin
        held = np.zeros(count, np.bool_)
        for segment in self.segments:
            if key in segment.keys:
                first = (round(segment.start * NANOSECONDS) - origin) * count // length
                last = (round(segment.end * NANOSECONDS) - origin - 1) * count // length
                held[first : last + 1] = True
        return held

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Time a block. On CUDA it waits for the device before and after."""
        _torch.synchronize()
        began = time.perf_counter()
        yield
        _torch.synchronize()
        self.stages[name] = self.stages.get(name, 0) + time.perf_counter() - began


def read_step(body: Body, emit: Callable[[Frames], None]) -> Step:
    """Read the body of "step"."""
    return Step(
        index=body["index"],
        frames=body["frames"],
        start=body["start_ns"] / NANOSECONDS,
        end=body["end_ns"] / NANOSECONDS,
        keys=frozenset(body.get("keys", ())),
        segments=[_segment(one) for one in body.get("segments", ())],
        events=[_event(**one) for one in body.get("events", ())],
        frame_times=np.array(body.get("frame_times_ns", ()), np.float64) / NANOSECONDS,
        poses=np.array(body.get("poses", ()), np.float32).reshape(-1, 4, 4),
        intrinsics=np.array(body.get("intrinsics", ()), np.float32).reshape(-1, 4),
        drive=Drive(**body.get("drive", {})),
        event=body["event"],
        prompt=body["prompt"],
        prompt_changed=body["prompt_changed"],
        emit=emit,
    )


def _segment(body: Body) -> Segment:
    keys = frozenset(body.get("keys", ()))
    return Segment(body["start_ns"] / NANOSECONDS, body["end_ns"] / NANOSECONDS, keys)


def _event(at_ns: int, **rest: Any) -> Event:
    return Event(at_ns / NANOSECONDS, **rest)
