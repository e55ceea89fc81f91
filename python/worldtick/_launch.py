"""Starts the server from Python: for a script that is run alone, and for `launch`."""

import atexit
import html
import os
import re
import subprocess
import sys
import threading
import traceback
import urllib.request
import warnings
from collections import deque
from typing import Any

from ._model import Model
from ._programs import find_program
from ._relay import Relay
from ._serve import check_model

DEFAULTS = {
    "listen": "127.0.0.1:0",
    "drain_timeout": "1ms",
    # A breakpoint in the model must not look like a hang.
    "liveness_timeout": "24h",
}
NOTEBOOK_ORIGINS = "http://localhost:*,http://127.0.0.1:*"
ADDRESS = re.compile(r'serving(?: at |","url":")(https?://[^\s"]+)')


class Launched:
    """A running server. `stop` ends it, and so does leaving a `with` block."""

    url: str
    """The player's address."""

    def __init__(self, model: Model, flags: list[str]) -> None:
        self.url = ""
        self._aspect = model.info.height / model.info.width
        self._log: deque[str] = deque(maxlen=20)
        self._error: BaseException | None = None
        self._shown_in: int | None = None
        program = find_program("worldtick")
        relay = Relay()
        self._server = subprocess.Popen(
            [program, "serve", *flags, "--", *relay.command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,  # Interrupting a notebook's cell must not stop it.
        )
        self._reader = threading.Thread(target=self._read, name="worldtick-log", daemon=True)
        self._thread = threading.Thread(
            target=self._serve, args=(model, relay), name="worldtick-model", daemon=True
        )
        self._reader.start()
        self._thread.start()
        atexit.register(self.stop)
        try:
            self._wait_until_ready()
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        """End every session, unload the model and stop the server. It may be called twice."""
        atexit.unregister(self.stop)
        self._server.terminate()
        self._thread.join()
        self._reader.join()

    def wait(self) -> None:
        """Block until the server stops. Ctrl-C stops it."""
        try:
            self._reader.join()
        except KeyboardInterrupt:
            self._server.terminate()
        self.stop()

    def __enter__(self) -> "Launched":
        """Return the server."""
        return self

    def __exit__(self, *_: object) -> None:
        """Stop the server."""
        self.stop()

    def __repr__(self) -> str:
        """Say where it serves."""
        state = "serving at" if self._server.poll() is None else "stopped, was at"
        return f"<worldtick {state} {self.url}>"

    def _repr_html_(self) -> str:
        url, height = html.escape(self.url), round(min(self._aspect, 1) * 720) + 240
        return (
            f'<iframe src="{url}" title="worldtick player" width="100%" height="{height}" '
            'style="border: 0" allow="autoplay; fullscreen; gamepad"></iframe>'
            f'<p><a href="{url}" target="_blank">{url}</a></p>'
        )

    def _ipython_display_(self) -> None:
        # launch has shown it already, and as a cell's last line it would be a second player.
        shell = _notebook()
        if shell is None:
            print(self)
        elif self._shown_in != shell.execution_count:
            self._shown_in = shell.execution_count
            data = {"text/html": self._repr_html_(), "text/plain": repr(self)}
            sys.modules["IPython.display"].display(data, raw=True)

    def _serve(self, model: Model, relay: Relay) -> None:
        with relay:
            relay.serve(model, self._server, on_error=self._note_error)

    def _note_error(self, error: BaseException) -> None:
        # Only a failure to start is raised. Keeping a later one would keep its tensors.
        if self._log.maxlen:
            self._error = error

    def _read(self) -> None:
        assert self._server.stdout
        with self._server.stdout as lines:
            for line in lines:
                self._log.append(line)
                if not self.url and (found := ADDRESS.search(line)):
                    self.url = found[1]
                elif _notebook() is None:
                    sys.stderr.write(line)

    def _wait_until_ready(self) -> None:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        while self._reader.is_alive():
            self._reader.join(0.02)
            try:
                if self.url:
                    direct.open(self.url.rstrip("/") + "/readyz", timeout=5).close()
                    self._log, self._error = deque(maxlen=0), None
                    return
            except OSError:
                pass
        raise self._error or RuntimeError("the server did not start:\n" + "".join(self._log))


def launch(model: Model, **settings: object) -> Launched:
    """Serve a model from this process, and return once it can be played.

    A notebook shows the player inline. A script prints the address, and goes on serving at its
    end until Ctrl-C, unless it has called `stop`. The model's methods run on one other thread.

    Settings are the flags of `worldtick serve`, as in `listen="0.0.0.0:8080", max_sessions=2`.
    By default it takes a free port on this machine only.
    """
    check_model(model)
    if "workers" in settings:
        raise ValueError("each worker needs a process: use worldtick serve --workers N -- COMMAND")
    in_notebook = _notebook() is not None
    defaults = {**DEFAULTS, "embed_origins": NOTEBOOK_ORIGINS} if in_notebook else DEFAULTS
    given = {name for name in defaults if os.environ.get(f"WORLDTICK_{name.upper()}")}
    chosen = {name: value for name, value in defaults.items() if name not in given} | settings
    launched = Launched(model, [_flag(name, value) for name, value in chosen.items()])
    if in_notebook:
        launched._ipython_display_()
        return launched
    print(f"worldtick is serving at {launched.url}", flush=True)
    if not hasattr(sys, "ps1"):
        # Unlike atexit, this runs while the model can still use thread pools.
        threading._register_atexit(_outlast_script, launched)  # type: ignore[attr-defined]
    return launched


def _outlast_script(launched: Launched) -> None:
    if not hasattr(sys, "last_value"):  # which an uncaught exception sets
        launched.wait()


def _flag(name: str, value: object) -> str:
    text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    return f"--{name.replace('_', '-')}={text.lower() if isinstance(value, bool) else text}"


def _notebook() -> Any:
    """Return the shell of the Jupyter kernel that this is, or None."""
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    return shell if hasattr(shell, "kernel") else None


def serve_script(model: Model) -> None:
    """Start the server for a program that called `serve` with none running."""
    stack = [frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe())]
    if "<frozen importlib._bootstrap>" in stack:
        message = 'serve does nothing during an import; put it under if __name__ == "__main__"'
        warnings.warn(message, stacklevel=3)
        return
    try:
        program = find_program("worldtick")
    except FileNotFoundError as error:
        sys.exit(str(error))
    script = getattr(sys.modules["__main__"], "__file__", "")
    if not os.path.isfile(script) or sys.gettrace() or "pytest" in sys.modules:
        launch(model).wait()  # There is no script to run again, or a debugger is in this one.
        return
    # As a worker of its own, the script can be started again after a crash.
    sys.stdout.flush()
    sys.stderr.flush()
    os.execv(program, [program, "serve", "--", sys.executable, *sys.orig_argv[1:]])
