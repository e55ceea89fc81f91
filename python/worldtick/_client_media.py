"""Decodes the frames and sound of the WebSocket transport."""

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._extras import needs_extra

# BT.601 limited range: the weight of Y, and those of U and V in red, green and blue.
_LUMA = np.float32(255 / 219)
_CHROMA = np.array([[0, -0.344136, 1.772], [1.402, -0.714136, 0]], np.float32) * (255 / 224)


@dataclass(frozen=True)
class Picture:
    """A frame as I420 planes, half the size of its RGB, which is made only if it is read."""

    planes: NDArray[np.uint8]
    width: int
    height: int

    def to_rgb(self) -> NDArray[np.uint8]:
        pixels, rows, columns = self.width * self.height, self.height // 2, self.width // 2
        luma = (self.planes[:pixels].astype(np.float32) - 16) * _LUMA + 0.5
        colour = (self.planes[pixels:].reshape(2, -1).T.astype(np.float32) - 128) @ _CHROMA
        colour = colour.reshape(rows, 1, columns, 3).repeat(2, axis=2)
        rgb = luma.reshape(rows, 2, self.width, 1) + colour
        frame: NDArray[np.uint8] = rgb.clip(0, 255, out=rgb).astype(np.uint8)
        return frame.reshape(self.height, self.width, 3)


class Decoder:
    """Takes a connection's payloads in order, after its `format` message."""

    def __init__(self, lossless: bool) -> None:
        self.fps, self.channels = 1.0, 1
        self.audio_rate: int | None = None
        self._size = (0, 0)
        self._av: Any = None
        if not lossless:
            with needs_extra("client", "worldtick.Client without lossless=True"):
                import av  # noqa: PLC0415
            self._av = av
            self._video: Any = av.CodecContext.create("h264", "r")
            self._video.thread_count = 1  # More would hold frames back.
            self._opus: Any = av.CodecContext.create("opus", "r")

    def begin(self, message: dict[str, Any]) -> None:
        video, audio = message["video"], message["audio"]
        self._size, self.fps = (video["width"], video["height"]), video["fps"]
        if audio:
            self.audio_rate, self.channels = audio["rate"], audio["channels"]
            if self._av:
                self._opus.layout = ("mono", "stereo")[self.channels - 1]

    def picture(self, payload: bytes) -> Picture:
        if not self._av:
            return Picture(np.frombuffer(zlib.decompress(payload), np.uint8), *self._size)
        (frame,) = self._video.decode(self._av.Packet(payload))
        return Picture(frame.to_ndarray().reshape(-1), frame.width, frame.height)

    def sound(self, payload: bytes) -> NDArray[np.float32]:
        if not self._av:
            return np.frombuffer(payload, "<f4").reshape(-1, self.channels)
        (frame,) = self._opus.decode(self._av.Packet(payload))
        samples: NDArray[np.float32] = frame.to_ndarray().T
        return samples
