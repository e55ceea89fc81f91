"""What a Python server does for the same work, on one thread. Prints milliseconds as JSON."""

import json
import statistics
import sys
import time
from collections.abc import Callable

import av
import numpy as np
import torch
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray


def median_ms(work: Callable[[int], object], slots: int, turns: int) -> float:
    """Time work on each slot in rotation, after one turn that warms it up."""
    times = []
    for call in range(slots * (turns + 1)):
        began = time.perf_counter()
        work(call % slots)
        times.append(time.perf_counter() - began)
    return statistics.median(times[slots:]) * 1000


def torch_rgb(frame: torch.Tensor) -> NDArray[np.uint8]:
    """Scale a CHW frame in -1..1 to packed bytes, in place where that is possible."""
    scaled = frame.to(torch.float32, copy=True).add_(1).mul_(127.5).clamp_(0, 255)
    return scaled.to(torch.uint8).permute(1, 2, 0).contiguous().numpy()


def numpy_rgb(frame: NDArray[np.float32]) -> NDArray[np.uint8]:
    """Do the same as torch_rgb."""
    scaled = frame + 1
    scaled *= 127.5
    return np.stack(list(scaled.clip(0, 255, out=scaled).astype(np.uint8)), axis=-1)


def convert(frames: int, height: int, width: int) -> dict[str, float]:
    """Time a frame from a TCHW tensor to I420. A frame at a time stays in the cache."""
    swscale = VideoReformatter()

    def to_i420(rgb: NDArray[np.uint8]) -> av.VideoFrame:
        return swscale.reformat(av.VideoFrame.from_numpy_buffer(rgb, "rgb24"), format="yuv420p")

    floats = torch.rand(frames, 3, height, width) * 2 - 1
    halves, array = floats.bfloat16(), floats.numpy()
    works: dict[str, Callable[[int], object]] = {
        "PyTorch float32": lambda i: to_i420(torch_rgb(floats[i])),
        "PyTorch bfloat16": lambda i: to_i420(torch_rgb(halves[i])),
        "numpy float32": lambda i: to_i420(numpy_rgb(array[i])),
    }
    return {name: median_ms(work, frames, turns=15) for name, work in works.items()}


def cache(slots: int, *chunk_shape: int) -> dict[str, float]:
    """Time one copy of a chunk's keys and values into rotating slots."""
    chunk = torch.ones(2, *chunk_shape, dtype=torch.bfloat16)
    ring = torch.zeros(slots, *chunk.shape, dtype=torch.bfloat16)
    return {"PyTorch": median_ms(lambda i: ring[i].copy_(chunk), slots, turns=20)}


if __name__ == "__main__":
    torch.set_num_threads(1)
    jobs: dict[str, Callable[..., dict[str, float]]] = {"convert": convert, "cache": cache}
    print(json.dumps(jobs[sys.argv[1]](*map(int, sys.argv[2:]))))
