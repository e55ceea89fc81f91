"""Rank 0: turns the server's calls into signals, and answers them."""

from dataclasses import asdict
from functools import partial

from . import _describe
from ._frames import audio_bytes
from ._handler import Handler, Outcome
from ._hooks import overrides, rewinds
from ._model import Model
from ._server import Server
from ._signals import Failure, Signal
from ._step import Frames, Step
from ._wire import Body, Message
from ._writer import FrameWriter

SIGNALS = {
    "after_frames": Signal.AFTER_FRAMES,
    "flush": Signal.FLUSH,
    "rewind": Signal.REWIND,
    "close_rollout": Signal.CLOSE_ROLLOUT,
    "close": Signal.CLOSE,
}
ADVANCING = ("start", "step", "after_frames", "flush", "rewind")
MAPPED_INPUTS = ("poses", "intrinsics", "drive")


class Leader:
    """Serves calls until the server says to close."""

    def __init__(self, handler: Handler, server: Server) -> None:
        self._handler = handler
        self._info = handler.info
        self._server = server
        self._writer = FrameWriter(handler.info, server)

    def run(self) -> None:
        """Answer each call with one result or one error."""
        try:
            while self._answer(self._server.next_call()):
                pass
        finally:
            self._writer.close()
        self._handler.group.share(Signal.EXIT, {})

    def _answer(self, call: Message) -> bool:
        """Answer a call, and say whether more may come."""
        outcome = self._perform(call)
        if call.type in ADVANCING and not (call.type == "start" and outcome.failure):
            self._complete(call, call.body["rollout"], outcome)
        if outcome.failure and call.type == "start":
            self._signal(call, Signal.CLOSE_ROLLOUT, {"rollout": call.body["rollout"]})
        if outcome.failure:
            self._server.send(Message("error", call.id, _error(outcome.failure, outcome.body)))
        else:
            self._server.send(Message("result", call.id, outcome.body, outcome.audio))
        return call.type != "close"

    def _perform(self, call: Message) -> Outcome:
        match call.type:
            case "describe":
                return self._handler.attempt(self._describe)
            case "memory":
                from ._memory import in_use  # noqa: PLC0415 - only the harness asks

                return Outcome({"bytes": in_use()})
            case "load":
                self._writer.converts = call.body.get("i420", False)
                return self._signal(call, Signal.INITIALIZE, {})
            case "start":
                return self._signal(call, Signal.RESET, {**call.body, "files": call.attachment})
            case "step":
                return self._step(call)
            case "step_batch":
                return self._step_batch(call)
            case known if known in SIGNALS:
                return self._signal(call, SIGNALS[known], call.body)
        return Outcome({}, failure=Failure(f"unknown call {call.type!r}"))

    def _describe(self) -> Outcome:
        model, body = self._handler.model, _describe.describe(self._info)
        body["routes"] = overrides(model, Model, "route")
        body["batches"] = overrides(model, Model, "step_batch")
        body["rewinds"] = rewinds(model, self._info)
        return Outcome(body)

    def _complete(self, call: Message, rollout: int, outcome: Outcome) -> None:
        """Add the parts of an answer that only rank 0 gives."""

        def complete() -> Outcome:
            if outcome.failure is None:
                outcome.audio = audio_bytes(outcome.samples, self._info.audio)
                outcome.body["frames"] = self._writer.write(call.id, outcome.frames)
            if outcome.failure is None or outcome.failure.retryable:
                outcome.body["next"] = self._handler.next(rollout)
            return outcome

        outcome.failure = self._handler.attempt(complete).failure
        if outcome.failure:
            # The server takes back a failed call's buffers.
            self._writer.drain()

    def _step(self, call: Message) -> Outcome:
        body, info = call.body, self._info
        if failure := self._set_prompt(call, body):
            return Outcome({}, failure=failure)
        if info.camera is not None or info.driving:
            return self._signal(call, Signal.SESSION_STEP, body)
        keys_only = {name: value for name, value in body.items() if name not in MAPPED_INPUTS}
        return self._signal(call, Signal.ACTION_STEP, keys_only)

    def _step_batch(self, call: Message) -> Outcome:
        ready = []
        for body in call.body["steps"]:
            if failure := self._set_prompt(call, body):
                self._report(call, body["rollout"], Outcome({}, failure=failure))
            else:
                ready.append(body)
        if ready:
            whole = self._signal(call, Signal.BATCH_STEP, {"steps": ready})
            for place, body in enumerate(ready):
                part = Outcome({}, failure=whole.failure) if whole.failure else whole.parts[place]
                self._report(call, body["rollout"], part)
        return Outcome({})

    def _report(self, call: Message, rollout: int, outcome: Outcome) -> None:
        """Send one rollout's share of a batch."""
        self._complete(call, rollout, outcome)
        body = {"error": _error(outcome.failure, outcome.body)} if outcome.failure else outcome.body
        self._server.send(Message("stepped", call.id, {"rollout": rollout, **body}, outcome.audio))

    def _set_prompt(self, call: Message, step: Body) -> Failure | None:
        if not step["prompt_changed"]:
            return None
        change = {"rollout": step["rollout"], "prompt": step["prompt"]}
        return self._signal(call, Signal.EVENT, change).failure

    def _signal(self, call: Message, signal: Signal, arguments: Body) -> Outcome:
        self._handler.group.share(signal, arguments)
        return self._handler.run(signal, arguments, partial(self._emit, call))

    def _emit(self, call: Message, rollout: int, step: Step, frames: Frames) -> None:
        audio = audio_bytes(step.audio, self._info.audio)
        if written := self._writer.write(call.id, frames):
            step.audio = None
            body = {"rollout": rollout, "frames": written}
            self._server.send(Message("emit", call.id, body, audio))


def _error(failure: Failure, body: Body) -> Body:
    return {**asdict(failure), "next": body.get("next")}
