"""A client's WebSocket. Importing this needs the extra "client"."""

import contextlib
import json
import mimetypes
import ssl
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit, urlunsplit

import numpy as np
from websockets import ConnectionClosed, WebSocketException
from websockets.sync.client import ClientConnection, connect

from ._client import ClientError

_UPLOAD_PIECE = 1 << 18


class Socket:
    """A connection that the server has answered."""

    def __init__(self, connection: ClientConnection, answer: dict[str, Any]) -> None:
        self._connection, self.answer = connection, answer

    def send(self, message: Mapping[str, object]) -> None:
        """Do nothing once the connection is closed: `receive` reports that, in its turn."""
        with contextlib.suppress(ConnectionClosed):
            self._connection.send(_encode(message))

    def receive(self, timeout: float) -> str | bytes | None:
        """Return the next message, or None after the timeout. Raise EOFError after the last."""
        try:
            return self._connection.recv(timeout)
        except TimeoutError:
            return None
        except ConnectionClosed as closed:
            raise EOFError(str(closed)) from None

    def close(self) -> None:
        self._connection.close()


def _encode(message: Mapping[str, object]) -> str:
    def plain(value: object) -> object:
        if isinstance(value, (np.generic, np.ndarray)):
            return value.tolist()
        raise TypeError(f"cannot send a {type(value).__name__}; give a number, text or a bool")

    fields = {key: value for key, value in message.items() if value is not None}
    return json.dumps(fields, default=plain, allow_nan=False)


def join(
    address: str,
    hello: Mapping[str, object],
    files: Mapping[str, Path],
    timeout: float,
    tls: ssl.SSLContext | None,
) -> Socket:
    """Say hello and send the files, trying again while the model loads."""
    contents = [path.read_bytes() for path in files.values()]
    listed = [
        {"input": name, "name": p.name, "media_type": mimetypes.guess_type(p)[0], "size": len(data)}
        for (name, p), data in zip(files.items(), contents, strict=True)
    ]
    text = _encode({**hello, "files": listed})
    deadline = time.monotonic() + timeout
    while True:
        with contextlib.ExitStack() as opened:
            try:
                socket = opened.enter_context(
                    connect(address, ssl=tls, open_timeout=timeout, compression=None, max_size=None)
                )
                with contextlib.suppress(ConnectionClosed):  # A refusal may cut an upload short.
                    socket.send(text)
                    for data in contents:
                        for start in range(0, len(data), _UPLOAD_PIECE):
                            socket.send(data[start : start + _UPLOAD_PIECE])
                reply = json.loads(socket.recv(timeout))
            except (OSError, WebSocketException) as error:
                raise ClientError(f"cannot connect to {address}: {error}") from error
            if reply["type"] == "answer":
                opened.pop_all()
                return Socket(socket, reply)
        if reply["code"] != "not_ready" or time.monotonic() > deadline:
            raise ClientError(reply["error"], reply["code"])
        time.sleep(0.25)


def socket_address(url: str) -> tuple[str, str | None]:
    """Return the socket's address for a page's, and the token or ticket of a link."""
    parts = urlsplit(url.strip() if "://" in url else f"http://{url.strip()}")
    scheme = {"http": "ws", "https": "wss", "ws": "ws", "wss": "wss"}.get(parts.scheme)
    if scheme is None or not parts.hostname:
        raise ValueError("the url must be the page's address, such as http://127.0.0.1:8080")
    path = parts.path.rstrip("/")
    for page in ("/login", "/request_session", "/api/websocket"):
        path = path.removesuffix(page)
    fields = dict(parse_qsl(parts.query) + parse_qsl(parts.fragment))
    address = urlunsplit((scheme, parts.netloc, f"{path}/api/websocket", "", ""))
    return address, fields.get("ticket") or fields.get("token")
