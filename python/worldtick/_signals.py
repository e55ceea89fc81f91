"""What rank 0 tells every rank, itself included, to do."""

import sys
import traceback
from dataclasses import dataclass
from enum import IntEnum
from typing import Protocol

from ._model import Retryable
from ._wire import Body


class Signal(IntEnum):
    """A kind of work."""

    INITIALIZE = 1
    RESET = 2
    ACTION_STEP = 3
    """A step with keys and their times."""
    SESSION_STEP = 4
    """A step that also has the mapped inputs: poses, intrinsics and driving controls."""
    EVENT = 5
    CLOSE_ROLLOUT = 6
    CLOSE = 7
    EXIT = 8
    AFTER_FRAMES = 9
    FLUSH = 10
    REWIND = 11
    BATCH_STEP = 12


@dataclass(frozen=True)
class Failure:
    """An exception in the model's code, as the server hears of it."""

    message: str
    retryable: bool = False

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        """Print an exception's traceback for the log, and keep its gist."""
        frame = error.__traceback__
        # The way here through this package says nothing to the model's author.
        while frame and frame.tb_frame.f_globals.get("__package__") == __package__:
            frame = frame.tb_next
        # One write, so that the lines of several ranks do not mix.
        sys.stderr.write("".join(traceback.format_exception(type(error), error, frame)))
        if isinstance(error, Retryable):
            return cls(str(error) or "the step failed", retryable=True)
        return cls(f"{type(error).__name__}: {str(error) or 'see the log'}"[:2000])


class Group(Protocol):
    """All the ranks of a model."""

    def share(self, signal: Signal, arguments: Body) -> None:
        """Tell the other ranks what to do."""

    def agree(self, failure: Failure | None) -> Failure | None:
        """Return the worst of what became of the latest signal on any rank."""


class Alone:
    """The group of a model with one rank."""

    def share(self, signal: Signal, arguments: Body) -> None:
        """Tell nobody."""

    def agree(self, failure: Failure | None) -> Failure | None:
        """Return the only outcome."""
        return failure
