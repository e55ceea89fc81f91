"""The model that every runtime serves: a scrolling texture under a band, red while w is held."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

RED, BLUE = (255, 0, 0), (0, 0, 255)
SCROLL = 4  # pixels a frame


@dataclass(frozen=True)
class Workload:
    """A model's shape and speed."""

    width: int
    height: int
    fps: int
    frames: int
    step_seconds: float

    def __str__(self) -> str:
        """Describe it for a table's heading."""
        return (
            f"{self.width}x{self.height} at {self.fps} fps, "
            f"{self.frames} frame{'s' * (self.frames > 1)} in {self.step_seconds * 1e3:g} ms"
        )


WORKLOADS = {
    "chunks": Workload(832, 480, 16, 12, 0.3),
    "one-frame": Workload(640, 360, 30, 1, 0.015),
}


class StandIn:
    """Sleeps as a model waits for its GPU. BENCH_WORKLOAD names its workload."""

    def __init__(self, bgr: bool = False) -> None:
        self.workload = workload = WORKLOADS[os.environ["BENCH_WORKLOAD"]]
        y, x, channel = np.ogrid[: workload.height, : workload.width, :3]
        wheel = 128 + 90 * np.sin(2 * np.pi * (x / workload.width + channel / 3))
        self.scenery = np.tile((wheel + 30 * ((x // 16 + y // 16) % 2)).astype(np.uint8), (1, 2, 1))
        colours = [[RED], [BLUE]] if bgr else [[BLUE], [RED]]
        self.bands = np.full((2, workload.width, 3), colours, np.uint8)
        self.drawn = 0

    def step(self, held: Sequence[bool]) -> np.ndarray:
        """Return uint8 frames [T, H, W, 3], one for each state of the key."""
        due = time.monotonic() + self.workload.step_seconds
        width, height = self.workload.width, self.workload.height
        video = np.empty((len(held), height, width, 3), np.uint8)
        for frame, down in zip(video, held, strict=True):
            offset = self.drawn * SCROLL % width
            frame[: height // 5] = self.bands[int(down)]
            frame[height // 5 :] = self.scenery[height // 5 :, offset : offset + width]
            self.drawn += 1
        time.sleep(max(due - time.monotonic(), 0))
        return video

    def step_holding(self, held: bool) -> np.ndarray:
        """Show the key's newest state on the whole chunk, which is the soonest that it can show."""
        return self.step([held] * self.workload.frames)
