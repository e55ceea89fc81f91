"""What one step receives."""

import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, Protocol, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from . import _torch
from ._info import Info
from ._wire import Body

NANOSECONDS = 1e9

T = TypeVar("T")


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


class _Declared(Generic[T]):
    """A field that only a model which asks for it receives. Zeros would hide the mistake."""

    def __init__(self, declaration: str) -> None:
        self._declaration = declaration

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, step: object, value: T | None) -> None:
        vars(step)[self._name] = value

    def __get__(self, step: object, owner: type) -> T:
        # dataclass asks the class itself for the default.
        value: Any = None if step is None else vars(step)[self._name]
        if value is None and step is not None:
            raise AttributeError(f"step.{self._name} needs {self._declaration} in the model's Info")
        return cast(T, value)


@dataclass(kw_only=True, eq=False, repr=False)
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
    poses: _Declared[NDArray[np.float32]] = _Declared("camera=worldtick.Camera()")
    """A camera-to-world matrix for each input frame, if `Info.camera` is set."""
    intrinsics: _Declared[NDArray[np.float32]] = _Declared("camera=worldtick.Camera()")
    """fx, fy, cx, cy for each input frame, if `Info.camera` is set."""
    drive: _Declared[Drive] = _Declared("driving=True")
    """The controls at the window's end, if `Info.driving` is set."""
    event: str = ""
    """The active text event's id, or empty."""
    prompt: str = ""
    prompt_changed: bool = False

    emit: Callable[[Frames], None] = field(default=lambda _: None)
    """Call it to hand frames over early. They play before those that `step` returns."""
    fields: dict[str, Any] = field(default_factory=dict)
    """Put your own figures here, for the player's chunk_done and the performance log."""
    stages: dict[str, float] = field(default_factory=dict)
    """Seconds by name, for the performance log. `stage` fills it."""

    _known_keys: Collection[str] | None = None

    def __repr__(self) -> str:
        """Show what the step has."""
        names = [name for name, value in vars(self).items() if value is not None]
        shown = [name for name in names if name not in ("emit", "_known_keys")]
        return f"Step({', '.join(f'{name}={getattr(self, name)!r}' for name in shown)})"

    def held(self, key: str, frames: int | None = None) -> NDArray[np.bool_]:
        """Return, for each output frame, whether a key was down during any part of it."""
        if self._known_keys is not None and key not in self._known_keys:
            raise ValueError(f"key {key!r} is never held: Info.keys has {list(self._known_keys)}")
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


def read_step(info: Info, body: Body, emit: Callable[[Frames], None]) -> Step:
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
        poses=_rows(body, "poses", 4, 4) if info.camera else None,
        intrinsics=_rows(body, "intrinsics", 4) if info.camera else None,
        drive=Drive(**body["drive"]) if info.driving else None,
        event=body["event"],
        prompt=body["prompt"],
        prompt_changed=body["prompt_changed"],
        emit=emit,
        _known_keys=info.keys,
    )


def _rows(body: Body, name: str, *shape: int) -> NDArray[np.float32]:
    return np.array(body.get(name, ()), np.float32).reshape(-1, *shape)


def _segment(body: Body) -> Segment:
    keys = frozenset(body.get("keys", ()))
    return Segment(body["start_ns"] / NANOSECONDS, body["end_ns"] / NANOSECONDS, keys)


def _event(at_ns: int, **rest: Any) -> Event:
    return Event(at_ns / NANOSECONDS, **rest)
