"""Times PyTorch on the work of the Go benchmarks, and prints both side by side.

Usage: pytorch.py OUTPUT_OF_THE_GO_BENCHMARKS
"""

import os
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch

# With the stand-in driver this only shows that the script runs.
ON_GPU = not os.environ.get("CUDA_STANDIN")
DEVICE = "cuda" if ON_GPU else "cpu"
CACHE_STEP_TARGET = 5


def microseconds(work: Callable[[], object]) -> float:
    repeats, took = 50, 0.0
    for _ in ("warm-up", "measured"):
        start = time.perf_counter()
        for _ in range(repeats):
            work()
        if ON_GPU:
            torch.cuda.synchronize()
        took = time.perf_counter() - start
    return took / repeats * 1e6


def roll_by_copy() -> float:
    chunk = 4680 if ON_GPU else 2
    caches = torch.zeros(2, 7 * chunk, 12, 128, dtype=torch.bfloat16, device=DEVICE)
    chunks = torch.zeros(2, chunk, 12, 128, dtype=torch.bfloat16, device=DEVICE)

    def step() -> None:
        for cache, fresh in zip(caches, chunks, strict=True):
            cache[:-chunk] = cache[chunk:].clone()
            cache[-chunk:] = fresh

    return microseconds(step)


def to_i420(video: torch.Tensor) -> list[torch.Tensor]:
    if video.is_floating_point():
        video = ((video.float() + 1) * 127.5).clamp(0, 255)
    rgb = video.to(torch.int32)
    r, g, b = rgb.unbind(1)
    y = (66 * r + 129 * g + 25 * b + 0x1080) >> 8
    r, g, b = ((rgb[..., ::2, ::2] + rgb[..., ::2, 1::2] + rgb[..., 1::2, ::2] + rgb[..., 1::2, 1::2] + 2) >> 2).unbind(1)
    u = (112 * b - 74 * g - 38 * r + 0x8080) >> 8
    v = (112 * r - 94 * g - 18 * b + 0x8080) >> 8
    return [plane.to(torch.uint8) for plane in (y, u, v)]


def convert(dtype: torch.dtype) -> float:
    shape = (48, 3, 720, 1280) if ON_GPU else (1, 3, 4, 16)
    video = torch.zeros(shape, dtype=dtype, device=DEVICE)
    if dtype == torch.uint8:
        video = video.contiguous(memory_format=torch.channels_last)
    return microseconds(lambda: to_i420(video))


def main() -> int:
    lines = re.findall(r"^Benchmark([\w/]+).*\s([\d.]+) us\b", Path(sys.argv[1]).read_text(), re.MULTILINE)
    ours = {name: float(took) for name, took in lines}
    theirs = {"CacheStep": roll_by_copy()}
    for name in ("float32", "bfloat16", "uint8"):
        theirs[f"Convert/{name}"] = convert(getattr(torch, name))

    print(f"PyTorch {torch.__version__}, eager, on {torch.cuda.get_device_name() if ON_GPU else 'the CPU'}")
    print(f"{'work':<18}{'worldtick us':>14}{'PyTorch us':>14}{'times faster':>14}")
    for name, took in theirs.items():
        mine = ours.get(name, float("nan"))
        print(f"{name:<18}{mine:>14.1f}{took:>14.1f}{took / mine:>14.1f}")
    if ours.keys() != theirs.keys():
        print("Some Go benchmarks gave no result; see their output above.")
        return 1
    if ON_GPU and theirs["CacheStep"] < CACHE_STEP_TARGET * ours["CacheStep"]:
        print(f"The cache step misses the target of {CACHE_STEP_TARGET} times faster.")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
