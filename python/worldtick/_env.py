"""A model as a Gymnasium environment."""

import json
import os
import subprocess
import threading
import weakref
from collections.abc import Mapping
from contextlib import suppress
from fractions import Fraction
from typing import IO, Any, cast

import numpy as np
from numpy.typing import NDArray

from ._extras import needs_extra
from ._info import Info
from ._model import Model
from ._programs import find_program
from ._relay import Relay
from ._serve import check_model
from ._wire import Body, to_json

with needs_extra("gym", "worldtick.Env"):
    import gymnasium

    from ._spaces import action_space, read_action

Picture = NDArray[np.uint8]
SEEDS = 2**32
MOST_EMPTY_STEPS = 100


class Env(gymnasium.Env[Picture, Any]):
    """A Gymnasium environment that steps a model as fast as it goes, by the server's input rules.

    A step makes one chunk, with the action held throughout. The observation is its last frame,
    RGB `[H, W, 3]`, and the reward is `step.fields["reward"]` or 0. `info` has the chunk's
    `frames`, `audio` and `fields`. `reset` makes the first chunk, with no input.

    For a model that takes only keys, an action has a 0 or 1 for each of `keys`. For others it
    is a dictionary of `keys`, `mouse`, `wheel`, `pointer`, `axes`, `event` and `controls`.
    Any part may be left out, and names work too: `{"keys": {"w"}, "prompt": "a storm"}`.
    The model's methods run on one other thread.
    """

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012
    keys: tuple[str, ...]
    """The model's keys, in the order of an action."""

    def __init__(
        self,
        model: Model,
        inputs: Mapping[str, Any] | None = None,
        render_mode: str | None = "rgb_array",
    ) -> None:
        """Load a model. `inputs` are its start inputs, with a path for a file."""
        check_model(model)
        if render_mode not in (None, "rgb_array"):
            raise ValueError(f'render_mode is {render_mode!r}; use "rgb_array" or None')
        info = self._info = model.info
        self._inputs, self.render_mode, self.keys = inputs or {}, render_mode, tuple(info.keys)
        self._stepper = _Stepper(model)
        self._close = weakref.finalize(self, self._stepper.close)
        try:
            self._stepper.ask(None)
        except BaseException:
            self.close()
            raise
        self.metadata = {**self.metadata, "render_fps": float(Fraction(str(info.fps)))}
        self.action_space = action_space(info)
        self.observation_space = gymnasium.spaces.Box(
            0, 255, (info.height, info.width, 3), np.uint8
        )
        self._latest: Picture | None = None
        self._sent: Body = {}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Picture, Body]:
        """Begin a rollout with `seed` as its `start.seed`. `options` replace start inputs."""
        super().reset(seed=seed)
        if seed is None or seed >= SEEDS:
            seed = int(self.np_random.integers(SEEDS))
        inputs = {name: _text(value) for name, value in {**self._inputs, **(options or {})}.items()}
        request: Body = {"start": {"seed": seed, "inputs": inputs}}
        self._latest, self._sent = None, {}
        for _ in range(MOST_EMPTY_STEPS):  # A decoder may lag behind.
            _, info = self._advance(request)
            if self._latest is not None:
                return self._latest.copy(), info
            request = {}
        raise RuntimeError(f"{self._info.name} made no frame in {MOST_EMPTY_STEPS} steps")

    def step(self, action: Any) -> tuple[Picture, float, bool, bool, Body]:
        """Make the next chunk. It has terminated once the rollout is complete."""
        if self._latest is None:
            raise gymnasium.error.ResetNeeded("call reset before step")
        keys, moves, settings = read_action(self._info, action)
        changes = [event for name, event in settings.items() if self._sent.get(name) != event]
        complete, info = self._advance({"keys": keys, "events": [*moves, *changes]})
        self._sent |= settings
        return self._latest.copy(), float(info["fields"].get("reward", 0)), complete, False, info

    def render(self) -> Any:
        """Return the latest frame."""
        return None if self._latest is None or not self.render_mode else self._latest.copy()

    def close(self) -> None:
        """Unload the model."""
        self._close()

    def _advance(self, request: Body) -> tuple[bool, Body]:
        answer = self._stepper.ask(request)
        if len(answer["frames"]):
            self._latest = answer["frames"][-1].copy()
        return answer.pop("complete"), answer


class _Stepper:
    """The Go core, which calls back into the model."""

    def __init__(self, model: Model) -> None:
        self._info: Info = model.info
        self._error: BaseException | None = None
        program, relay = find_program("worldtick-sim"), Relay()
        self._core = subprocess.Popen(
            [program, "env", "--", *relay.command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )

        def serve() -> None:
            with relay:
                relay.serve(
                    model, self._core, on_error=lambda error: setattr(self, "_error", error)
                )

        self._thread = threading.Thread(target=serve, name="worldtick-model", daemon=True)
        self._thread.start()

    def ask(self, request: Body | None) -> Body:
        """Send a request, if there is one, and return the next answer."""
        core, info = self._core, self._info
        requests, answers, log = cast("list[IO[bytes]]", [core.stdin, core.stdout, core.stderr])
        if requests.closed:
            raise RuntimeError("the environment is closed")
        text, self._error = b"" if request is None else to_json(request), None
        try:
            requests.write(text)
            requests.flush()
            line = answers.readline()
            answer: Body = json.loads(line) if line else {"error": log.read().decode()}
            frames = np.empty((answer.get("frames", 0), info.height, info.width, 3), np.uint8)
            audio = np.empty(answer.get("samples", 0), "<f4")
            for array in frames, audio:
                answers.readinto(array)  # type: ignore[attr-defined]
        except BaseException:
            self._core.kill()  # The rest of this answer would be taken for the next.
            self.close()
            raise
        if "error" in answer:
            kind = ValueError if answer.get("refused") else RuntimeError
            raise self._error or kind(answer["error"])
        sound = {"audio": audio.reshape(-1, info.audio.channels)} if info.audio else {}
        fields = answer["fields"] or {}
        return {"frames": frames, **sound, "fields": fields, "complete": answer["complete"]}

    def close(self) -> None:
        """End the core, which unloads the model."""
        for pipe in self._core.stdin, self._core.stdout, self._core.stderr:
            with suppress(OSError):
                assert pipe
                pipe.close()
        if threading.current_thread() is not self._thread:  # It may be the collector's.
            self._thread.join()


def _text(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return "on" if value else "off"
    return str(os.fspath(value) if isinstance(value, os.PathLike) else value)
