"""Test a model from pytest, with worldtick's real core and no GPU, browser or network.

`play` gives the frames for a script, `run` the metrics of a scenario, and `fuzz` looks for bugs
by itself. The model stays in the test's process and thread, so breakpoints and coverage work.
Each call loads and unloads it.
"""

import json
import os
import shutil
import subprocess
import tempfile
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ._info import FileInput
from ._model import Model, Retryable
from ._programs import find_program
from ._relay import Relay
from ._serve import check_model
from ._step import Step
from ._wire import plain

__all__ = ["Failed", "Metrics", "Played", "fuzz", "play", "run"]

Fidelity = Literal["core", "full"]
_BAD_INPUT = 2
"""The exit status for a wrong call or a bad file."""


@dataclass(frozen=True, eq=False)
class Played:
    """What a model made of a script."""

    frames: NDArray[np.uint8]
    """RGB, `[T, H, W, 3]`, with no codec between."""
    steps: Sequence[Step]
    """What each step received, with the `fields` that it set."""


class Metrics(dict[str, float]):
    """A run's metrics by name, such as "player.latency.p50", with durations in seconds."""

    trace_sha256 = ""
    """The same whenever the same things happened at the same times."""
    frames_sha256 = ""
    """The same whenever the model made the same frames."""


class Failed(AssertionError):  # noqa: N818
    """A check, an invariant or an expectation did not hold. Its text is the report."""

    scenario = ""
    """The text of a scenario for `run`, which repeats the failure."""
    pictures: Sequence[Path] = ()
    """Images of the frames that differed."""


def play(
    model: Model,
    script: Iterable[Mapping[str, Any]],
    inputs: Mapping[str, Any] | None = None,
    seed: int = 0,
    *,
    duration: float | str | None = None,
) -> Played:
    """Play a script until its last line has been shown, or for `duration`.

    Lines are those of a scenario, such as `{"at": "1s", "do": "tap", "key": "w"}`, and a number
    stands for seconds. Time 0 is the first frame. `inputs` are the start inputs, with a path for
    a file, and `seed` becomes `start.seed`. An exception in the model is raised as it is.
    """
    __tracebackhide__ = True
    check_model(model)
    height, width = model.info.height, model.info.width
    files = {field.name for field in model.info.start_inputs if isinstance(field, FileInput)}
    values = {name: Path(v) if name in files else v for name, v in (inputs or {}).items()}
    given = {"script": list(script), "inputs": values or None, "seed": seed, "duration": duration}
    steps: list[Step] = []
    with tempfile.TemporaryDirectory(prefix="worldtick-") as folder:
        source, video = Path(folder, "script"), Path(folder, "frames")
        source.write_text(_to_yaml({k: v for k, v in given.items() if v is not None}), "utf-8")
        ended = _call(model, ["play", source, video], steps.append)
        if ended.status:
            raise ended.error or ended.refusal(source, "script")
        for line in ended.output.splitlines():
            entry = json.loads(line)
            details = (f"{k}={v}" for k, v in entry.items() if k not in ("time", "level", "msg"))
            warnings.warn(f"{entry['msg']}: {', '.join(details)}", stacklevel=2)
        return Played(np.fromfile(video, np.uint8).reshape(-1, height, width, 3), steps)


def run(
    model: Model,
    scenario: str | os.PathLike[str] | Mapping[str, Any],
    *,
    seed: int | None = None,
    fidelity: Fidelity | None = None,
    skip: Iterable[str] = (),
    tolerance: int | None = None,
) -> Metrics:
    """Run a scenario on virtual time and return its metrics, or raise `Failed`.

    The scenario is a file's path, its text, or a dictionary. The fidelity is "core" unless it
    says otherwise. `skip` names checks to leave out, and `tolerance` is how many levels of 255 a
    replayed pixel may be off by.
    """
    __tracebackhide__ = True
    check_model(model)
    folder = Path(tempfile.mkdtemp(prefix="worldtick-"))
    try:
        path, name = folder / "scenario.yaml", "scenario"
        if isinstance(scenario, Mapping):
            path.write_text(_to_yaml(scenario), "utf-8")
        elif isinstance(scenario, str) and ("\n" in scenario or ": " in scenario):
            path.write_text(scenario, "utf-8")
        else:
            path, name = Path(scenario).absolute(), os.fspath(scenario)
            if path.is_dir():
                raise ValueError(f"{name} is a folder; run takes one scenario")
        flags = _flags(seed=seed, fidelity=fidelity, pixel_tolerance=tolerance, out=folder)
        ended = _call(model, ["run", path, "--json", *flags, *_skips(skip)])
        if not ended.output:
            raise ended.error or ended.refusal(path, name)
        if ended.status:
            text = path.read_text("utf-8", "replace")
            raise _failed(ended.log.replace(str(path), name), text, folder) from ended.error
        result = json.loads(ended.output)
        metrics = Metrics(result["metrics"])
        metrics.trace_sha256 = result["trace_sha256"]
        metrics.frames_sha256 = result["frames_sha256"]
        return metrics
    finally:
        _remove_unless_pictures(folder)


