"""A test picture, with numpy alone. The top fifth is red while w is held, and blue otherwise.

worldtick serve -- python pattern.py
"""

import argparse
import time
from fractions import Fraction

import numpy as np

import worldtick

RED, BLUE = (255, 0, 0), (0, 0, 255)
SCROLL = 4  # pixels a frame
RATE = 48000  # samples a second


class Pattern(worldtick.Model):
    """Scrolls a textured colour wheel under the band."""

    def __init__(
        self, width: int, height: int, fps: str, frames: int, step_time: float, sound: bool = False
    ) -> None:
        self.info = worldtick.Info(
            name="pattern.py",
            width=width,
            height=height,
            fps=fps,
            frames=frames,
            layout="thwc",
            keys={"w": "Red"},
            audio=worldtick.Audio(rate=RATE) if sound else None,
        )
        self.step_time = step_time

    def load(self) -> None:
        """Draw the scenery twice over, so that any stretch of it is a slice."""
        width, height = self.info.width, self.info.height
        y, x, channel = np.ogrid[:height, :width, :3]
        wheel = 128 + 90 * np.sin(2 * np.pi * (x / width + channel / 3))
        scenery = (wheel + 30 * ((x // 16 + y // 16) % 2)).astype(np.uint8)
        self.scenery = np.tile(scenery, (1, 2, 1))
        self.bands = np.full((2, width, 3), [[BLUE], [RED]], np.uint8)
        self.video = np.empty((self.info.frames, height, width, 3), np.uint8)

    def reset(self, start: worldtick.Start) -> None:
        """Go back to the first frame."""
        self.made = self.made_before = 0

    def step(self, step: worldtick.Step) -> worldtick.Frames:
        """Draw one chunk, and take at least --step-time over it."""
        due = time.monotonic() + self.step_time
        width, band = self.info.width, max(self.info.height // 5, 1)
        self.made_before = self.made
        for frame, held in zip(self.video, step.held("w"), strict=True):
            self.made += 1
            offset = self.made * SCROLL % width
            frame[:band] = self.bands[int(held)]
            frame[band:] = self.scenery[band:, offset : offset + width]
        if self.info.audio:
            each = RATE / Fraction(self.info.fps)
            seconds = np.arange(int(self.made_before * each), int(self.made * each)) / RATE
            pitch = np.where(step.held("w", len(seconds)), 440, 220)
            step.audio = 0.2 * np.sin(2 * np.pi * pitch * seconds)
        time.sleep(max(due - time.monotonic(), 0))
        return self.video

    def rewind(self) -> None:
        """Undo the latest step, for --input-policy rewind."""
        self.made = self.made_before


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--width", type=int, default=832)
    parser.add_argument("--height", type=int, default=480)
    parser.add_argument("--fps", default="16")
    parser.add_argument("--frames", type=int, default=12, help="in each chunk")
    parser.add_argument("--step-time", type=float, default=0, help="in seconds")
    parser.add_argument("--sound", action="store_true", help="a tone, higher while w is held")
    worldtick.serve(Pattern(**vars(parser.parse_args())))
