"""Serve an unchanged flashdreams v2 application.

    worldtick serve -- python -m worldtick.flashdreams t2v-self-forcing -- --prompt "a beach"

What follows the second "--" goes to the application. Its own UI loop is not run.
"""

import argparse
import dataclasses
import os
import random
import string
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import cached_property
from importlib import import_module
from typing import Any, cast

import numpy as np

from ._flashdreams_input import BUTTONS, PAD_BUTTONS, Translator
from ._info import Info
from ._launch import serve_script
from ._model import Model, Rollout
from ._serve import serve
from ._start import Start
from ._step import Frames, Step

__all__ = ["FlashdreamsModel"]

_KEYS = (
    *string.ascii_lowercase,
    *string.digits,
    *("space", "enter", "shift", "control", "arrowup", "arrowleft", "arrowdown", "arrowright"),
)
_PROBE_STEPS = 16


def _runtime(module: str) -> Any:
    try:
        return import_module(f"flashdreams.runtime_v2.{module}")
    except ModuleNotFoundError as error:
        if error.name not in ("flashdreams", "flashdreams.runtime_v2"):
            raise
        raise ModuleNotFoundError(
            "worldtick.flashdreams needs flashdreams with its v2 runtime: install flashdreams and "
            "your application from a clone of github.com/NVIDIA/flashdreams",
            name=error.name,
        ) from None


class FlashdreamsModel(Model):
    """An application as a model. Each rollout is a new session of it.

    A session does not say how long its chunks are, so reading `info` loads the application
    and makes two.
    """

    def __init__(
        self,
        slug: str,
        arguments: Sequence[str] = (),
        *,
        width: int | None = None,
        height: int | None = None,
        fps: int | None = None,
        layout: str | None = None,
        keys: Sequence[str] = _KEYS,
        mouse: bool = False,
    ) -> None:
        """Take an application's name and arguments, and what should differ from its own session.

        `keys` are those that the page offers. `mouse` captures the pointer and adds the wheel.
        """
        self._slug, self._arguments, self._layout = slug, list(arguments), layout
        self._keys, self._mouse = keys, mouse
        asked = {"video_width": width, "video_height": height, "frames_per_second_for_step": fps}
        self._asked = {name: value for name, value in asked.items() if value is not None}
        self._application: Any = None

    @cached_property
    def info(self) -> Info:  # type: ignore[override]
        """What the application turned out to make."""
        self.load()
        with closing(self.reset(Start())) as probe:
            lengths = [*probe.first_lengths()]
        if not lengths:
            raise ValueError(f"{self._slug} made no frame in its first {_PROBE_STEPS} steps")
        described, analog = probe.described, probe.translator.has_analog
        keys = [*self._keys, *BUTTONS, *PAD_BUTTONS] if analog else self._keys
        return Info(
            name=self._slug,
            width=described.video_width,
            height=described.video_height,
            fps=described.frames_per_second_for_step,
            first_frames=lengths[0],
            frames=lengths[-1],
            layout="tchw",
            keys={key: key for key in keys},
            opposed=[],
            pointer=analog and not self._mouse,
            mouse=analog and self._mouse,
            gamepad=analog,
            auto_start=True,
            unchecked={"controls": "an application does not say which inputs it reads"},
        )

    def load(self) -> None:
        """Create the application, unless `info` has."""
        if self._application is None:
            application = _runtime("application_registry").create_application(self._slug)
            self._described = application.session_desc()
            application.init(self._arguments)
            self._application = application

    def reset(self, start: Start) -> "_Session":
        """Seed the global generators, which is all that an application can see, and begin."""
        random.seed(start.seed)
        np.random.seed(start.seed)  # noqa: NPY002
        import_module("torch").manual_seed(start.seed)
        refusals = []
        for description in self._descriptions():
            try:
                session = self._application.create_session(description)
            except ValueError as refusal:
                refusals.append(refusal)
            else:
                return _Session(session)
        raise ValueError(f"{self._slug} refused the session: {' '.join(map(str, refusals))}")

    def unload(self) -> None:
        """Close the application."""
        application, self._application = self._application, None
        if application is not None:
            application.close()

    def _descriptions(self) -> Iterator[Any]:
        """Yield the session to ask for, in each layout if the application names none."""
        kind = _runtime("video_tensor").VideoTensorLayout
        base = self._described or _runtime("session_desc").SessionDesc()
        unnamed = [base.output_layout] if self._described else list(kind)
        for layout in [kind(self._layout)] if self._layout else unnamed:
            yield dataclasses.replace(base, output_layout=layout, **self._asked)


