"""Starts from an uploaded picture, which you then fly over. It needs numpy and Pillow.

worldtick serve -- python image_to_video.py

A real model would encode the picture in `reset` and condition on `step.poses`.
"""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

import worldtick

WIDTH, HEIGHT = 640, 360
FORMATS = {f"image/{name.lower()}": name for name in ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF")}
TINTS = {"at dusk": (1.0, 0.7, 0.5), "at night": (0.3, 0.4, 0.7)}


def read_picture(data: bytes) -> Image.Image:
    """Return an upload as upright 8-bit RGB on white. Of an animation it takes the first frame."""
    try:
        picture = ImageOps.exif_transpose(Image.open(io.BytesIO(data), "r", [*FORMATS.values()]))
    except OSError as error:
        raise ValueError(f"the first image must be one of {', '.join(FORMATS.values())}") from error
    if picture.mode.startswith("I"):  # Pillow would clip 16-bit grey to white, not scale it.
        picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    white = Image.new("RGBA", picture.size, "white")
    return Image.alpha_composite(white, picture.convert("RGBA")).convert("RGB")


class Flight(worldtick.Rollout):
    """One player's picture."""

    def __init__(self, picture: Image.Image, prompt: str, speed: float) -> None:
        self.pixels = self.tinted = np.asarray(picture)
        self.prompt, self.speed = prompt, speed
        self.set_prompt(prompt)

    def tailor(self) -> worldtick.Tailoring:
        return worldtick.Tailoring(
            prompt=self.prompt,
            events=[
                worldtick.TextEvent("dusk", "Dusk", f"{self.prompt} at dusk"),
                worldtick.TextEvent("night", "Night", f"{self.prompt} at night"),
            ],
            camera=worldtick.Camera(move_speed=self.speed),
        )

    def set_prompt(self, prompt: str) -> None:
        tint = next((tint for words, tint in TINTS.items() if prompt.endswith(words)), 1)
        self.tinted = (self.pixels * np.asarray(tint, np.float32)).astype(np.uint8)

    def step(self, step: worldtick.Step) -> worldtick.Frames:
        step.fields["prompt"] = step.prompt
        return np.stack([self.view(pose) for pose in step.poses])

    def rewind(self) -> None:
        """Undo nothing: a frame depends only on its pose and prompt."""

    def view(self, pose: NDArray[np.float32]) -> NDArray[np.uint8]:
        """Zoom as the camera moves forward, and pan as it turns or slides."""
        right, _, forward = pose[:3, 3]
        zoom = 2 ** np.clip(forward, -3, 5)
        yaw, pitch = np.arctan2(pose[0, 2], pose[2, 2]), np.arcsin(pose[1, 2])
        columns = (np.arange(WIDTH) - WIDTH / 2) / zoom + WIDTH * (0.5 + right / 4 + yaw / np.pi)
        rows = (np.arange(HEIGHT) - HEIGHT / 2) / zoom + HEIGHT * (0.5 + pitch)
        strip = self.tinted.take(rows.astype(int), axis=0, mode="wrap")
        return np.asarray(strip.take(columns.astype(int), axis=1, mode="wrap"))


class ImageToVideo(worldtick.Model):
    info = worldtick.Info(
        name="image-to-video",
        description="Upload a picture and fly over it.",
        width=WIDTH,
        height=HEIGHT,
        fps=16,
        frames=4,
        layout="thwc",
        camera=worldtick.Camera(),
        start_inputs=[
            worldtick.FileInput("image", "First image", accept=",".join(FORMATS), required=True),
            worldtick.TextInput("prompt", "Prompt", default="a landscape"),
            worldtick.NumberInput("speed", "Speed", default=0.8, between=(0.1, 5)),
        ],
        max_rollouts=4,
    )

    def reset(self, start: worldtick.Start) -> Flight:
        upload = start.file("image")
        assert upload, "a required input is always there"
        picture = ImageOps.fit(read_picture(upload.data), (WIDTH, HEIGHT))
        return Flight(picture, start.text("prompt")[:9000], start.number("speed"))


if __name__ == "__main__":
    worldtick.serve(ImageToVideo())
