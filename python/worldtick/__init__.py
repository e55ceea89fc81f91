"""Serve a real-time video model to a browser with worldtick.

Subclass `Model`, give it an `Info`, write `reset` and `step`, call `serve`, and run
`worldtick serve -- python my_model.py`. `worldtick.cache` has a ring cache for torch.
"""

from typing import TYPE_CHECKING

from . import testing
from ._client import Client, ClientError
from ._info import (
    DEFAULT_KEYS,
    Audio,
    Camera,
    ChoiceInput,
    FileInput,
    Info,
    IntegerInput,
    NumberInput,
    SwitchInput,
    Tailoring,
    TextEvent,
    TextInput,
)
from ._launch import Launched, launch
from ._model import Model, Retryable, Rollout
from ._routes import Request, Response
from ._serve import serve
from ._start import Start, Upload
from ._step import Drive, Event, Frames, Segment, Step
from ._ticket import ticket

if TYPE_CHECKING:
    from ._env import Env as Env

__all__ = [
    "DEFAULT_KEYS",
    "Audio",
    "Camera",
    "ChoiceInput",
    "Client",
    "ClientError",
    "Drive",
    "Event",
    "FileInput",
    "Frames",
    "Info",
    "IntegerInput",
    "Launched",
    "Model",
    "NumberInput",
    "Request",
    "Response",
    "Retryable",
    "Rollout",
    "Segment",
    "Start",
    "Step",
    "SwitchInput",
    "Tailoring",
    "TextEvent",
    "TextInput",
    "Upload",
    "launch",
    "serve",
    "testing",
    "ticket",
]


def _on_first_use(name: str) -> object:
    """Import `Env` late, since it needs gymnasium."""
    if name != "Env":
        raise AttributeError(f"module 'worldtick' has no attribute {name!r}")
    from ._env import Env  # noqa: PLC0415

    return Env


if not TYPE_CHECKING:  # A checker would otherwise take any misspelt name for an attribute.
    __getattr__ = _on_first_use
