"""Lets a worldtick program use a model that lives in this process.

The program starts its worker as usual, but that worker is only a relay: it hands its
connection over to this process, and waits. Whatever the program kills, it is the relay.
"""

import select
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import _serve
from ._model import Model
from ._step import Step

RELAY = """
import os, signal, socket, sys
program, server, host = os.getppid(), socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
server.connect(os.environ["WORLDTICK_SOCKET"])
said_goodbye = False
try:
    host.connect(sys.argv[1])
    socket.send_fds(host, [b"."], [server.fileno()])
    server.close()
    said_goodbye = host.recv(1)
finally:
    if not said_goodbye and os.getppid() == program:  # The model's process is gone for good.
        os.kill(program, signal.SIGTERM)
"""
MAX_TEMP_DIR = 64
"""Leaves room for a socket's name within the 104 bytes that macOS allows."""
POLL_SECONDS = 0.01


class Relay:
    """A socket on which relays arrive. Use it in a `with` block."""

    def __init__(self) -> None:
        parent = tempfile.gettempdir()
        self._folder = tempfile.TemporaryDirectory(
            prefix="worldtick-", dir=parent if len(parent) <= MAX_TEMP_DIR else "/tmp"
        )
        path = str(Path(self._folder.name, "socket"))
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(path)
        self._listener.listen()
        self.command = [sys.executable, "-I", "-S", "-c", RELAY, path]
        """What to put after "--" in the program's arguments."""

    def __enter__(self) -> "Relay":
        """Return the relay."""
        return self

    def __exit__(self, *_: object) -> None:
        """Remove the socket."""
        self._listener.close()
        self._folder.cleanup()

    def serve(
        self,
        model: Model,
        program: "subprocess.Popen[Any]",
        *,
        on_step: Callable[[Step], None] | None = None,
        on_error: Callable[[BaseException], None] | None = None,
    ) -> None:
        """Answer the program's calls on this thread until it exits. An exception here ends it."""
        try:
            while program.poll() is None:
                if not select.select([self._listener], [], [], POLL_SECONDS)[0]:
                    continue
                with self._listener.accept()[0] as relay:
                    for descriptor in socket.recv_fds(relay, 1, 1)[1]:
                        link = socket.socket(fileno=descriptor)
                        link.set_inheritable(False)
                        _serve.serve_link(model, link, on_step=on_step, on_error=on_error)
                    with suppress(ConnectionError):  # The program has killed it.
                        relay.send(b".")
        finally:
            program.kill()
            program.wait()
