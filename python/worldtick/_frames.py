"""Puts a step's output in the protocol's form. Frames are copied once, in their memory's order."""

import math
import mmap
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import _torch
from ._info import Audio
from ._wire import Body

Lease = Callable[[int], tuple[int, mmap.mmap]]
"""Takes a size in bytes, and returns a buffer's number and its memory."""

DTYPES = ("uint8", "float16", "bfloat16", "float32")


def write_frames(frames: Any, lease: Lease) -> Body | None:
    """Copy frames into a leased buffer and describe them. Return None if there are none."""
    if frames is None:
        return None
    if not hasattr(frames, "shape"):
        raise TypeError(
            f"frames must be a numpy array, a torch tensor or None, not a {type(frames).__name__}; "
            "stack them into one, or hand each over with step.emit"
        )
    if math.prod(frames.shape) == 0:
        return None
    if _torch.is_tensor(frames):
        return _write_tensor(sys.modules["torch"], frames.detach(), lease)
    # CuPy refuses an implicit copy to the host.
    return _write_array(frames.get() if hasattr(frames, "get") else np.asarray(frames), lease)


def audio_bytes(samples: Any, declared: Audio | None) -> bytes:
    """Return a step's sound as interleaved little-endian float32."""
    if samples is None:
        return b""
    if declared is None:
        raise TypeError("step.audio needs audio=worldtick.Audio(...) in the model's Info")
    if _torch.is_tensor(samples):
        samples = samples.detach().cpu()
        samples = samples.float() if samples.is_floating_point() else samples
    array = np.asarray(samples)
    if array.size == 0:
        return b""
    if array.dtype == np.int16:
        array = array / 32768
    if array.dtype.kind != "f":
        raise TypeError(f"step.audio has dtype {array.dtype}; give floats in -1..1, or int16")
    if (array[:, None] if array.ndim == 1 else array).shape[1:] != (declared.channels,):
        raise ValueError(
            f"step.audio has shape {list(array.shape)}; give [samples, {declared.channels}]"
        )
    return array.astype("<f4", copy=False).tobytes()


def _write_array(array: Any, lease: Lease) -> Body:
    name = _dtype(array.dtype.name)
    dtype = array.dtype if name == "bfloat16" else np.dtype(name)
    order = _memory_order(array.shape, array.strides)
    source = array.transpose(order)
    buffer, memory = lease(array.size * dtype.itemsize)
    np.copyto(np.frombuffer(memory, dtype, array.size).reshape(source.shape), source)
    return _description(buffer, name, array.shape, order)


def _write_tensor(torch: Any, tensor: Any, lease: Lease) -> Body:
    name = _dtype(str(tensor.dtype).removeprefix("torch."))
    dtype = getattr(torch, name)
    order = _memory_order(tensor.shape, tensor.stride())
    source = tensor.permute(order)
    buffer, memory = lease(tensor.numel() * dtype.itemsize)
    if source.is_cpu and source.is_contiguous() and source.dtype == dtype:
        # torch would wake every core for this, and wait for those that the encoder holds.
        data = source.view(-1).view(torch.uint8).numpy()
        np.copyto(np.frombuffer(memory, np.uint8, data.size), data)
    else:
        torch.frombuffer(memory, dtype=dtype, count=tensor.numel()).view(source.shape).copy_(source)
    return _description(buffer, name, tensor.shape, order)


def _dtype(name: str) -> str:
    if name == "float64":
        return "float32"
    if name not in DTYPES:
        raise TypeError(f"frames have dtype {name}; convert them to one of {', '.join(DTYPES)}")
    return name


def _memory_order(shape: Sequence[int], strides: Sequence[int]) -> list[int]:
    """Return the axes from slowest to fastest, so that a permuted view is not transposed."""
    axes = list(range(len(shape)))
    if any(stride == 0 and size > 1 for size, stride in zip(shape, strides, strict=True)):
        return axes
    return sorted(axes, key=lambda axis: -abs(strides[axis]))


def _description(buffer: int, dtype: str, shape: Sequence[int], order: list[int]) -> Body:
    strides, stride = [0] * len(shape), 1
    for axis in reversed(order):
        strides[axis] = stride
        stride *= shape[axis]
    return {"buffer": buffer, "dtype": dtype, "shape": list(shape), "strides": strides}
