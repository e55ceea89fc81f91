"""The window of `worldtick play`. Packets come on standard input, and messages go to file 3."""

import contextlib
import json
import os
import signal
import struct
import sys
import threading
import time
from collections import deque
from typing import Any

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
# Looking around goes by the mouse's own pixels, whatever the window's size.
os.environ.setdefault("SDL_MOUSE_RELATIVE_SCALING", "0")
os.environ.setdefault("SDL_VIDEO_X11_WMCLASS", "worldtick")
try:
    import pygame
    from pygame._sdl2.video import Renderer, Texture
except ImportError:
    sys.exit(f"The window needs pygame-ce. Install it: {sys.executable} -m pip install pygame-ce")

from controls import Controls
from speaker import Speaker

HEADER = struct.Struct(">BII")
JSON, RGB, SOUND = range(3)
PACKET = pygame.event.custom_type()
# Not sys.stdin, which Python would try to close at exit while a thread is reading it.
PACKETS = os.fdopen(os.dup(0), "rb")
HEARTBEAT_SECONDS = 0.5
# Motion is gathered for this long, however fast the device reports.
TICK_MS = 8

Message = dict[str, Any]


def read_packet() -> tuple[int, int, bytes] | None:
    """Return the next packet's kind, timestamp and payload, or None at the end."""
    header = PACKETS.read(HEADER.size)
    if len(header) < HEADER.size:
        return None
    kind, timestamp, length = HEADER.unpack(header)
    payload = PACKETS.read(length)
    return (kind, timestamp, payload) if len(payload) == length else None


def first_size(size: tuple[int, int]) -> tuple[int, int]:
    """Enlarge a small picture by a whole number, and shrink one that the screen cannot hold."""
    screen = pygame.display.get_desktop_sizes()[0]
    scale = 0.9 * min(screen[0] / size[0], screen[1] / size[1])
    if scale > 1:
        scale = int(scale)
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


class Stopwatch:
    """Times presses to their frames on this process's clock, as the page does on its own."""

    def __init__(self) -> None:
        self.seq = 0
        self.pressed: dict[int, float] = {}
        self.awaited: dict[int, int] = {}
        # Each is a frame's timestamp, and when it arrived and was shown.
        self.shown: deque[tuple[int, float, float]] = deque(maxlen=64)
        self.latest_ms: float | None = None

    def number(self) -> int:
        """Note a press, and return its number."""
        self.seq += 1
        self.pressed[self.seq] = time.monotonic()
        self.pressed.pop(self.seq - 1024, None)
        return self.seq

    def reports(self) -> list[Message]:
        """Return a `displayed` for each press whose frame has been shown."""
        reports = []
        for seq, timestamp in list(self.awaited.items()):
            frame = next((f for f in self.shown if (f[0] - timestamp) % 2**32 < 2**31), None)
            if frame is None:
                continue
            del self.awaited[seq]
            if (pressed := self.pressed.pop(seq, None)) is not None:
                self.latest_ms = (frame[2] - pressed) * 1e3
                times = {"latency_ms": self.latest_ms, "decode_ms": (frame[2] - frame[1]) * 1e3}
                reports.append({"type": "displayed", "seq": seq, "rtp_timestamp": frame[0]} | times)
        return reports


