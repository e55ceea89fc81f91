"""Plays a running server over its WebSocket transport, for agents and evaluation."""

import json
import os
import ssl
import struct
import threading
import time
from collections import deque
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._client_media import Decoder, Picture
from ._extras import needs_extra

_HEADER = struct.Struct(">BBxxII")
_FRAME, _SOUND = 1, 2
_TICKS_PER_SECOND = 90_000
_HEARTBEAT_S = 0.5
# The last frames of a rollout may be behind the message that it is complete.
_LINGER_S = 0.5
_KEPT_SOUND_S = 60


class ClientError(RuntimeError):
    """The server refused a client or a message, or the connection failed."""

    def __init__(self, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.code = code
        """A refusal's code, such as `full` or `unauthorized`."""


class Client:
    """A player that is a program. Iterate over it for RGB frames, uint8 `[H, W, 3]`.

    `url` is the page's address. `inputs` are start inputs, with a `Path` for a file. `watch` is a
    session's id, or "" for the oldest, to be a spectator. With `lossless` no codec comes between.
    At most `buffer` frames wait to be read; older ones are dropped. `timeout` bounds the wait for
    a server that is loading and for each frame, but not the wait in line.
    """

    session_id: str | None
    resume_token: str | None
    time: float
    """When the frame last read plays, in seconds on the session's clock."""
    dropped: int
    """The frames that came and were never read."""
    state: dict[str, Any]
    """The event, prompt and controls that the model gets, as the server last reported them."""
    messages: deque[dict[str, Any]]
    """The server's latest 1,000 messages."""
    reason: str | None
    """Why the server ended the session, once it has."""

    def __init__(
        self,
        url: str,
        *,
        token: str | None = None,
        inputs: Mapping[str, object] | None = None,
        seed: int | None = None,
        lossless: bool = False,
        watch: str | None = None,
        resume_token: str | None = None,
        buffer: int = 64,
        timeout: float = 60,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        with needs_extra("client", "worldtick.Client"):
            from ._client_socket import join, socket_address  # noqa: PLC0415

        if buffer < 1:
            raise ValueError(f"buffer is {buffer}; it must hold at least one frame")
        self.time, self.dropped, self.state, self.reason = 0.0, 0, {}, None
        self.messages = deque(maxlen=1000)
        self._timeout, self._watching = timeout, watch is not None
        self._decoder = Decoder(lossless)
        self._changed = threading.Condition()
        self._frames: deque[tuple[int, Picture]] = deque(maxlen=buffer)
        self._sounds: deque[tuple[int, NDArray[np.float32]]] = deque()
        self._reflections: deque[tuple[int, int]] = deque(maxlen=10_000)
        self._errors: deque[str] = deque(maxlen=10)
        self._seq = self._shown = self._ticks = self._read_ticks = 0
        self._in_line = self._resetting = self._ended = self._closing = False
        self._completed_at: float | None = None

        address, token_in_url = socket_address(url)
        values = dict(inputs or {})
        files = {name: Path(v) for name, v in values.items() if isinstance(v, os.PathLike)}
        hello = {
            "type": "hello",
            "token": token or token_in_url,
            "inputs": {name: v for name, v in values.items() if name not in files},
            "seed": seed,
            "lossless": lossless,
            "watch": watch,
            "resume_token": resume_token,
        }
        self._socket = join(address, hello, files, timeout, tls)
        answer = self._socket.answer
        self.session_id, self.resume_token = answer.get("session_id"), answer.get("resume_token")
        self._thread = threading.Thread(target=self._listen, name="worldtick-client", daemon=True)
        self._thread.start()
        if not self._watching:
            self.send({"type": "action", "event": "step"})

    def keydown(self, key: str) -> int:
        """Hold a key or a button. Like every control, it returns a number for `shows`."""
        return self._input(type="action", event="keydown", key=key)

    def keyup(self, key: str) -> int:
        """Let it go."""
        return self._input(type="action", event="keyup", key=key)

    def tap(self, key: str) -> int:
        """Press it and let go."""
        seq = self.keydown(key)
        self.keyup(key)
        return seq

    def look(self, dx: float, dy: float) -> int:
        """Move the mouse by so many pixels, right and down."""
        return self._input(type="look", dx=dx, dy=dy)

    def wheel(self, dy: float) -> int:
        """Turn the mouse's wheel."""
        return self._input(type="wheel", dy=dy)

    def point(self, x: float, y: float) -> int:
        """Point at a place in the picture, from 0 to 1 across and down."""
        return self._input(type="point", x=x, y=y)

    def gamepad(
        self,
        *,
        left_x: float = 0,
        left_y: float = 0,
        right_x: float = 0,
        right_y: float = 0,
        left_trigger: float = 0,
        right_trigger: float = 0,
    ) -> int:
        """Set all of a pad's axes. Its buttons are keys, such as `pad_a`."""
        sticks = {"left_x": left_x, "left_y": left_y, "right_x": right_x, "right_y": right_y}
        return self._input(
            type="gamepad", left_trigger=left_trigger, right_trigger=right_trigger, **sticks
        )

    def set(self, name: str, value: object) -> int:
        """Change one of the model's controls."""
        return self._input(type="set", name=name, value=value)

    def prompt(self, text: str) -> int:
        """Change the live prompt. Empty text goes back to the base prompt."""
        return self._input(type="prompt", text=text)

    def event(self, event_id: str | None) -> int:
        """Trigger a text event, or with None clear it."""
        return self._input(
            type="event", event_id=event_id, state="trigger" if event_id else "clear"
        )

    def reset(self, *, seed: int | None = None, inputs: Mapping[str, object] | None = None) -> None:
        """Begin a new world. Frames that have not been read are dropped."""
        message = {"type": "reset", "seed": seed, "inputs": inputs and dict(inputs)}
        with self._changed:
            self._completed_at, self._resetting = None, not self._watching
            self._frames.clear()
            self._sounds.clear()
        self.send(message)

    def send(self, message: Mapping[str, object]) -> None:
        """Send any message of the protocol. The server's objection is raised by the next read."""
        if self._watching:
            raise ClientError("a spectator cannot send controls")
        self._socket.send(message)

    def _input(self, **message: object) -> int:
        with self._changed:
            self._seq = seq = self._seq + 1
        self.send({**message, "seq": seq})
        return seq

    def shows(self, seq: int) -> bool:
        """Report whether the frame last read reflects that control, or a later one."""
        with self._changed:
            while self._reflections and self._reflections[0][0] <= self._read_ticks:
                self._shown = max(self._shown, self._reflections.popleft()[1])
            return self._shown >= seq

    def frames(self, *, latest: bool = False) -> Iterator[NDArray[np.uint8]]:
        """Yield frames until the rollout or the session ends.

        With `latest`, each is the newest that has come, so a slow agent never falls behind.
        """
        while (picture := self._take(latest)) is not None:
            yield picture.to_rgb()

    def __iter__(self) -> "Client":
        return self

    def __next__(self) -> NDArray[np.uint8]:
        return next(self.frames())

    def _take(self, latest: bool) -> Picture | None:
        deadline = time.monotonic() + self._timeout
        with self._changed:
            while True:
                now = time.monotonic()
                if self._errors and not (self._ended and self._frames):
                    raise ClientError(self._errors.popleft())
                if self._frames:
                    break
                if self._ended or (self._completed_at and now > self._completed_at + _LINGER_S):
                    return None
                if self._in_line:
                    deadline = now + self._timeout
                if now >= deadline:
                    raise TimeoutError(f"no frame came for {self._timeout:g} s")
                self._changed.wait(min(deadline - now, _LINGER_S))
            while latest and len(self._frames) > 1:
                self._frames.popleft()
                self.dropped += 1
            self._read_ticks, picture = self._frames.popleft()
            self.time = self._read_ticks / _TICKS_PER_SECOND
            return picture

    @property
    def audio_rate(self) -> int | None:
        """Samples a second, known from the first frame on. None for a model with no sound."""
        return self._decoder.audio_rate

    def audio(self) -> NDArray[np.float32]:
        """Return the sound not yet taken, up to that of the frame last read, as `[S, channels]`."""
        pieces = [np.zeros((0, self._decoder.channels), np.float32)]
        with self._changed:
            end = self._read_ticks + _TICKS_PER_SECOND / self._decoder.fps - 1
            while self._sounds and self._sounds[0][0] < end:
                pieces.append(self._sounds.popleft()[1])
        return np.concatenate(pieces)

    def close(self, *, keep_world: bool = False) -> None:
        """Leave. With `keep_world`, `resume_token` brings the world back for a while."""
        self._closing = True
        if not keep_world and not self._watching:
            self.send({"type": "disconnect"})
        self._socket.close()
        self._thread.join()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _listen(self) -> None:
        failure, beat = None, 0.0
        try:
            while True:
                if time.monotonic() > beat and not self._watching:
                    self.send({"type": "heartbeat"})
                    beat = time.monotonic() + _HEARTBEAT_S
                if (data := self._socket.receive(_HEARTBEAT_S)) is not None:
                    self._receive(data)
        except EOFError as closed:
            if self.reason is None and not self._closing:
                failure = f"the connection was lost: {closed}"
        except Exception as error:  # It is raised in the reader's thread.
            failure = f"cannot read what the server sent: {error!r}"
            self._socket.close()
        with self._changed:
            self._errors.extend([failure] if failure else [])
            self._ended = True
            self._changed.notify_all()

    def _receive(self, data: str | bytes) -> None:
        if isinstance(data, str):
            with self._changed:
                self._note(json.loads(data))
                self._changed.notify_all()
            return
        kind, _, seq, ticks = _HEADER.unpack_from(data)
        self._socket.send({"type": "ack", "seq": seq})
        if kind == _FRAME:
            self._keep_frame(self._unwrap(ticks), self._decoder.picture(data[_HEADER.size :]))
        elif kind == _SOUND:
            self._keep_sound(self._unwrap(ticks), self._decoder.sound(data[_HEADER.size :]))

    def _keep_frame(self, ticks: int, picture: Picture) -> None:
        with self._changed:
            self._ticks = ticks
            if self._resetting:  # It left before the server heard of the reset.
                return
            self.dropped += len(self._frames) == self._frames.maxlen
            self._frames.append((ticks, picture))
            self._changed.notify_all()

    def _keep_sound(self, ticks: int, samples: NDArray[np.float32]) -> None:
        with self._changed:
            self._sounds.append((ticks, samples))
            while self._sounds[0][0] < ticks - _KEPT_SOUND_S * _TICKS_PER_SECOND:
                self._sounds.popleft()

    def _unwrap(self, ticks: int) -> int:
        """Return the time nearest the latest frame's that has these low 32 bits."""
        return self._ticks + (ticks - self._ticks + 2**31) % 2**32 - 2**31

    def _note(self, message: dict[str, Any]) -> None:
        self.messages.append(message)
        kind = message["type"]
        if kind in ("reset_ack", "error"):
            self._resetting = False
        if kind == "format":
            self._decoder.begin(message)
        elif kind in ("waiting", "admitted"):
            self._in_line = kind == "waiting"
        elif kind == "reflects":
            self._reflections.append((self._unwrap(message["rtp_timestamp"]), message["seq"]))
        elif kind == "state":
            self.state = {key: value for key, value in message.items() if key != "type"}
        elif kind == "error":
            self._errors.append(message["message"])
        elif kind == "generation_complete":
            self._completed_at = time.monotonic()
        elif kind in ("reset_ack", "chunk_done"):
            self._completed_at = None
        elif kind == "closed":
            self.reason = message["reason"]
