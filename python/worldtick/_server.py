"""One rank's link to the server."""

import mmap
import os
import queue
import socket
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import parse_qsl

from ._routes import Request, Response
from ._wire import VERSION, Connection, Message

# The server waits for 16 routes at once, and gives up on those that hang. Their threads remain.
ROUTE_THREADS = 256

Route = Callable[[Request], Response | None]


class HungUp(BaseException):
    """The server has gone. A model's `except Exception` must not catch it."""


class Server:
    """Reads on a thread of its own, so that pings and routes are answered during a step."""

    def __init__(
        self,
        link: socket.socket,
        route: Route,
        *,
        rank: int = 0,
        ranks: int = 1,
        on_hang_up: Callable[[], None] = lambda: None,
    ) -> None:
        self._connection = Connection(link)
        # The server waits for each answer, so these hold one message at most. None is the end.
        self._calls: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        self._leases: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        self._buffers: dict[int, mmap.mmap] = {}
        self._route = route
        self._route_slots = threading.Semaphore(ROUTE_THREADS)
        self._on_hang_up = on_hang_up
        self.send(Message("hello", body={"protocol": VERSION, "rank": rank, "ranks": ranks}))
        self._reader = threading.Thread(target=self._listen, name="worldtick-server", daemon=True)
        self._reader.start()

    def send(self, message: Message) -> None:
        """Send a message. If the server has gone, the next wait says so."""
        with suppress(OSError):
            self._connection.send(message)

    def next_call(self) -> Message:
        """Wait for a call."""
        return _take(self._calls)

    def lease(self, call: int, size: int) -> tuple[int, mmap.mmap, bool]:
        """Borrow shared memory: its number, the memory, and whether to fill it before answering."""
        self.send(Message("lease", call, {"size": size}))
        lease = _take(self._leases).body
        if lease["new"]:
            descriptor = self._connection.descriptors.popleft()
            self._buffers[lease["buffer"]] = mmap.mmap(descriptor, lease["size"])
            os.close(descriptor)
        return lease["buffer"], self._buffers[lease["buffer"]], lease.get("at_once", False)

    def close(self) -> None:
        """Hang up, and wait for the reading thread."""
        self._connection.hang_up()
        self._reader.join()
        self._buffers.clear()

    def _listen(self) -> None:
        try:
            while True:
                self._dispatch(self._connection.receive())
        except (EOFError, ConnectionError):
            pass
        except Exception:
            traceback.print_exc(file=sys.stderr)
        finally:
            self._on_hang_up()
            self._calls.put(None)
            self._leases.put(None)

    def _dispatch(self, message: Message) -> None:
        match message.type:
            case "ping":
                self.send(Message("pong"))
            case "buffer":
                self._leases.put(message)
            case "http" if self._route_slots.acquire(blocking=False):
                threading.Thread(
                    None, self._answer, "worldtick-route", [message], daemon=True
                ).start()
            case "http":
                self.send(Message("result", message.id, {"status": 503}, b"the model is busy\n"))
            case _:
                self._calls.put(message)

    def _answer(self, message: Message) -> None:
        try:
            given = message.body
            query = dict(parse_qsl(given["query"], keep_blank_values=True))
            head = given["method"], given["path"], query, given["headers"]
            request = Request(*head, message.attachment, given.get("session"))
            response = self._route(request) or Response("no such route\n", 404)
            headers = {"Content-Type": response.content_type, **response.headers}
            body = response.body.encode() if isinstance(response.body, str) else response.body
            result = {"status": response.status, "headers": headers}
            self.send(Message("result", message.id, result, body))
        except Exception as error:
            traceback.print_exc(file=sys.stderr)
            self.send(Message("error", message.id, {"message": str(error)}))
        finally:
            self._route_slots.release()


def _take(messages: "queue.SimpleQueue[Message | None]") -> Message:
    message = messages.get()
    if message is None:
        raise HungUp
    return message
