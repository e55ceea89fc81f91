"""The classes that a model's author extends."""

from collections.abc import Iterable, Sequence
from typing import Any

from ._info import Info, Rate, Tailoring
from ._routes import Request, Response
from ._start import Start
from ._step import Frames, Step


class Retryable(Exception):  # noqa: N818
    """Raise it to fail one step and go on. Any other exception ends the session."""


class Rollout:
    """One player's world. Only `step` is required. All methods run on the main thread."""

    def step(self, step: Step) -> Frames | None:
        """Make the next chunk: any number of frames, or None. The tensor may be reused at once."""
        raise NotImplementedError(f"{type(self).__name__} needs a step method")

    def rewind(self) -> None:
        """Undo the latest step and its `after_frames`, for the input policy "rewind".

        The step is then made again, with the same index and newer input. One step of history
        is enough. Restore the random generator too, so that the frames already shown repeat.
        """
        raise NotImplementedError(f"{type(self).__name__} has no rewind method")

    def set_prompt(self, prompt: str) -> None:
        """Take a changed prompt, just before the first step that has it.

        It is not called for the base prompt that a rollout starts with: do that in `Model.reset`.
        """

    def tailor(self) -> Tailoring | None:
        """Answer the start inputs with another prompt, events or camera."""
        return None

    def after_frames(self) -> None:
        """Do the work that can wait until a step's frames have left."""

    def complete(self) -> bool:
        """Say whether the rollout has ended. It is asked after the start and after each step."""
        return False

    def flush(self) -> Frames | None:
        """Give up the frames that were held back, once the rollout is complete."""
        return None

    def next_frames(self) -> int | None:
        """Say how many frames the next step makes. None follows `Info`."""
        return None

    def next_input_frames(self) -> int | None:
        """Say how many input frames the next step samples. None is as many as it makes."""
        return None

    def input_fps(self) -> Rate | None:
        """Say at what rate input is sampled. None is the video's."""
        return None

    def steady_output_frames(self) -> int | None:
        """Say how many frames a steady step puts out. None is `Info.frames`."""
        return None

    def close(self) -> None:
        """Free what the rollout holds."""


class Model(Rollout):
    """A video model. With one player at a time it is its own rollout."""

    info: Info
    """What the model declares. Set it on the class or in `__init__`."""

    def load(self) -> None:
        """Do the slow work, such as reading weights. It runs once."""

    def reset(self, start: Start) -> Rollout | None:
        """Begin a world. To hold several at once, return a new `Rollout` for each."""
        return None

    def step_batch(
        self, rollouts: Sequence[Any], steps: Sequence[Step]
    ) -> Iterable[Frames | Exception | None]:
        """Make the next chunk of several rollouts at once, such as in one forward pass.

        Return a result for each: a list, or a tensor whose first axis is the batch. An exception
        in a result's place fails that rollout alone, while one that is raised fails them all.
        A rollout that is due alone gets its own `step`, if it has one.
        """
        return [rollout.step(step) for rollout, step in zip(rollouts, steps, strict=True)]

    def route(self, request: Request) -> Response | None:
        """Answer a request under /api/session/, on another thread of rank 0. None is a 404."""
        return None

    def unload(self) -> None:
        """Free what `load` set up, before the process exits."""
