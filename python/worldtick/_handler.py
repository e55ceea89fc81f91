"""Turns signals into calls of the model. Every rank runs the same one."""

import json
import weakref
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial

from . import _describe, _torch
from ._hooks import overrides
from ._info import Tailoring
from ._model import Model, Rollout
from ._signals import Failure, Group, Signal
from ._start import read_start
from ._step import NANOSECONDS, Frames, Step, read_step
from ._wire import Body, plain

# A model may keep something else in self.rewind: the method is younger than some models.
METHODS = [name for name in vars(Rollout) if not name.startswith("_") and name != "rewind"]
STEPS_ADDED = {Signal.ACTION_STEP: 1, Signal.SESSION_STEP: 1, Signal.REWIND: -1}

Emit = Callable[[int, Step, Frames], None]
"""Takes a rollout's number, its step, and the frames that it hands over early."""


@dataclass
class _Open:
    rollout: Rollout
    steps: int = 0

    def checked(self) -> Rollout:
        """Return the rollout, unless something like `self.step = 0` has hidden a method."""
        for name in METHODS:
            if not callable(getattr(self.rollout, name)):
                raise TypeError(f"self.{name} hides the method {name}; give it another name")
        return self.rollout


@dataclass
class Outcome:
    """What became of a signal."""

    body: Body
    frames: Frames | None = None
    failure: Failure | None = None
    samples: object = None
    """The sound as the model gave it."""
    audio: bytes = b""
    """The sound as it is sent."""
    parts: Sequence["Outcome"] = ()
    """A batch's outcome for each rollout."""


