"""Serve any Gymnasium environment that renders RGB.

    worldtick serve -- python -m worldtick.gym CartPole-v1 --key a=0 --key d=1 --idle keep

Each frame is one step of the environment. An episode that ends is followed by the next.
"""

import argparse
import ast
import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._extras import needs_extra
from ._info import Info, Rate
from ._model import Model, Rollout
from ._serve import serve
from ._start import Start
from ._step import Step

with needs_extra("gym", "worldtick.gym"):
    import gymnasium

    from ._actions import Actions

__all__ = ["GymModel"]

_Env = gymnasium.Env[Any, Any]


class GymModel(Model):
    """A Gymnasium environment as a model. `step.fields` has `reward`, `return` and `episode`."""

    def __init__(
        self,
        env: str | Callable[[], _Env],
        *,
        keys: Mapping[str, Any] | None = None,
        idle: Any = None,
        fps: Rate | None = None,
        frames: int = 1,
        max_rollouts: int = 1,
    ) -> None:
        """Take an environment's id, or a function that makes one with `render_mode="rgb_array"`.

        `keys` maps a key, a chord such as "w+a", or an axis such as "mouse_x" to an action: a
        number, a list, or some of its parts by name. `idle` is the action while no key is down,
        or "keep" for the last one.
        """
        self._make = partial(_make, env) if isinstance(env, str) else env
        # The picture's size is known only once there is one.
        first = self._make()
        first.reset(seed=0)
        height, width, _ = _render(first).shape
        self._spare, self._actions = [first], Actions(first, keys, idle)
        self.info = Info(
            name=first.spec.id if first.spec else type(first.unwrapped).__name__,
            width=width,
            height=height,
            fps=fps or first.metadata.get("render_fps") or 30,
            frames=frames,
            layout="thwc",
            max_rollouts=max_rollouts,
            **self._actions.declaration(),
        )

    def reset(self, start: Start) -> Rollout:
        """Begin an episode, in an environment that no other player has."""
        env = self._spare.pop() if self._spare else self._make()
        env.reset(seed=start.seed)
        return _Episodes(env, self._actions, self._spare.append)

    def unload(self) -> None:
        """Close the environments."""
        while self._spare:
            self._spare.pop().close()


class _Episodes(Rollout):
    def __init__(self, env: _Env, actions: Actions, give_back: Callable[[_Env], None]) -> None:
        self._env, self._actions, self._give_back = env, actions, give_back
        self._resting = dict(actions.idle)
        self._episode, self._return, self._ended = 0, 0.0, False

    def step(self, step: Step) -> NDArray[np.uint8]:
        frames, rewards = [], 0.0
        for action in self._actions.of(step, self._resting):
            if self._ended:
                self._env.reset()
                self._episode, self._return, self._ended = self._episode + 1, 0.0, False
            else:
                _, reward, terminated, truncated, _ = self._env.step(action)
                self._ended = terminated or truncated
                self._return += float(reward)
                rewards += float(reward)
            frames.append(_render(self._env))
        step.fields |= {"reward": rewards, "return": self._return, "episode": self._episode}
        return np.stack(frames)

    def close(self) -> None:
        self._give_back(self._env)


def _make(name: str, **arguments: Any) -> _Env:
    return gymnasium.make(name, **{"render_mode": "rgb_array", **arguments})


def _render(env: _Env) -> NDArray[np.uint8]:
    """Return a copy, since an environment may draw its next picture in the same memory."""
    picture = np.asarray(env.render())
    if picture.ndim != 3 or picture.shape[2] not in (3, 4) or picture.dtype != np.uint8:
        raise ValueError(
            f"{env} renders {picture.dtype} of shape {picture.shape}; "
            'it must give uint8 [height, width, 3] with render_mode="rgb_array"'
        )
    return picture[..., :3].copy()


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text.title() if text in ("true", "false") else text)
    except (ValueError, SyntaxError):
        return text


def _action(text: str) -> Any:
    """Read "2", "0.5,1,0" or "camera.0:1,attack:1"."""
    if ":" not in text:
        return _literal(text)
    parts = [part.rpartition(":") for part in text.split(",")]
    return {name.strip(): _literal(value.strip()) for name, _, value in parts}


def _pair(read: Callable[[str], Any], text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not (name.strip() and equals):
        raise argparse.ArgumentTypeError(f"write {text!r} as NAME=VALUE")
    return name.strip(), read(value.strip())


def _main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        "python -m worldtick.gym",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("env", metavar="ENV_ID", help="such as CartPole-v1, or module:Name-v0 to import it first")
    add(
        "--key",
        action="append",
        type=partial(_pair, _action),
        metavar="KEY=ACTION",
        help="in place of the default keys: a=0, w+a=5, w=0,1,0, space=attack:1, mouse_x=0:0.05",
    )
    add("--idle", type=_action, metavar="ACTION", help='while no key is down, or "keep"')
    add(
        "--env-arg",
        action="append",
        type=partial(_pair, _literal),
        metavar="NAME=VALUE",
        help="an argument for gymnasium.make",
    )
    add("--fps", help="the default is the environment's render_fps, or 30")
    add("--frames", type=int, default=1, help="steps of the environment in each chunk (1)")
    add("--max-rollouts", type=int, default=4, help="the most environments at once (4)")
    given = parser.parse_args(arguments)
    # pygame, which draws many environments, would look for a screen and a sound card.
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
    os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
    try:
        model = GymModel(
            partial(_make, given.env, **dict(given.env_arg or ())),
            keys=given.key and dict(given.key),
            idle=given.idle,
            fps=given.fps,
            frames=given.frames,
            max_rollouts=given.max_rollouts,
        )
    except (ValueError, gymnasium.error.Error) as error:
        parser.exit(2, f"worldtick.gym: {error}\n")
    serve(model)


if __name__ == "__main__":
    _main()
