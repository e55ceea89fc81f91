"""What one step receives."""

import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from typing import Any, Generic, Literal, Protocol, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _torch
from ._info import Info, NumberInput
from ._wire import Body

NANOSECONDS = 1e9

T = TypeVar("T")
Floats = NDArray[np.float32]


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
    kind: Literal["keydown", "keyup", "text", "look", "gamepad", "wheel", "point", "set", "prompt"]
    seq: int = 0
    key: str = ""
    text: str = ""
    """A text event's id or a live prompt. It is empty if that was cleared."""
    dx: float = 0
    dy: float = 0
    gamepad: Mapping[str, float] = field(default_factory=dict)
    x: float = 0
    y: float = 0
    name: str = ""
    """The control that was set."""
    value: Any = None


@dataclass(frozen=True)
class Drive:
    """A vehicle's controls. Throttle and brake are in 0..1; steer is -1..1, left positive."""

    throttle: float = 0
    brake: float = 0
    steer: float = 0
    stop: bool = False


class _Declared(Generic[T]):
    """A field that only a model which asks for it receives. Zeros would hide the mistake."""

    def __init__(self, declaration: str, at_rest: Callable[[int], T] | None = None) -> None:
        """`at_rest` gives the value for that many frames in a step that was built by hand."""
        self._declaration, self._at_rest = declaration, at_rest

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, step: object, value: T | ArrayLike | None) -> None:
        listed = isinstance(value, list | tuple)
        vars(step)[self._name] = np.array(value, np.float32) if listed else value

    def __get__(self, step: "Step | None", owner: type) -> T:
        # dataclass asks the class itself for the default.
        value: Any = None if step is None else vars(step)[self._name]
        if value is not None or step is None:
            return cast(T, value)
        if step._known_keys is not None:
            raise AttributeError(f"step.{self._name} needs {self._declaration} in the model's Info")
        if self._at_rest is None:
            raise AttributeError(f"this Step was built without {self._name}=")
        return self._at_rest(step.frames)


def _repeated(row: ArrayLike) -> Callable[[int], Floats]:
    return lambda frames: np.repeat(np.array([row], np.float32), frames, axis=0)