class Handler:
    """Holds one rank's model and its open rollouts."""

    def __init__(
        self,
        model: Model,
        group: Group,
        on_step: Callable[[Step], None] | None = None,
        on_error: Callable[[BaseException], None] | None = None,
    ) -> None:
        self.model = model
        # The model may go on to use the name for something else.
        self.info = model.info
        self.group = group
        self._on_step, self._on_error = on_step, on_error
        self._open: dict[int, _Open] = {}
        self._loaded = False

    def run(self, signal: Signal, arguments: Body, emit: Emit) -> Outcome:
        """Do what a signal asks, and learn how that went on the other ranks."""
        with nullcontext() if signal is Signal.INITIALIZE else _torch.no_grad():
            outcome = self.attempt(lambda: self._dispatch(signal, arguments, emit))
        outcome.failure = self.group.agree(outcome.failure)
        if outcome.failure:
            return outcome
        if signal in STEPS_ADDED:
            self._open[arguments["rollout"]].steps += STEPS_ADDED[signal]
        for part, body in zip(outcome.parts, arguments.get("steps", ()), strict=True):
            part.failure = self.group.agree(part.failure)
            self._open[body["rollout"]].steps += part.failure is None
        return outcome

    def attempt(self, work: Callable[[], Outcome]) -> Outcome:
        """Run the model's code, and turn an exception into a failure."""
        try:
            return work()
        except Exception as error:
            failure = Failure.of(error)
            if self._on_error:
                self._on_error(error)
            # A CUDA fault spoils the whole process. This raises then, and the server restarts it.
            _torch.synchronize()
            return Outcome({}, failure=failure)

    def next(self, number: int) -> Body:
        """Say what a rollout asks of its next step."""
        info, rollout, steps = self.info, self._open[number].checked(), self._open[number].steps
        rate = rollout.input_fps()
        clocks = {
            "input_fps": None if rate is None else _describe.rate("input_fps()", rate),
            "steady_output_frames": _describe.optional_count(
                "steady_output_frames()", rollout.steady_output_frames()
            ),
        }
        if rollout.complete() or steps == info.steps:
            return {"complete": True, **clocks}
        declared = info.first_frames if steps == 0 and info.first_frames else info.frames
        return {
            "frames": _describe.optional_count("next_frames()", rollout.next_frames()) or declared,
            "input_frames": _describe.optional_count(
                "next_input_frames()", rollout.next_input_frames()
            ),
            **clocks,
        }

    def _dispatch(self, signal: Signal, arguments: Body, emit: Emit) -> Outcome:
        number = arguments.get("rollout", 0)
        match signal:
            case Signal.INITIALIZE:
                self.model.load()
                self._loaded = True
            case Signal.RESET:
                return Outcome(self._reset(number, arguments))
            case Signal.ACTION_STEP | Signal.SESSION_STEP:
                return self._step(arguments, emit)
            case Signal.BATCH_STEP:
                return Outcome({}, parts=self._step_batch(arguments["steps"], emit))
            case Signal.REWIND:
                self._open[number].rollout.rewind()
            case Signal.EVENT:
                self._open[number].rollout.set_prompt(arguments["prompt"])
            case Signal.AFTER_FRAMES:
                self._open[number].rollout.after_frames()
            case Signal.FLUSH:
                return Outcome({}, self._open[number].rollout.flush())
            case Signal.CLOSE_ROLLOUT if number in self._open:
                self._open.pop(number).rollout.close()
            case Signal.CLOSE if self._loaded:
                self._loaded = False
                while self._open:
                    self._open.popitem()[1].rollout.close()
                self.model.unload()
        return Outcome({})

    def _reset(self, number: int, arguments: Body) -> Body:
        info = self.info
        if len(self._open) >= info.max_rollouts:
            raise RuntimeError(f"{info.name} already holds {len(self._open)} rollouts, its limit")
        made = self.model.reset(read_start(info, arguments, arguments["files"]))
        rollout = self.model if made is None else made
        if not isinstance(rollout, Rollout):
            raise TypeError(f"reset must return a Rollout or None, not a {type(made).__name__}")
        if info.max_rollouts > 1 and rollout is self.model:
            raise TypeError("with max_rollouts above 1, reset must return a new Rollout each time")
        self._open[number] = _Open(rollout)
        tailoring = _describe.tailoring(self._open[number].checked().tailor() or Tailoring())
        if tailoring["camera"] and not info.camera:
            raise TypeError("tailor gives a camera, so Info needs camera=worldtick.Camera() too")
        return {
            "tailoring": tailoring,
            "after_frames": overrides(rollout, Rollout, "after_frames"),
            "flush": overrides(rollout, Rollout, "flush"),
        }

    def _step(self, body: Body, emit: Emit) -> Outcome:
        rollout = self._open[body["rollout"]].rollout
        if not overrides(rollout, Rollout, "step") and overrides(self.model, Model, "step_batch"):
            return self._step_batch([body], emit)[0]
        step = self._read_step(body, emit)
        return _outcome(step, rollout.step(step))

    def _step_batch(self, bodies: Sequence[Body], emit: Emit) -> list[Outcome]:
        rollouts = [self._open[body["rollout"]].rollout for body in bodies]
        steps = [self._read_step(body, emit) for body in bodies]
        returned = self.model.step_batch(rollouts, list(steps))
        results = list(returned) if isinstance(returned, Iterable) else []
        if len(results) != len(steps):
            raise ValueError(
                f"step_batch returned {len(results)} results for {len(steps)} rollouts; "
                "return frames, None or an exception for each"
            )
        return [self.attempt(partial(_outcome, *pair)) for pair in zip(steps, results, strict=True)]

    def _read_step(self, body: Body, emit: Emit) -> Step:
        step = read_step(self.info, body)
        # A cycle would keep the step's sound, perhaps on a GPU, until the next collection.
        step.emit = partial(emit, body["rollout"], weakref.proxy(step))
        if self._on_step:
            self._on_step(step)
        return step


def _outcome(step: Step, result: Frames | Exception | None) -> Outcome:
    if isinstance(result, Exception):
        raise result
    stages = [
        {"name": str(name), "took_ns": round(float(seconds) * NANOSECONDS)}
        for name, seconds in step.stages.items()
    ]
    fields = {str(name): _field(name, value) for name, value in step.fields.items()}
    return Outcome({"fields": fields, "stages": stages}, result, samples=step.audio)


def _field(name: str, value: object) -> object:
    try:
        # JSON has no NaN, and a diverged figure should not end the session.
        return json.loads(json.dumps(value, default=plain), parse_constant=str)
    except (TypeError, ValueError) as error:
        raise TypeError(f"step.fields[{name!r}]: {error}") from None
