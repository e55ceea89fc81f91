"""The entry point."""

import faulthandler
import os
import shlex
import signal
import sys

from ._info import Info
from ._leader import Leader
from ._model import Model
from ._server import Server
from ._signals import Alone, Failure
from ._wire import Message


def serve(model: Model) -> None:
    """Serve a model to the worldtick that started this process, until it closes.

    Under torchrun, call it on every rank. It starts torch.distributed unless you have.
    """
    if not isinstance(model, Model):
        raise TypeError(f"serve takes an instance of a worldtick.Model, not {model!r}")
    if not isinstance(getattr(model, "info", None), Info):
        raise TypeError(f"{type(model).__name__} needs an attribute info = worldtick.Info(...)")
    path = os.environ.get("WORLDTICK_SOCKET")
    ranks = int(os.environ.get("WORLD_SIZE", "1"))
    rank = int(os.environ.get("RANK", "0")) if ranks > 1 else 0
    if not path and rank == 0:
        sys.exit(f"Start this model with: worldtick serve -- python {shlex.join(sys.argv)}")
    # The server sends it before it kills a model that hangs, so that the log shows where.
    faulthandler.register(signal.SIGUSR1, file=sys.__stderr__ or sys.stderr)
    # Ranks on other machines have no socket.
    server = Server(path, rank, ranks, model.route) if path else None
    if ranks > 1:
        _serve_ranks(model, server, rank)
    elif server:
        Leader(model, server, Alone()).run()


def _serve_ranks(model: Model, server: Server | None, rank: int) -> None:
    from ._ranks import Ranks  # noqa: PLC0415 - it imports torch

    try:
        ranks = Ranks()
        if server and rank == 0:
            Leader(model, server, ranks).run()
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