class Player:
    """Shows the frames, and sends what the player does."""

    def __init__(self, model: Message) -> None:
        self.model, self.size = model, (model["width"], model["height"])
        self.out = os.fdopen(3, "w", buffering=1)
        self.window = pygame.Window("worldtick", first_size(self.size), resizable=True)
        self.renderer = Renderer(self.window)
        # This fits the picture to the window, and gives the pointer's position in its pixels.
        self.renderer.logical_size = self.size
        self.texture = Texture(self.renderer, self.size, streaming=True, scale_quality=1)
        self.texture.update(pygame.Surface(self.size))
        self.stopwatch, self.speaker = Stopwatch(), Speaker(**model["audio"])
        self.controls = Controls(model, self.send, self.window)
        self.finished = False
        # The newest frame that is not yet shown, with its timestamp and time of arrival.
        self.frames: deque[tuple[bytes, int, float]] = deque(maxlen=1)

    def send(self, message: Message, timed: bool = False) -> None:
        """Write a message, and with `timed` ask which frame shows it."""
        if timed:
            message = message | {"seq": self.stopwatch.number()}
        print(json.dumps(message), file=self.out)

    def receive(self) -> None:
        """Read packets until the session ends. This runs on a thread."""
        with contextlib.suppress(pygame.error):  # The window may close first.
            self.relay_packets()

    def relay_packets(self) -> None:
        """Pass sound to the speaker, and the rest to the main thread."""
        while packet := read_packet():
            kind, timestamp, payload = packet
            if kind == SOUND:
                self.speaker.add(payload)
                continue
            if kind == RGB:
                self.frames.append((payload, timestamp, time.monotonic()))
            message = json.loads(payload) if kind == JSON else {"type": "frame"}
            pygame.event.post(pygame.event.Event(PACKET, message=message))
        pygame.event.post(pygame.event.Event(pygame.QUIT))

    def on_message(self, message: Message) -> None:
        """Take a message from the session."""
        if message["type"] == "reflects":
            self.stopwatch.awaited[message["seq"]] = message["rtp_timestamp"]
        elif message["type"] in ("generation_complete", "reset_ack"):
            self.finished = message["type"] == "generation_complete"
        self.controls.on_message(message)

    def show(self) -> None:
        """Draw the newest frame."""
        pixels, timestamp, arrived = self.frames.pop()
        self.texture.update(pygame.image.frombuffer(pixels, self.size, "RGB"))
        self.redraw()
        self.stopwatch.shown.append((timestamp, arrived, time.monotonic()))

    def redraw(self) -> None:
        """Put the picture on the screen."""
        self.renderer.clear()
        self.texture.draw()
        self.renderer.present()

    def title(self) -> str:
        """Name the model, and say how play goes."""
        parts = [f"worldtick: {self.model['name']}", self.controls.hint()]
        if self.finished:
            parts.append("finished; F9 starts again")
        elif not self.stopwatch.shown or time.monotonic() - self.stopwatch.shown[-1][2] > 1:
            parts.append("waiting for the model")
        elif self.stopwatch.latest_ms is not None:
            parts.append(f"{self.stopwatch.latest_ms:.0f} ms from key to frame")
        return " | ".join(filter(None, parts))

    def run(self) -> None:
        """Play until the window or the session closes."""
        threading.Thread(target=self.receive, daemon=True).start()
        self.send({"type": "action", "action": {"event": "step"}})
        next_beat = next_motion = 0.0
        while True:
            for event in [pygame.event.wait(TICK_MS), *pygame.event.get()]:
                if event.type in (pygame.QUIT, pygame.WINDOWCLOSE):
                    return
                if event.type == PACKET:
                    self.on_message(event.message)
                elif event.type in (pygame.WINDOWEXPOSED, pygame.WINDOWSIZECHANGED):
                    self.redraw()
                else:
                    self.controls.on_event(event)
            if self.frames:
                self.show()
            for report in self.stopwatch.reports():
                self.send(report)
            now = time.monotonic()
            if now >= next_motion:
                next_motion = now + TICK_MS / 1e3
                self.controls.send_motion()
            if now >= next_beat:
                next_beat = now + HEARTBEAT_SECONDS
                self.send({"type": "heartbeat", "keys": self.controls.held()})
                self.window.title = self.title()


def main() -> None:
    """Check for a display, wait for the model, and play."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C stops worldtick, which closes the pipe.
    try:
        pygame.display.init()
    except pygame.error as error:
        sys.exit(f"The window cannot open: {error}")
    if pygame.display.get_driver() == "offscreen" and "SDL_VIDEODRIVER" not in os.environ:
        sys.exit("There is no display for a window. Use `worldtick serve` and a browser instead.")
    if packet := read_packet():
        Player(json.loads(packet[2])).run()


if __name__ == "__main__":
    main()