def fuzz(
    model: Model,
    runs: int = 100,
    *,
    seed: int = 1,
    fidelity: Fidelity = "core",
    skip: Iterable[str] = (),
    tolerance: int | None = None,
) -> None:
    """Run generated scenarios with every check, and raise `Failed` with the first one, shrunk.

    The same `seed` gives the same scenarios. `skip` and `tolerance` are as for `run`.
    """
    __tracebackhide__ = True
    check_model(model)
    folder = Path(tempfile.mkdtemp(prefix="worldtick-"))
    try:
        flags = _flags(
            runs=runs, seed=seed, fidelity=fidelity, pixel_tolerance=tolerance, out=folder
        )
        ended = _call(model, ["fuzz", *flags, *_skips(skip)])
        for found in folder.glob("*.yaml"):
            raise _failed(ended.output, found.read_text("utf-8"), folder) from ended.error
        if ended.status:
            raise ended.error or ended.refusal(folder, "fuzz")
    finally:
        _remove_unless_pictures(folder)


@dataclass
class _Ended:
    """How a call of the simulator went."""

    status: int = 0
    output: str = ""
    log: str = ""
    error: BaseException | None = None
    """The latest exception in the model, retryable ones aside."""

    def note(self, error: BaseException) -> None:
        if not isinstance(error, Retryable):
            self.error = error

    def refusal(self, path: Path, name: str) -> Exception:
        message = self.log.removeprefix("worldtick-sim: ").replace(str(path), name).strip()
        return (ValueError if self.status == _BAD_INPUT else RuntimeError)(message)


def _call(
    model: Model, arguments: Sequence[str | Path], on_step: Callable[[Step], None] | None = None
) -> _Ended:
    ended = _Ended()
    with Relay() as relay, tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as log:
        command = [find_program("worldtick-sim"), *arguments, "--in-process", "--", *relay.command]
        # A session of its own keeps it alive through a Ctrl-C at a debugger's prompt.
        simulator = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=log, start_new_session=True
        )
        relay.serve(model, simulator, on_step=on_step, on_error=ended.note)
        output.seek(0)
        log.seek(0)
        ended.status = simulator.returncode
        ended.output, ended.log = (file.read().decode(errors="replace") for file in (output, log))
    return ended


def _failed(report: str, scenario: str, folder: Path) -> Failed:
    failed = Failed(report.strip())
    failed.scenario, failed.pictures = scenario, sorted(folder.glob("*.png"))
    return failed


def _remove_unless_pictures(folder: Path) -> None:
    if not any(folder.glob("*.png")):
        shutil.rmtree(folder)


def _flags(**values: object) -> list[str]:
    return [f"--{name.replace('_', '-')}={v}" for name, v in values.items() if v is not None]


def _skips(names: Iterable[str]) -> list[str]:
    return [f"--skip={name}" for name in ([names] if isinstance(names, str) else names)]


_TIMES = frozenset(
    ("at", "hold", "every", "duration", "down", "stagger", "delay", "jitter", "stall", "step_time")
)


def _to_yaml(value: Mapping[str, Any]) -> str:
    """Write JSON, which is YAML too, with an item on each line so that errors can point at one."""
    return json.dumps(_spelled(value), default=plain, ensure_ascii=False, indent=1)


def _spelled(value: Any, key: str = "") -> Any:
    """Give numbers of seconds their unit, and paths their whole spelling."""
    if isinstance(value, Mapping):
        own = key != "inputs"  # A start input may have any name.
        return {name: _spelled(one, name if own else "") for name, one in value.items()}
    if isinstance(value, list | tuple):
        return [_spelled(one) for one in value]
    if isinstance(value, os.PathLike):
        return os.path.abspath(value)
    if key in _TIMES and isinstance(value, int | float | np.number):
        return f"{value:.9f}s"
    return value
