"""The stand-in on reactor-runtime.

Its own loop steps until its queue is full, which adds a chunk of delay. This one
starts each step just in time, and so shows the runtime at its quickest.
"""

import asyncio
import sys
import time

from reactor_runtime import InputField, InputState, Output, ReactorApp, Video
from reactor_runtime.core import RuntimeConfig
from reactor_runtime.serve import serve
from reactor_runtime.transport.webrtc.config import WebRtcConfig
from standin import StandIn

MODEL = StandIn()


class Keys(InputState):
    """Gives clients the command set_held."""

    held: bool = InputField(default=False)


class Picture(Output):
    """The one track."""

    main_video: Video


class Served(ReactorApp):
    """Plays at the workload's rate, with the shortest queue."""

    state: Keys
    fps = MODEL.workload.fps
    buffer_size = 1

    async def run(self) -> None:
        """Emit a chunk for each chunk's time, once a client has come."""
        await self.connected.wait()
        due = time.monotonic()
        while True:
            video = await asyncio.to_thread(MODEL.step_holding, self.state.held)
            await self.emit(Picture(main_video=video))
            due += MODEL.workload.frames / self.fps
            await asyncio.sleep(due - time.monotonic())


if __name__ == "__main__":
    config = RuntimeConfig(
        model_ref="serve_reactor:Served", host="127.0.0.1", port=int(sys.argv[1])
    )
    # Its command would fall back on a public STUN server.
    asyncio.run(serve(config, WebRtcConfig(ice_servers=())))
