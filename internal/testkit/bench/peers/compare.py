"""Serve one stand-in model on worldtick and on other runtimes in turn, and print their figures."""

import argparse
import asyncio
import os
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from player import Dialect, ReactorDialect, measure
from standin import WORKLOADS

HERE = Path(__file__).parent
JUDGED = ("Key to frame, ms", "First frame, ms", "CPU, % of a core", "Memory, MB")
# Gradio, under fastrtc, would report its use.
OFFLINE = {"GRADIO_ANALYTICS_ENABLED": "False", "HF_HUB_OFFLINE": "1"}


@dataclass(frozen=True)
class Runtime:
    """How to install a runtime, and how to tell that it is ready."""

    name: str
    ready_route: str
    requirements: str = ""
    dialect: type[Dialect] = Dialect
    # Its environment sees this Python's packages, and so needs no PyTorch of its own.
    borrows_torch: bool = False

    def install(self, environments: Path) -> None:
        """Make its environment, unless that is there."""
        folder = environments / self.name
        stamp = folder / "requirements"
        if stamp.exists() and stamp.read_text() == self.requirements:
            return
        print("installing", self.requirements, file=sys.stderr)
        venv, pip = (["--system-site-packages"], ["--no-deps"]) if self.borrows_torch else ([], [])
        subprocess.run([sys.executable, "-m", "venv", "--clear", *venv, folder], check=True)
        install = [folder / "bin/pip", "install", "-q", *pip, *self.requirements.split()]
        subprocess.run(install, check=True)
        stamp.write_text(self.requirements)

    def command(self, environments: Path, workload: str, port: int) -> list[str | Path]:
        """Return the command that serves the stand-in."""
        script = HERE / f"serve_{self.name}.py"
        if self is not WORLDTICK:
            return [environments / self.name / "bin/python", script, str(port)]
        policy = "rewind" if WORKLOADS[workload].frames > 1 else "eager"
        flags = f"serve --listen 127.0.0.1:{port} --ice-bind 127.0.0.1 --input-policy {policy} --"
        return ["bin/worldtick", *flags.split(), sys.executable, script]


WORLDTICK = Runtime("worldtick", "/readyz")
PEERS = {
    "reactor": Runtime("reactor", "/health", "reactor-runtime==3.10.0", ReactorDialect),
    "fastrtc": Runtime("fastrtc", "/openapi.json", "fastrtc==0.0.34"),
    "flashdreams": Runtime(
        "flashdreams", "/static/peers.mk", "flashdreams==0.1.0 loguru", borrows_torch=True
    ),
}

Figures = dict[str, list[float]]


def run_once(runtime: Runtime, workload: str, args: argparse.Namespace) -> dict[str, float]:
    """Start a fresh server, measure it, and end it."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = runtime.command(args.environments, workload, port)
    env = os.environ | OFFLINE | {"BENCH_WORKLOAD": workload}
    with tempfile.TemporaryFile("w+") as log:
        server = subprocess.Popen(command, env=env, stdout=log, stderr=log, start_new_session=True)
        try:
            await_ready(server, f"http://127.0.0.1:{port}{runtime.ready_route}")
            return asyncio.run(measure(runtime.dialect, port, server.pid, args.presses))
        except Exception as error:
            log.seek(0)
            raise RuntimeError(f"{error!r}; its log ends:\n{log.read()[-3000:]}") from error
        finally:
            if server.poll() is None:
                os.killpg(server.pid, signal.SIGKILL)
            server.wait()


def await_ready(server: subprocess.Popen[bytes], url: str) -> None:
    """Wait until a route answers, and a little longer for what loads behind it."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    deadline = time.monotonic() + 120
    while server.poll() is None and time.monotonic() < deadline:
        try:
            direct.open(url, timeout=5).close()
        except OSError:
            time.sleep(0.1)
        else:
            time.sleep(0.5)
            return
    raise RuntimeError("the server did not get ready")


def spread(values: list[float]) -> str:
    """Give the median, and the range of several runs."""
    digits = 1 if max(values) < 100 else 0
    low, middle, high = (f"{pick(values):.{digits}f}" for pick in (min, statistics.median, max))
    return f"{middle} ({low}-{high})" if len(values) > 1 else middle


def print_table(workload: str, results: dict[str, Figures]) -> None:
    """Print Markdown, then each judged figure on which a peer is level or ahead."""
    columns = list(next(iter(results.values())))
    print(f"\n{WORKLOADS[workload]}:\n")
    rows = [[name, *map(spread, figures.values())] for name, figures in results.items()]
    for cells in [["Runtime", *columns], ["---"] * (1 + len(columns)), *rows]:
        print("|", " | ".join(cells), "|")
    if ours := results.get(WORLDTICK.name):
        behind = [
            f"{name} ({column})"
            for name, theirs in results.items()
            for column in JUDGED
            if theirs is not ours
            and statistics.median(theirs[column]) <= statistics.median(ours[column])
        ]
        print("\nNot ahead of:", ", ".join(behind) or "none", flush=True)


def main() -> int:
    """Return 1 if any runtime could not be measured."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--environments", type=Path, required=True)
    parser.add_argument("--install", action="store_true", help="only make the environments")
    parser.add_argument("--peers", default=",".join(PEERS))
    parser.add_argument("--workloads", default=",".join(WORKLOADS))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--presses", type=int, default=20)
    args = parser.parse_args()
    peers, workloads = ([*filter(None, text.split(","))] for text in (args.peers, args.workloads))
    if not set(peers) <= set(PEERS) or not set(workloads) <= set(WORKLOADS):
        parser.error(f"the peers are {', '.join(PEERS)}, and the workloads {', '.join(WORKLOADS)}")
    if args.install:
        for name in peers:
            PEERS[name].install(args.environments)
        return 0
    status = 0
    for workload in workloads:
        results: dict[str, Figures] = defaultdict(lambda: defaultdict(list))
        # Taking turns spreads a change in the machine's speed over all of them.
        for runtime in [WORLDTICK, *(PEERS[name] for name in peers)] * args.runs:
            print(f"measuring {runtime.name}, {workload}", file=sys.stderr)
            try:
                for column, value in run_once(runtime, workload, args).items():
                    results[runtime.name][column].append(value)
            except RuntimeError as error:
                print(f"{runtime.name} could not be measured: {error}", file=sys.stderr)
                status = 1
        if results:
            print_table(workload, results)
    return status


if __name__ == "__main__":
    sys.exit(main())
