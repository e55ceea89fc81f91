"""One aiortc player for every runtime. Only the signalling and the key's message differ."""

import asyncio
import json
import time
from dataclasses import dataclass
from pathlib import Path

import aiohttp
import aioice.ice
import numpy as np
from aiortc import (
    MediaStreamTrack,
    RTCConfiguration,
    RTCPeerConnection,
    RTCRtpReceiver,
    RTCSessionDescription,
)
from av import VideoFrame
from webrtc_probe import LOOPBACK, Viewer, cpu_seconds, pauses, resident_mb


class Dialect:
    """worldtick's and flashdreams' protocol."""

    heartbeat = '{"type":"heartbeat"}'
    codecs = ("video/H264", "video/rtx")

    def __init__(self, peer: RTCPeerConnection) -> None:
        self.channel = peer.createDataChannel("data")
        self.channel.on("open", lambda: self.key("d", down=True))

    async def answer(self, http: aiohttp.ClientSession, offer: str) -> str:
        """Trade the offer for the server's SDP."""
        reply = await http.post("/api/webrtc/offer", json={"sdp": offer, "type": "offer"})
        return (await reply.json())["sdp"]

    def key(self, key: str, down: bool) -> None:
        """Press or release."""
        action = {"event": "keydown" if down else "keyup", "key": key}
        self.channel.send(json.dumps({"type": "action", "action": action}))


class ReactorDialect(Dialect):
    """Reactor's JSON protocol, in which a track stays paused until it is asked for."""

    heartbeat = '{"scope":"runtime","data":{"type":"ping","data":{}}}'
    # Its wheel has no H.264 encoder, and aiortc no VP9 decoder.
    codecs = ("video/VP8", "video/rtx")

    def __init__(self, peer: RTCPeerConnection) -> None:
        self.channel, control = peer.createDataChannel("data"), peer.createDataChannel("control")
        resume = {"type": "notification", "event": "resume_track", "data": {"name": "main_video"}}
        control.on("open", lambda: control.send(json.dumps(resume)))

    async def answer(self, http: aiohttp.ClientSession, offer: str) -> str:
        """Start a session, register a connection, and poll for its answer."""
        session = await (await http.post("/start_session", json={})).json()
        route = f"/sessions/{session['session_id']}/transport/webrtc/connections"
        route += f"/{(await (await http.post(route)).json())['connection_id']}/sdp_params"
        track = {"mid": "0", "name": "main_video", "kind": "video", "direction": "recvonly"}
        await http.post(route, json={"sdp_offer": offer, "track_mapping": [track]})
        while (reply := await http.get(route)).status == 202:
            await asyncio.sleep(0.005)
        return (await reply.json())["sdp_answer"]

    def key(self, key: str, down: bool) -> None:
        """Set the one input."""
        command = {"type": "set_held", "data": {"held": down}}
        self.channel.send(json.dumps({"scope": "application", "data": command}))


@dataclass
class WithoutBlack:
    """A track less the black frames that a runtime may send before the model's first."""

    track: MediaStreamTrack

    async def recv(self) -> VideoFrame:
        """Return the next frame of the model's."""
        while True:
            frame = await self.track.recv()
            if np.frombuffer(frame.planes[0], np.uint8)[::997].max() > 32:
                return frame


def family(pid: int) -> list[int]:
    """Return a process and all that descend from it."""
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [pid, *(p for file in lists for c in file.read_text().split() for p in family(int(c)))]


async def measure(speaks: type[Dialect], port: int, pid: int, presses: int) -> dict[str, float]:
    """Connect, press w that many times, and return the figures of the whole process tree."""
    aioice.ice.get_host_addresses = lambda use_ipv4, use_ipv6: [LOOPBACK]
    started = time.monotonic()
    peer, viewer, tasks = RTCPeerConnection(RTCConfiguration(iceServers=[])), Viewer(), []
    codecs = RTCRtpReceiver.getCapabilities("video").codecs
    peer.addTransceiver("video", direction="recvonly").setCodecPreferences(
        [codec for codec in codecs if codec.mimeType in speaks.codecs]
    )
    dialect = speaks(peer)
    peer.on("track", lambda t: tasks.append(asyncio.create_task(viewer.watch(WithoutBlack(t)))))
    try:
        await peer.setLocalDescription(await peer.createOffer())
        async with aiohttp.ClientSession(
            f"http://{LOOPBACK}:{port}", raise_for_status=True
        ) as http:
            answer = await dialect.answer(http, peer.localDescription.sdp)
        await peer.setRemoteDescription(RTCSessionDescription(answer, "answer"))
        first_frame = await viewer.until(red=False) - started
        await asyncio.sleep(2)

        processes = family(pid)
        begin, cpu, seen = time.monotonic(), sum(map(cpu_seconds, processes)), len(viewer.arrivals)
        latencies = []
        for pause in pauses(presses):
            dialect.channel.send(dialect.heartbeat)
            await asyncio.sleep(pause)
            pressed = time.monotonic()
            dialect.key("w", down=True)
            latencies.append(await viewer.until(red=True) - pressed)
            dialect.key("w", down=False)
            await viewer.until(red=False)
        elapsed = time.monotonic() - begin
        return {
            "Key to frame, ms": float(np.percentile(latencies, 50)) * 1e3,
            "Its p90, ms": float(np.percentile(latencies, 90)) * 1e3,
            "First frame, ms": first_frame * 1e3,
            "CPU, % of a core": (sum(map(cpu_seconds, processes)) - cpu) / elapsed * 100,
            "Memory, MB": sum(map(resident_mb, processes)),
            "Longest gap, ms": float(np.diff(viewer.arrivals[seen:]).max()) * 1e3,
            "fps": (len(viewer.arrivals) - seen) / elapsed,
        }
    finally:
        for task in tasks:
            task.cancel()
        await peer.close()
