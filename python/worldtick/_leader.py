"""Rank 0: turns the server's calls into signals, and answers them."""

from dataclasses import asdict
from functools import partial

from . import _describe
from ._frames import write_frames
from ._handler import Handler, Outcome, overrides
from ._model import Model
from ._server import Server
from ._signals import Failure, Group, Signal
from ._step import Frames
from ._wire import Body, Message

SIGNALS = {
    "load": Signal.INITIALIZE,
    "after_frames": Signal.AFTER_FRAMES,
    "flush": Signal.FLUSH,
    "close_rollout": Signal.CLOSE_ROLLOUT,
    "close": Signal.CLOSE,
}
ADVANCING = ("start", "step", "after_frames", "flush")
MAPPED_INPUTS = ("poses", "intrinsics", "drive")


class Leader:
    """Serves calls until the server says to close."""

    def __init__(self, model: Model, server: Server, group: Group) -> None:
        self._model = model
        # The model may go on to use the name for something else.
        self._info = model.info
        self._server = server
        self._group = group
        self._handler = Handler(model, group)

    def run(self) -> None:
        """Answer each call with one result or one error."""
        while True:
            call = self._server.calls.get()
            outcome = self._perform(call)
            if outcome.failure is None or outcome.failure.retryable:
                self._complete(call, outcome)
            if outcome.failure and call.type == "start":
                self._signal(call, Signal.CLOSE_ROLLOUT, {"rollout": call.body["rollout"]})
            if outcome.failure:
                body = {**asdict(outcome.failure), "next": outcome.body.get("next")}
                self._server.send(Message("error", call.id, body))
            else:
                self._server.send(Message("result", call.id, outcome.body))
            if call.type == "close":
                self._group.share(Signal.EXIT, {})
                return

    def _perform(self, call: Message) -> Outcome:
        match call.type:
            case "describe":
                return Outcome({})
            case "start":
                return self._signal(call, Signal.RESET, {**call.body, "files": call.attachment})
            case "step":
                return self._step(call)
            case known if known in SIGNALS:
                return self._signal(call, SIGNALS[known], call.body)
        return Outcome({}, failure=Failure(f"unknown call {call.type!r}"))

    def _complete(self, call: Message, outcome: Outcome) -> None:
        """Add the parts of an answer that only rank 0 gives."""
        try:
            if call.type == "describe":
                outcome.body = _describe.describe(self._info)
                outcome.body["routes"] = overrides(self._model, Model, "route")
            if outcome.failure is None and outcome.frames is not None:
                outcome.body["frames"] = self._write(call, outcome.frames)
            if call.type in ADVANCING and not (outcome.failure and call.type == "start"):
                outcome.body["next"] = self._handler.next(call.body["rollout"])
        except Exception as error:
            outcome.failure = Failure.of(error)

    def _step(self, call: Message) -> Outcome:
        body, info = call.body, self._info
        if body["prompt_changed"]:
            change = {"rollout": body["rollout"], "prompt": body["prompt"]}
            if failure := self._signal(call, Signal.EVENT, change).failure:
                return Outcome({}, failure=failure)
        if info.camera is not None or info.driving:
            return self._signal(call, Signal.SESSION_STEP, body)
        keys_only = {name: value for name, value in body.items() if name not in MAPPED_INPUTS}
        return self._signal(call, Signal.ACTION_STEP, keys_only)

    def _signal(self, call: Message, signal: Signal, arguments: Body) -> Outcome:
        self._group.share(signal, arguments)
        return self._handler.run(signal, arguments, partial(self._emit, call))

    def _emit(self, call: Message, frames: Frames) -> None:
        if written := self._write(call, frames):
            self._server.send(Message("emit", call.id, {"frames": written}))

    def _write(self, call: Message, frames: Frames) -> Body | None:
        written = write_frames(frames, partial(self._server.lease, call.id))
        return written and {**written, "layout": self._info.layout, "range": self._info.range}
