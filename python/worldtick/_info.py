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
InputPolicy = Literal["aligned", "eager", "rewind"]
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
    """Names it in scripts and in `Step.event`: letters, digits and `_.:-`."""
    label: str
    """The button's text."""
    prompt: str
    """Replaces the base prompt while the event is active."""


@dataclass(frozen=True)
class Audio:
    """The sound that a model makes. The server resamples it for the player."""

    rate: int = 48000
    """Samples a second, for each channel."""
    channels: int = 1
    """1 or 2."""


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
    trace: ArrayLike | os.PathLike[str] | None = None
    """Fixed poses, one for each input frame, in place of live input.

    Give Nx4x4, Nx3x4, Nx16 or Nx12 numbers, or the path of a .npy, text or RealEstate10K file.
    """
    trace_intrinsics: ArrayLike | None = None
    """fx, fy, cx, cy or a 3x3 matrix: one for each pose of `trace`, or one for all."""


@dataclass(frozen=True)
class StartInput:
    """A value that the player sets. List it in `Info.start_inputs` or in `Info.controls`."""

    name: str
    """The key in `Start.inputs` or `Step.controls`."""
    label: str = ""
    """What the page shows. The default is the name."""
    _: KW_ONLY
    required: bool = False
    """Refuse a start without it. Warm-up makes one up, unless it is a file other than an image."""


@dataclass(frozen=True, kw_only=True)
class TextInput(StartInput):
    """Free text, such as a prompt. Its value is a `str`."""

    default: str = ""


@dataclass(frozen=True, kw_only=True)
class NumberInput(StartInput):
    """A number, such as a guidance scale. Its value is a `float`."""

    default: float = 0
    between: tuple[float, float] | None = None
    """The least and the greatest value. A control that has them is a slider."""
    step: float | None = None
    """The slider's increment."""


@dataclass(frozen=True, kw_only=True)
class IntegerInput(StartInput):
    """A whole number, such as a count of denoising passes. Its value is an `int`."""

    default: int = 0
    between: tuple[int, int] | None = None
    """The least and the greatest value. A control that has them is a slider."""


@dataclass(frozen=True, kw_only=True)
class SwitchInput(StartInput):
    """On or off. Its value is a `bool`."""

    default: bool = False


@dataclass(frozen=True, kw_only=True)
class ChoiceInput(StartInput):
    """One of a few texts, by default the first. Its value is a `str`."""

    choices: Sequence[str]
    default: str = ""


@dataclass(frozen=True, kw_only=True)
class FileInput(StartInput):
    """An upload, such as a first image. Read it with `Start.file`. It cannot be a control."""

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
    """A sentence or two for the player."""
    keys: Mapping[str, str] = field(default_factory=lambda: DEFAULT_KEYS)
    """The keys that the model takes, each with its label.

    Name a key by its place on a US keyboard, in lower case: "w", "1", "space", "shift",
    "control", "arrowleft". Buttons are keys too: "mouse_left", "mouse_right", "mouse_middle",
    and a gamepad's "pad_a", "pad_lb", "pad_up" and so on.
    """
    opposed: Sequence[Sequence[str]] | None = None
    """Groups of keys of which only the latest pressed counts, in place of the default groups."""
    mouse: bool = False
    """Set it to receive `Step.mouse` and `Step.wheel`. The page then captures the pointer."""
    pointer: bool = False
    """Set it to receive `Step.pointer`, the pointer's place on the picture."""
    gamepad: bool = False
    """Set it to receive `Step.axes`."""
    controls: Sequence[StartInput] = ()
    """Sliders, switches, choices and texts that the player changes live. See `Step.controls`."""
    camera: Camera | None = None
    """Set it to receive poses and intrinsics."""
    driving: bool = False
    """Set it to receive `Step.drive`."""
    prompt: str = ""
    """The prompt while no text event is active."""
    live_prompt: bool = False
    """Give the player a box in which to change the prompt during play."""
    events: Sequence[TextEvent] = ()
    """Prompts that the player switches on with a button."""
    start_inputs: Sequence[StartInput] = ()
    """A form that the player fills in before a rollout."""
    audio: Audio | None = None
    """Set it to make sound, through `Step.audio`."""
    input_policy: InputPolicy | None = None
    """The policy to use unless the server is told another."""
    rewinds: bool | None = None
    """Whether rollouts have `Rollout.rewind`. By default it is read from their class."""
    max_rollouts: int = 1
    """Above 1, `Model.reset` must return a new `Rollout` each time."""
    max_batch: int | None = None
    """The most rollouts in one `Model.step_batch`. The default is all that are due."""
    warmup_chunks: int | None = None
    """Chunks to make before the first player comes. The default is until step times settle."""
    auto_start: bool = False
    """Start generating without waiting for input."""
    stay_open: bool = False
    """Keep the connection after a rollout is complete, for the next prompt."""
    assets: str | os.PathLike[str] | None = None
    """A folder to serve under /model-static/."""
    unchecked: Mapping[str, str] = field(default_factory=dict)
    """The harness's checks that do not apply to this model, each with the reason."""


@dataclass(frozen=True, kw_only=True)
class Tailoring:
    """A rollout's answer to its start inputs. None keeps what `Info` declares."""

    prompt: str | None = None
    events: Sequence[TextEvent] | None = None
    camera: Camera | None = None