class _Session(Rollout):
    def __init__(self, session: Any) -> None:
        self._session = self._loop = session
        self._index = 0
        try:
            session.init()
            # The later form of v2 steps a loop, and the first the session itself.
            self._loop = getattr(session, "model_loop", session)
        except Exception:
            session.close()
            raise
        self.described = session.session_desc
        size = self.described.video_width, self.described.video_height
        self.translator = Translator(_runtime("user_input_event"), size)
        self._batch = _runtime("user_input_events").UserInputEvents

    def first_lengths(self) -> Iterator[int]:
        """Yield the lengths of the first two chunks that have frames."""
        found = 0
        while found < 2 and self._index < _PROBE_STEPS and not self.complete():
            with import_module("torch").no_grad():
                frames = self.step(Step(frames=1))
            if frames is not None and frames.shape[0]:
                found += 1
                yield frames.shape[0]

    def step(self, step: Step) -> Frames | None:
        events = self._batch(self.translator.events(step))
        if self._loop is self._session and hasattr(self._session, "step_ui"):
            self._session.step_ui(events)
        returned = self._loop.step(self._index, events)
        self._index += 1
        # Further channels are layers for the application's UI.
        result = next(iter(returned), None) if isinstance(returned, list) else returned
        if result is None:
            return None
        step.fields |= result.metrics
        output = result.read_output() if hasattr(result, "read_output") else result.output
        return _as_tchw(output, result.output_layout.value)

    def complete(self) -> bool:
        return bool(self._loop.is_finished())

    def close(self) -> None:
        with closing(self._session):
            if self._loop is not self._session:
                self._loop.close()


def _as_tchw(output: Any, layout: str) -> Frames:
    if output.ndim != len(layout):
        raise ValueError(f"an output of shape {list(output.shape)} is not {layout}")
    for axis in "bv":
        if axis in layout:
            if len(output) != 1:
                raise ValueError(f"a player sees one video, and the output has {len(output)}")
            output, layout = output[0], layout[1:]
    video = output.permute([layout.index(axis) for axis in "tchw"])
    video = video.expand(-1, 3, -1, -1) if video.shape[1] == 1 else video[:, :3]
    return cast(Frames, video if video.is_floating_point() else video.clamp(0, 255).byte())


def _main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(
        "python -m worldtick.flashdreams",
        usage="%(prog)s SLUG [options] [-- the application's arguments]",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("slug", metavar="SLUG", help="an installed application, or a module with create_app")
    add("--pixel-width", "--width", dest="width", type=int)
    add("--pixel-height", "--height", dest="height", type=int)
    add("--fps", type=int)
    add("--layout", choices=["tchw", "btchw", "bcthw", "bvtchw"])
    add(
        "--keys",
        type=lambda text: text.lower().replace(",", " ").split(),
        default=_KEYS,
        help='those to offer, such as w,a,s,d or ""; the default is most of the keyboard',
    )
    add("--mouse", action="store_true", help="capture the pointer, and pass on the wheel")
    end = arguments.index("--") if "--" in arguments else len(arguments)
    given = parser.parse_args(arguments[:end])
    model = FlashdreamsModel(arguments=arguments[end + 1 :], **vars(given))
    if "WORLDTICK_SOCKET" not in os.environ and "RANK" not in os.environ:
        serve_script(model)  # It runs this again as a worker, so nothing is loaded here.
        return
    serve(model)


if __name__ == "__main__":
    _main(sys.argv[1:])