@dataclass(kw_only=True, eq=False, repr=False)
class Step:
    """Asks for one chunk. Times are seconds since the session began.

    A test can build one, such as `Step(frames=4, keys={"w"})`. What it leaves out is at rest.
    """

    index: int = 0
    """Counts the rollout's attempts from 0, failed ones included. A rewound step keeps its own."""
    frames: int
    """How many frames to make."""
    start: float = 0
    """The start of the input window."""
    end: float = 0
    """The end of the input window."""
    keys: frozenset[str] = frozenset()
    """The keys in effect at the window's end. Of opposed keys the latest wins."""
    segments: Sequence[Segment] = ()
    """The stretches of the window in which the keys did not change."""
    events: Sequence[Event] = ()
    """What the player did since the last step, oldest first."""
    frame_times: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))
    """The end of each input frame's interval."""
    poses: _Declared[Floats] = _Declared("camera=worldtick.Camera()", _repeated(np.eye(4)))
    """A camera-to-world matrix for each input frame, if `Info.camera` is set."""
    intrinsics: _Declared[Floats] = _Declared("camera=worldtick.Camera()")
    """fx, fy, cx, cy for each input frame, if `Info.camera` is set."""
    drive: _Declared[Drive] = _Declared("driving=True", lambda _: Drive())
    """The controls at the window's end, if `Info.driving` is set."""
    mouse: _Declared[Floats] = _Declared("mouse=True", _repeated((0, 0)))
    """[frames, 2]: pixels moved right and down during each frame, if `Info.mouse` is set."""
    wheel: _Declared[Floats] = _Declared("mouse=True", _repeated(0))
    """[frames]: notches scrolled down during each frame, if `Info.mouse` is set."""
    pointer: _Declared[Floats] = _Declared("pointer=True", _repeated((0.5, 0.5)))
    """[frames, 2]: x and y from 0 to 1 across the picture, if `Info.pointer` is set."""
    axes: _Declared[Floats] = _Declared("gamepad=True", _repeated((0,) * 6))
    """[frames, 6]: left x and y, right x and y, and both triggers, if `Info.gamepad` is set."""
    controls: Mapping[str, Any] = field(default_factory=dict)
    """The value of each of `Info.controls`, by name."""
    changed: frozenset[str] = frozenset()
    """The names of the controls that changed since the last step."""
    event: str = ""
    """The active text event's id, or empty."""
    prompt: str = ""
    """The prompt in force: the player's own, the active text event's, or the base prompt."""
    prompt_changed: bool = False
    """Whether it differs from the last step's. `Rollout.set_prompt` has then been called."""

    audio: ArrayLike | None = None
    """Set it to the sound of the frames that you return or emit next: [samples, channels].

    Samples are floats in -1..1, or int16. Too few are padded with silence, and too many are cut.
    """
    emit: Callable[[Frames], None] = field(default=lambda _: None)
    """Call it to hand frames over early. They play before those that `step` returns."""
    fields: dict[str, Any] = field(default_factory=dict)
    """Put your own figures here, for the player's chunk_done and the performance log."""
    stages: dict[str, float] = field(default_factory=dict)
    """Seconds by name, for the performance log. `stage` fills it."""

    _known_keys: Collection[str] | None = None

    def __post_init__(self) -> None:
        """Make the keys, segments and times of a step that was built by hand agree."""
        self.keys, self.changed = frozenset(self.keys), frozenset(self.changed)
        if self._known_keys is not None:
            return
        if not self.segments:
            self.end = max(self.end, self.start)
            self.segments = [Segment(self.start, self.end, self.keys)]
        elif self.end <= self.start:
            self.end = max(segment.end for segment in self.segments)
        if not self.keys and self.segments[-1].end >= self.end:
            self.keys = frozenset(self.segments[-1].keys)
        if not len(self.frame_times):
            self.frame_times = np.linspace(self.start, self.end, self.frames + 1)[1:]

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
            if key in segment.keys and length <= 0:
                held[:] = True
            elif key in segment.keys:
                first = (round(segment.start * NANOSECONDS) - origin) * count // length
                last = (round(segment.end * NANOSECONDS) - origin - 1) * count // length
                held[max(first, 0) : max(last + 1, 0)] = True
        return held

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Time a block. On CUDA it waits for the device before and after."""
        _torch.synchronize()
        began = time.perf_counter()
        yield
        _torch.synchronize()
        self.stages[name] = self.stages.get(name, 0) + time.perf_counter() - began


def read_step(info: Info, body: Body) -> Step:
    """Read the body of "step"."""
    return Step(
        index=body["index"],
        frames=body["frames"],
        start=body["start_ns"] / NANOSECONDS,
        end=body["end_ns"] / NANOSECONDS,
        keys=frozenset(body.get("keys", ())),
        segments=[_segment(one) for one in body.get("segments", ())],
        events=[_event(one) for one in body.get("events", ())],
        frame_times=np.array(body.get("frame_times_ns", ()), np.float64) / NANOSECONDS,
        poses=_rows(body, "poses", 4, 4) if info.camera else None,
        intrinsics=_rows(body, "intrinsics", 4) if info.camera else None,
        drive=Drive(**body["drive"]) if info.driving else None,
        mouse=_rows(body, "mouse", 2) if info.mouse else None,
        wheel=_rows(body, "wheel") if info.mouse else None,
        pointer=_rows(body, "pointer", 2) if info.pointer else None,
        axes=_rows(body, "axes", 6) if info.gamepad else None,
        controls=_controls(info, body.get("controls", {})),
        changed=frozenset(body.get("changed", ())),
        event=body["event"],
        prompt=body["prompt"],
        prompt_changed=body["prompt_changed"],
        _known_keys=info.keys,
    )


def _rows(body: Body, name: str, *shape: int) -> NDArray[np.float32]:
    return np.array(body.get(name, ()), np.float32).reshape(-1, *shape)


def _segment(body: Body) -> Segment:
    keys = frozenset(body.get("keys", ()))
    return Segment(body["start_ns"] / NANOSECONDS, body["end_ns"] / NANOSECONDS, keys)


def _controls(info: Info, values: Body) -> Body:
    # JSON writes 5.0 as 5.
    floats = {one.name for one in info.controls if isinstance(one, NumberInput)}
    return {name: float(value) if name in floats else value for name, value in values.items()}


def _event(body: Body) -> Event:
    known = {one.name: body[one.name] for one in fields(Event) if one.name in body}
    return Event(body["at_ns"] / NANOSECONDS, **known)
