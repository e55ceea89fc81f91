"""Plays a five-second clip for a prompt, then waits for the next prompt. It needs numpy alone.

worldtick serve -- python text_to_video.py

The prompt and the seed only pick the clouds. What matters is the shape: no keys, a start without
input, a short first chunk, a decoder that lags behind, and a route of its own.
"""

import zlib

import numpy as np
from numpy.typing import NDArray

import worldtick

WIDTH, HEIGHT = 512, 288
DECODER_LAG = 2  # frames


class TextToVideo(worldtick.Model):
    info = worldtick.Info(
        name="text-to-video",
        description="Write a prompt and watch its clouds.",
        width=WIDTH,
        height=HEIGHT,
        fps=16,
        frames=12,
        first_frames=9,
        steps=7,
        layout="tchw",
        keys={},
        start_inputs=[worldtick.TextInput("prompt", "Prompt", default="clouds over the sea")],
        auto_start=True,
        stay_open=True,
    )
    prompt = ""

    def reset(self, start: worldtick.Start) -> None:
        self.prompt = start.text("prompt")
        chance = np.random.default_rng([start.seed, zlib.crc32(self.prompt.encode())])
        self.waves = chance.uniform(-1, 1, (4, 3, 1, 1)).astype(np.float32)
        self.made = self.decoded = 0

    def step(self, step: worldtick.Step) -> worldtick.Frames:
        self.made += step.frames
        with step.stage("decode"):
            return self.decode(self.made - DECODER_LAG)

    def flush(self) -> worldtick.Frames:
        return self.decode(self.made)

    def decode(self, end: int) -> NDArray[np.float32]:
        time = np.arange(self.decoded, end, dtype=np.float32)[:, None, None, None] / 8
        self.decoded = end
        y, x = np.indices((HEIGHT, WIDTH), np.float32, sparse=True)
        across, down, drift, phase = self.waves
        clouds = np.sin(across * x / 30 + drift * time) * np.cos(down * y / 30 + phase * 3 + time)
        return np.asarray(clouds, np.float32)

    def route(self, request: worldtick.Request) -> worldtick.Response | None:
        if request.path == "/api/session/prompt":
            return worldtick.Response.json({"prompt": self.prompt})
        return None


if __name__ == "__main__":
    worldtick.serve(TextToVideo())
