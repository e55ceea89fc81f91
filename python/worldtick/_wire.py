"""The protocol's messages, and the socket that carries them."""

import json
import os
import socket
import struct
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

VERSION = 2
MAX_PART = 64 << 20
HEADER = struct.Struct("<II")

Body = dict[str, Any]


@dataclass(frozen=True)
class Message:
    """One unit of the protocol."""

    type: str
    id: int = 0
    body: Body = field(default_factory=dict)
    attachment: bytes = b""


def to_json(value: object) -> bytes:
    """Encode a value, taking arrays, tensors and their scalars as lists and numbers."""
    return json.dumps(value, default=plain, allow_nan=False, separators=(",", ":")).encode()


def plain(value: object) -> object:
    """Return an array or a tensor as lists and numbers."""
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} cannot be sent as JSON")


class Connection:
    """A socket to the server. Any thread may send, and one receives."""

    def __init__(self, link: socket.socket) -> None:
        self._socket = link
        self._sending = threading.Lock()
        self.descriptors: deque[int] = deque()
        """The file descriptors that came with messages, oldest first."""

    def send(self, message: Message) -> None:
        """Send a message whole."""
        text = to_json({"type": message.type, "id": message.id, "body": message.body})
        if (size := max(len(text), len(message.attachment))) > MAX_PART:
            raise ValueError(f"a message of {size} bytes is over the limit of {MAX_PART}")
        with self._sending:
            header = HEADER.pack(len(text), len(message.attachment))
            self._socket.sendall(header + text + message.attachment)

    def hang_up(self) -> None:
        """End the connection, so that a thread that waits in `receive` returns."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def receive(self) -> Message:
        """Return the next message, or raise EOFError if the server has gone."""
        text_size, attachment_size = HEADER.unpack(self._read(HEADER.size))
        parsed = json.loads(self._read(text_size))
        attachment = self._read(attachment_size)
        return Message(parsed["type"], parsed.get("id", 0), parsed.get("body", {}), attachment)

    def _read(self, size: int) -> bytes:
        parts = []
        while size:
            part, descriptors, _, _ = socket.recv_fds(self._socket, min(size, 1 << 20), 1)
            if not part:
                raise EOFError
            for descriptor in descriptors:
                os.set_inheritable(descriptor, False)
                self.descriptors.append(descriptor)
            parts.append(part)
            size -= len(part)
        return b"".join(parts)
