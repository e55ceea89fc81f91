"""What a model declares."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from fractions import Fraction
from types import MappingProxyType
from typing import Literal

from numpy.typing import ArrayLike

Layout = Literal["auto", "hwc", "chw", "thwc", "tchw", "btchw", "bcthw", "bvtchw"]
Range = Literal["auto", "minus_one_one", "zero_one", "uint8"]
Rate = float | Fraction | str

DEFAULT_KEYS: Mapping[str, str] = MappingProxyType(
    {
        "w": "Forward",
        "s": "Back",
        "a": "Turn left",
        "d": "Turn right",
        "q": "Slide left",
        "e": "Slide right",
        "i": "Look up",
        "k": "Look down",
        "j": "Turn left",
        "l": "Turn right",
    }
)


@dataclass(frozen=True)
class TextEvent:
    """A prompt that the player can switch on, shown as a button."""

    id: str
    label: str
    prompt: str


@dataclass(frozen=True, kw_only=True)
class Camera:
    """How keys, mouse and gamepad become `Step.poses` and `Step.intrinsics`."""

    move_speed: float = 0.8
    """Units a second."""
    turn_speed: float = 32.0
    """Degrees a second."""
    look_speed: float = 0.1
    """Degrees for each pixel of mouse movement."""
    axes: Literal["RDF", "FLU"] = "RDF"
    """Right-down-forward, or forward-left-up."""
    start: ArrayLike | None = None
    """The first camera-to-world pose, 4x4. The default is the identity."""
    intrinsics: ArrayLike | None = None
    """fx, fy, cx, cy in pixels. The default is scaled to the model's size."""
    world_scale: float = 1.0
    """Divides the translation of each pose."""
    trace: ArrayLike | None = None
    """Fixed poses, Nx4x4, one for each input frame, in place of live input."""
    trace_intrinsics: ArrayLike | None = None
    """Nx4, to go with `trace`."""


@dataclass(frozen=True)
class StartInput:
    """A field of the form that a player fills in before a rollout."""

    name: str
    label: str = ""
    _: KW_ONLY
    required: bool = False
    """Refuse a start without it. Warm-up makes one up, unless it is a file other than an image."""


@dataclass(frozen=True, kw_only=True)
class TextInput(StartInput):
    """Free text, such as a prompt. Read it with `Start.text`."""

    default: str = ""


@dataclass(frozen=True, kw_only=True)
class NumberInput(StartInput):
    """A number, such as a seed. Read it with `Start.number`."""

    default: float = 0
    between: tuple[float, float] | None = None


@dataclass(frozen=True, kw_only=True)
class ChoiceInput(StartInput):
    """One of a few texts, by default the first. Read it with `Start.text`."""

    choices: Sequence[str]
    default: str = ""


@dataclass(frozen=True, kw_only=True)
class FileInput(StartInput):
    """An upload, such as a first image. Read it with `Start.file`."""

    accept: str = ""
    """Media types as HTML writes them, such as "image/*"."""
    default: str | os.PathLike[str] | None = None
    """A file that stands in when the player gives none, and in warm-up."""


@dataclass(frozen=True, kw_only=True)
class Info:
    """What a model declares. It is read before `Model.load`."""

    name: str
    width: int
    height: int
    fps: Rate
    """Such as 16, 7.5, 29.97 or "30000/1001"."""
    frames: int
    """The length of a steady chunk."""
    first_frames: int | None = None
    """The length of a rollout's first chunk, if it differs."""
    steps: int | None = None
    """How many successful steps complete a rollout. The default is endless."""
    layout: Layout = "auto"
    """The axes of what `step` returns. "auto" tells TCHW, THWC and BVTCHW apart."""
    range: Range = "auto"
    """Which values are black and white. "auto" is -1..1 for floats and 0..255 for bytes."""
    description: str = ""
    keys: Mapping[str, str] = field(default_factory=lambda: DEFAULT_KEYS)
    """The keys that the model takes, each with its label."""
    camera: Camera | None = None
    """Set it to receive poses and intrinsics."""
    driving: bool = False
    """Set it to receive `Step.drive`."""
    prompt: str = ""
    """The prompt while no text event is active."""
    events: Sequence[TextEvent] = ()
    start_inputs: Sequence[StartInput] = ()
    max_rollouts: int = 1
    """Above 1, `Model.reset` must return a new `Rollout` each time."""
    warmup_chunks: int = 1
    """Chunks to make before the first player is admitted."""
    auto_start: bool = False
    """Start generating without waiting for input."""
    stay_open: bool = False
    """Keep the connection after a rollout is complete, for the next prompt."""
    assets: str | os.PathLike[str] | None = None
    """A folder to serve under /model-static/."""


@dataclass(frozen=True, kw_only=True)
class Tailoring:
    """A rollout's answer to its start inputs. None keeps what `Info` declares."""

    prompt: str | None = None
    events: Sequence[TextEvent] | None = None
    camera: Camera | None = None
