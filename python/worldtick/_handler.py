"""Turns signals into calls of the model. Every rank runs the same one."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from . import _describe, _torch
from ._info import Tailoring
from ._model import Model, Rollout
from ._signals import Failure, Group, Signal
from ._start import read_start
from ._step import NANOSECONDS, Frames, read_step
from ._wire import Body, plain

METHODS = [name for name in vars(Rollout) if not name.startswith("_")]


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


def overrides(instance: object, base: type, method: str) -> bool:
    """Say whether an object has its own version of a base class's method."""
    return getattr(getattr(instance, method), "__func__", None) is not getattr(base, method)


class Handler:
    """Holds one rank's model and its open rollouts."""

    def __init__(self, model: Model, group: Group) -> None:
        self._model = model
        self._info = model.info
        self._group = group
        self._open: dict[int, _Open] = {}
        self._loaded = False

    def run(self, signal: Signal, arguments: Body, emit: Callable[[Frames], None]) -> Outcome:
        """Do what a signal asks, and learn how that went on the other ranks."""
        try:
            if signal is Signal.INITIALIZE:
                self._model.load()
                self._loaded, outcome = True, Outcome({})
            else:
                with _torch.no_grad():
                    outcome = self._dispatch(signal, arguments, emit)
        except Exception as error:
            outcome = Outcome({}, failure=Failure.of(error))
            # A CUDA fault spoils the whole process. This raises then, and the server restarts it.
            _torch.synchronize()
        outcome.failure = self._group.agree(outcome.failure)
        if outcome.failure is None and signal in (Signal.ACTION_STEP, Signal.SESSION_STEP):
            self._open[arguments["rollout"]].steps += 1
        return outcome

    def next(self, number: int) -> Body:
        """Say what a rollout asks of its next step."""
        info, rollout, steps = self._info, self._open[number].checked(), self._open[number].steps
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

    def _dispatch(self, signal: Signal, arguments: Body, emit: Callable[[Frames], None]) -> Outcome:
        number = arguments.get("rollout", 0)
        match signal:
            case Signal.RESET:
                return Outcome(self._reset(number, arguments))
            case Signal.ACTION_STEP | Signal.SESSION_STEP:
                return self._step(self._open[number].rollout, arguments, emit)
            case Signal.EVENT:
                self._open[number].rollout.set_prompt(arguments["prompt"])
            case Signal.AFTER_FRAMES:
                self._open[number].rollout.after_frames()
            case Signal.FLUSH:
                return Outcome({}, self._open[number].rollout.flush())
            case Signal.CLOSE_ROLLOUT if number in self._open:
                self._open.pop(number).rollout.close()
            case Signal.CLOSE if self._loaded:
                while self._open:
                    self._open.popitem()[1].rollout.close()
                self._model.unload()
        return Outcome({})

    def _reset(self, number: int, arguments: Body) -> Body:
        info = self._info
        if len(self._open) >= info.max_rollouts:
            raise RuntimeError(f"{info.name} already holds {len(self._open)} rollouts, its limit")
        made = self._model.reset(read_start(info, arguments, arguments["files"]))
        rollout = self._model if made is None else made
        if not isinstance(rollout, Rollout):
            raise TypeError(f"reset must return a Rollout or None, not a {type(made).__name__}")
        if info.max_rollouts > 1 and rollout is self._model:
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

    def _step(self, rollout: Rollout, arguments: Body, emit: Callable[[Frames], None]) -> Outcome:
        step = read_step(self._info, arguments, emit)
        frames = rollout.step(step)
        stages = [
            {"name": str(name), "took_ns": round(float(seconds) * NANOSECONDS)}
            for name, seconds in step.stages.items()
        ]
        fields = {str(name): _field(name, value) for name, value in step.fields.items()}
        return Outcome({"fields": fields, "stages": stages}, frames)


def _field(name: str, value: object) -> object:
    try:
        # JSON has no NaN, and a diverged figure should not end the session.
        return json.loads(json.dumps(value, default=plain), parse_constant=str)
    except (TypeError, ValueError) as error:
        raise TypeError(f"step.fields[{name!r}]: {error}") from None
