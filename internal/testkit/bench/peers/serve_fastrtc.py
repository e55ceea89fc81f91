"""The stand-in on fastrtc, which asks a generator for one frame at a time.

fastrtc has no queue, so a chunk is made on a thread, starting just in time.
"""

import json
import math
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import aioice.ice
import numpy as np
import uvicorn
from fastapi import FastAPI
from fastrtc import Stream, VideoStreamHandler
from standin import StandIn

MODEL = StandIn(bgr=True)
held = False


def frames() -> Iterator[np.ndarray]:
    """Yield frames for ever."""
    shape = MODEL.workload
    if shape.frames == 1:
        while True:
            yield MODEL.step_holding(held)[0]
    start_next_at = shape.frames - math.ceil(shape.step_seconds * shape.fps)
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(MODEL.step_holding, held)
        while True:
            for index, frame in enumerate(coming.result()):
                if index == start_next_at:
                    coming = thread.submit(MODEL.step_holding, held)
                yield frame


def on_message(text: str) -> None:
    """Follow the key w."""
    global held
    action = json.loads(text).get("action", {})
    if action.get("key") == "w":
        held = action["event"] == "keydown"


stream = Stream(
    VideoStreamHandler(frames, fps=MODEL.workload.fps),
    modality="video",
    mode="receive",
    server_rtc_configuration={"iceServers": []},
)
app = FastAPI()


@app.post("/api/webrtc/offer")
async def offer(body: dict[str, str]) -> dict[str, str]:
    """Answer, and take keys from the data channel, which is quicker than fastrtc's HTTP inputs."""
    answer = await stream.handle_offer(body | {"webrtc_id": "probe"}, set_outputs=lambda _: None)
    stream.pcs["probe"].on("datachannel", lambda channel: channel.on("message", on_message))
    stream.set_input("probe", None)
    return answer


aioice.ice.get_host_addresses = lambda use_ipv4, use_ipv6: ["127.0.0.1"]
uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), log_level="warning")
