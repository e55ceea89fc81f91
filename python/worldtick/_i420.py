"""Converts frames to I420 on their own device, so that an eighth of the bytes cross the bus.

The arithmetic is that of the Go package core/media. It is imported only for a torch tensor.
"""

import mmap
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from ._info import Info

SCALINGS = {"minus_one_one": (1, 127.5), "zero_one": (0, 255), "uint8": (0, 1)}
FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
WITH_STREAMS = ("cuda", "xpu", "cpu")


def as_tchw(tensor: torch.Tensor, info: Info) -> torch.Tensor | None:
    """Return a view of the frames, or None if they break the declaration. The server says how."""
    layout: str = info.layout
    if layout == "auto":
        layout = "bvtchw" if tensor.ndim == 6 else "tchw" if tensor.shape[1:2] == (3,) else "thwc"
    holds_bytes = tensor.dtype == torch.uint8 and info.range in ("auto", "uint8")
    if len(layout) != tensor.ndim or not (holds_bytes or tensor.dtype in FLOATS):
        return None
    for letter in "tvb":
        if letter not in layout:
            tensor, layout = tensor[None], letter + layout
    video = tensor.permute([layout.index(letter) for letter in "bvtchw"])
    if (*video.shape[:2], *video.shape[3:]) != (1, 1, 3, info.height, info.width):
        return None
    return video[0, 0] if video.numel() else None


def to_i420(video: torch.Tensor, value_range: str) -> torch.Tensor:
    """Return every frame's Y, U and V planes, then a byte that is 1 if a sample is not finite."""
    not_finite = torch.zeros(1, dtype=torch.uint8, device=video.device)
    if video.is_floating_point():
        offset, scale = SCALINGS["minus_one_one" if value_range == "auto" else value_range]
        not_finite += ~video.isfinite().all()
        video = (video.float() + offset).mul_(scale).nan_to_num_(0).clamp_(0, 255)
    rgb = video.to(torch.int32)
    if rgb.shape[2] % 2:
        rgb = torch.cat([rgb, rgb[:, :, -1:]], dim=2)
    if rgb.shape[3] % 2:
        rgb = torch.cat([rgb, rgb[..., -1:]], dim=3)
    r, g, b = rgb.unbind(1)
    y = (66 * r + 129 * g + 25 * b + 0x1080) >> 8
    rows = rgb[:, :, ::2] + rgb[:, :, 1::2]
    r, g, b = ((rows[..., ::2] + rows[..., 1::2] + 2) >> 2).unbind(1)
    u = (112 * b - 74 * g - 38 * r + 0x8080) >> 8
    v = (112 * r - 94 * g - 18 * b + 0x8080) >> 8
    planes = torch.cat([plane.to(torch.uint8).flatten(1) for plane in (y, u, v)], dim=1)
    return torch.cat([planes.flatten(), not_finite])


class Readback:
    """Brings tensors to the host on a stream of its own, while the model's stream goes on."""

    def __init__(self) -> None:
        self._streams: dict[torch.device, Any] = {}

    def begin(self, source: torch.Tensor) -> Callable[[mmap.mmap], None]:
        """Wait until a tensor is computed, and return a function that finishes its copy.

        The wait keeps the step's time and its faults with the step. Any thread may finish.
        """
        device = source.device
        if device.type not in WITH_STREAMS:
            host = source.cpu()
            return lambda memory: _copy(host, memory)
        backend = getattr(torch, device.type)
        if device not in self._streams:
            self._streams[device] = backend.Stream(device)
        stream, computed, copied = self._streams[device], backend.Event(), backend.Event()
        # torch keeps freed pinned blocks, so only the first chunks pay for pinning.
        host = torch.empty_like(source, device="cpu", pin_memory=device.type != "cpu")
        computed.record(backend.current_stream(device))
        computed.wait(stream)
        with backend.stream(stream):
            host.copy_(source, non_blocking=True)
        copied.record(stream)
        computed.synchronize()

        # The default argument holds the source, or the next step could take its memory.
        def finish(memory: mmap.mmap, source: torch.Tensor = source) -> None:
            copied.synchronize()
            _copy(host, memory)

        return finish


def _copy(host: torch.Tensor, memory: mmap.mmap) -> None:
    np.copyto(np.frombuffer(memory, np.uint8, host.numel()), host.numpy())
