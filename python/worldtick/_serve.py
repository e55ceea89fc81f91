"""The entry point."""

import faulthandler
import os
import shlex
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress

from ._handler import Handler
from ._info import Info
from ._leader import Leader
from ._model import Model
from ._server import HungUp, Server
from ._signals import Alone, Failure, Signal
from ._step import Step
from ._wire import Message


def serve(model: Model) -> None:
    """Serve a model to the worldtick that started this process, until it closes.

    A script that is run alone starts the server itself, and prints its address.
    Under torchrun, call it on every rank. It starts torch.distributed unless you have.
    """
    check_model(model)
    path = os.environ.get("WORLDTICK_SOCKET")
    ranks = int(os.environ.get("WORLD_SIZE", "1"))
    rank = int(os.environ.get("RANK", "0")) if ranks > 1 else 0
    if not path and rank == 0:
        if ranks > 1:
            command = f"torchrun --nproc-per-node {ranks} {shlex.join(sys.argv)}"
            sys.exit(f"Start this model with: worldtick serve -- {command}")
        from ._launch import serve_script  # noqa: PLC0415 - it imports this module

        serve_script(model)
        return
    # The server sends it before it kills a model that hangs, so that the log shows where.
    faulthandler.register(signal.SIGUSR1, file=sys.__stderr__ or sys.stderr)
    # Ranks on other machines have no socket.
    server = _connect(path, model, rank, ranks) if path else None
    if ranks > 1 or "TORCHELASTIC_RUN_ID" in os.environ:
        _serve_ranks(model, server, rank)
    elif server:
        Leader(Handler(model, Alone()), server).run()


def serve_link(
    model: Model,
    link: socket.socket,
    *,
    on_step: Callable[[Step], None] | None = None,
    on_error: Callable[[BaseException], None] | None = None,
) -> None:
    """Serve a model on a connected socket and on this thread, in a process that outlives it.

    It returns when the server closes the model or hangs up. The model is then unloaded and the
    socket closed. `on_step` sees each step before the model does, and `on_error` each exception.
    """
    with link:
        check_model(model)
        handler, server = Handler(model, Alone(), on_step, on_error), Server(link, model.route)
        try:
            with suppress(HungUp):
                Leader(handler, server).run()
        finally:
            server.close()
            handler.run(Signal.CLOSE, {}, emit=lambda *_: None)


def check_model(model: Model) -> None:
    """Raise unless this is a model with a declaration."""
    if not isinstance(model, Model):
        raise TypeError(f"give an instance of a worldtick.Model, not {model!r}")
    if not isinstance(getattr(model, "info", None), Info):
        raise TypeError(f"{type(model).__name__} needs an attribute info = worldtick.Info(...)")


def _connect(path: str, model: Model, rank: int, ranks: int) -> Server:
    link = socket.socket(socket.AF_UNIX)
    link.connect(path)
    # A data loader's child would otherwise hold the link open, and hide this rank's death.
    os.register_at_fork(after_in_child=link.close)
    # When the server goes, the main thread may be deep in a step that nobody is waiting for.
    return Server(link, model.route, rank=rank, ranks=ranks, on_hang_up=lambda: os._exit(1))


def _serve_ranks(model: Model, server: Server | None, rank: int) -> None:
    from ._ranks import Ranks  # noqa: PLC0415 - it imports torch

    try:
        ranks = Ranks()
        if server and rank == 0:
            Leader(Handler(model, ranks), server).run()
        else:
            ranks.follow(model)
    except (Exception, SystemExit) as error:
        try:
            failure = Failure.of(error)
            if server:
                server.send(Message("fatal", body={"message": failure.message}))
        finally:
            # An ordinary exit would wait for collectives that can no longer finish.
            os._exit(1)
    ranks.close()
