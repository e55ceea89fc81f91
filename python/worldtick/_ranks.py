"""Keeps the ranks of a torchrun in step. It is imported only under torchrun."""

import os
import pickle
from dataclasses import replace
from datetime import timedelta

import torch
import torch.distributed as dist

from . import _torch
from ._handler import Handler
from ._model import Model
from ._signals import Failure, Signal
from ._wire import Body

# Ranks wait for the next player in a broadcast, so the usual half hour would kill an idle model.
IDLE_TIMEOUT = timedelta(days=3650)
# A rank that failed waits this long for the others, which may be stuck in a collective with it.
STRAGGLER_TIMEOUT = timedelta(seconds=5)


class OutOfStepError(RuntimeError):
    """A rank missed a signal, or saw one twice."""


class LeftBehindError(RuntimeError):
    """A rank failed, and the others went on into a collective that it will never join."""


class Ranks:
    """Carries signals on a gloo group of its own, apart from the model's collectives."""

    def __init__(self) -> None:
        if not dist.is_initialized():
            on_gpu = torch.cuda.is_available()
            if on_gpu:
                torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", "0")))
            dist.init_process_group("cpu:gloo,cuda:nccl" if on_gpu else "gloo")
        self._group = dist.new_group(backend="gloo", timeout=IDLE_TIMEOUT)
        self._counter = 0

    def share(self, signal: Signal, arguments: Body) -> None:
        """On rank 0, broadcast a counter and a signal, then the arguments."""
        self._counter += 1
        packed = bytearray(pickle.dumps(arguments))
        self._broadcast(torch.tensor([self._counter, signal, len(packed)], device="cpu"))
        self._broadcast(torch.frombuffer(packed, dtype=torch.uint8))

    def receive(self) -> tuple[Signal, Body]:
        """On another rank, wait for what rank 0 shares."""
        self._counter += 1
        head = self._broadcast(torch.zeros(3, dtype=torch.int64, device="cpu"))
        counter, signal, size = head.tolist()
        if counter != self._counter:
            raise OutOfStepError(
                f"rank {dist.get_rank()} is out of step: "
                f"it expected signal number {self._counter} and got number {counter}"
            )
        packed = bytearray(size)
        self._broadcast(torch.frombuffer(packed, dtype=torch.uint8))
        return Signal(signal), pickle.loads(packed)

    def agree(self, failure: Failure | None) -> Failure | None:
        """Return the worst of what became of the latest signal on any rank."""
        # NCCL returns once a collective is queued, and its peer may never join it.
        _torch.synchronize()
        failed = torch.tensor([int(failure is not None)], device="cpu")
        pending = dist.all_reduce(failed, group=self._group, async_op=True)
        if failure is None:
            pending.wait()
        else:
            try:
                pending.wait(STRAGGLER_TIMEOUT)
            except RuntimeError:
                raise LeftBehindError(f"it alone failed, with {failure.message}") from None
        if not failed.item():
            return None
        outcomes: list[Failure | None] = [None] * dist.get_world_size()
        dist.all_gather_object(outcomes, failure, group=self._group)
        failures = [
            replace(one, message=f"rank {rank}: {one.message}")
            for rank, one in enumerate(outcomes)
            if one
        ]
        worst = min(failures, key=lambda one: one.retryable)
        self._check_collectives(worst)
        return worst

    def _check_collectives(self, failure: Failure) -> None:
        """Raise if the failure left a rank with a collective that another never began."""
        try:
            dist.barrier(async_op=True).wait(STRAGGLER_TIMEOUT)
        except RuntimeError:
            raise LeftBehindError(f"a collective was left open by {failure.message}") from None

    def follow(self, model: Model) -> None:
        """On another rank, do as rank 0 says until it says to exit."""
        handler = Handler(model, self)
        while (order := self.receive())[0] is not Signal.EXIT:
            handler.run(*order, emit=lambda *_: None)

    def close(self) -> None:
        """Leave the group, unless the model already has."""
        if dist.is_initialized():
            dist.destroy_process_group()

    def _broadcast(self, tensor: torch.Tensor) -> torch.Tensor:
        dist.broadcast(tensor, src=0, group=self._group)
        return tensor
