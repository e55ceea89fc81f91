"""Hands frames to the server: as they are from the CPU, and as I420 from an accelerator."""

import mmap
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

from . import _torch
from ._frames import write_frames
from ._info import Info
from ._server import Server
from ._wire import Body, Message

if TYPE_CHECKING:
    from ._i420 import Readback


def on_accelerator(frames: Any) -> bool:
    """Say whether frames are a tensor that would have to cross a bus."""
    return _torch.is_tensor(frames) and not frames.is_cpu


class FrameWriter:
    """Writes frames into the server's shared memory."""

    def __init__(self, info: Info, server: Server) -> None:
        self.converts = False
        """Whether the server takes I420. The harness wants the samples as they are."""
        self._info = info
        self._server = server
        self._readback: Readback | None = None
        self._copier = ThreadPoolExecutor(1, "worldtick-readback")
        self._latest: Future[None] | None = None

    def write(self, call: int, frames: Any) -> Body | None:
        """Write frames and describe them. Return None if there are none."""
        if self.converts and on_accelerator(frames) and (written := self._convert(call, frames)):
            return written

        def lease(size: int) -> tuple[int, mmap.mmap]:
            return self._server.lease(call, size)[:2]

        written = write_frames(frames, lease)
        return written and {**written, "layout": self._info.layout, "range": self._info.range}

    def drain(self) -> None:
        """Wait for the copies that are under way."""
        if self._latest:
            self._latest.result()

    def close(self) -> None:
        """Finish the copies, and end their thread."""
        self._copier.shutdown()

    def _convert(self, call: int, frames: Any) -> Body | None:
        from . import _i420  # noqa: PLC0415 - it imports torch

        video = _i420.as_tchw(frames.detach(), self._info)
        if video is None:
            return None
        self._readback = self._readback or _i420.Readback()
        planes = _i420.to_i420(video, self._info.range)
        finish = self._readback.begin(planes)
        buffer, memory, at_once = self._server.lease(call, planes.numel())
        if at_once:
            finish(memory)
        else:
            self._latest = self._copier.submit(self._fill, finish, buffer, memory)
        return {"buffer": buffer, "i420": len(video), "pending": not at_once}

    def _fill(self, finish: Callable[[mmap.mmap], None], buffer: int, memory: mmap.mmap) -> None:
        try:
            finish(memory)
        except Exception as error:
            self._server.send(Message("fatal", body={"message": f"copying frames: {error}"}))
        else:
            self._server.send(Message("filled", body={"buffer": buffer}))
