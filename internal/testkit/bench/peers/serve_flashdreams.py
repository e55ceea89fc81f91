"""The stand-in on flashdreams' routes, keyboard resampler and paced track.

The release on PyPI leaves the session's loop to each application, so that part is ours.
"""

import asyncio
import json
import sys
import time
from pathlib import Path

import aioice.ice
from aiohttp import web
from aiortc import RTCConfiguration, RTCPeerConnection, RTCSessionDescription
from flashdreams.serving.webrtc.controls import KeyboardResampler
from flashdreams.serving.webrtc.media import BufferedVideoTrack
from flashdreams.serving.webrtc.server import create_webrtc_app
from standin import StandIn


class OneSession:
    """A WebRTCSessionManager for a single connection."""

    def __init__(self) -> None:
        self.model = StandIn()
        shape = self.model.workload
        self.keys = KeyboardResampler(fps=shape.fps)
        # The frames are RGB bytes already, so they skip its conversion.
        self.track = BufferedVideoTrack(fps=shape.fps, maxsize=shape.frames, frame_converter=list)
        self.stepping: asyncio.Task[None] | None = None

    async def preload_runtime(self) -> None:
        """Load nothing."""

    async def shutdown(self) -> None:
        """Leave the cleaning to the process's end."""

    async def create_answer(self, *, offer_sdp: str, offer_type: str) -> dict[str, str]:
        """Answer with no STUN server."""
        self.peer = RTCPeerConnection(RTCConfiguration(iceServers=[]))
        self.peer.on("datachannel", lambda channel: channel.on("message", self.on_message))
        self.peer.addTrack(self.track)
        await self.peer.setRemoteDescription(RTCSessionDescription(offer_sdp, offer_type))
        await self.peer.setLocalDescription(await self.peer.createAnswer())
        return {"sdp": self.peer.localDescription.sdp, "type": "answer"}

    def on_message(self, text: str) -> None:
        """Take a key, and start at the first."""
        if action := json.loads(text).get("action"):
            self.keys.on_edge(arrival_t=time.monotonic(), **action)
            self.stepping = self.stepping or asyncio.create_task(self.step_for_ever())

    async def step_for_ever(self) -> None:
        """Step at the end of each window. The first is back-dated, so it need not be waited for."""
        frames = self.model.workload.frames
        length = frames * self.keys.dt
        self.keys.reset(start_v=time.monotonic() - length)
        while True:
            await asyncio.sleep(self.keys.next_chunk_start_v + length - time.monotonic())
            segments, _ = self.keys.sample_chunk(frames)
            video = await asyncio.to_thread(self.model.step_holding, "w" in segments[-1][2])
            await self.track.enqueue_chunk(video)


aioice.ice.get_host_addresses = lambda use_ipv4, use_ipv6: ["127.0.0.1"]
app = create_webrtc_app(
    web_dir=Path(__file__).parent, session_manager=OneSession(), request_session_url=""
)
web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), print=None)
