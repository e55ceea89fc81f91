"""One rank's link to the server."""

import mmap
import os
import queue
import socket
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qsl

from ._routes import Request, Response
from ._wire import VERSION, Connection, Message

ROUTE_THREADS = 4

Route = Callable[[Request], Response | None]


class Server:
    """Reads on a thread of its own, so that pings and routes are answered during a step."""

    def __init__(self, path: str, rank: int, ranks: int, route: Route) -> None:
        link = socket.socket(socket.AF_UNIX)
        link.connect(path)
        # A data loader's child would otherwise hold the link open, and hide this rank's death.
        os.register_at_fork(after_in_child=link.close)
        self._connection = Connection(link)
        self.send = self._connection.send
        self.calls: queue.SimpleQueue[Message] = queue.SimpleQueue()
        """The server waits for each call's answer, so this holds one at most."""
        self._leases: queue.SimpleQueue[Message] = queue.SimpleQueue()
        self._buffers: dict[int, mmap.mmap] = {}
        self._route = route
        self._routers = ThreadPoolExecutor(ROUTE_THREADS, "worldtick-route")
        self.send(Message("hello", body={"protocol": VERSION, "rank": rank, "ranks": ranks}))
        threading.Thread(target=self._listen, name="worldtick-server", daemon=True).start()

    def lease(self, call: int, size: int) -> tuple[int, mmap.mmap]:
        """Borrow shared memory for a call's frames."""
        self.send(Message("lease", call, {"size": size}))
        lease = self._leases.get().body
        if lease["new"]:
            descriptor = self._connection.descriptors.popleft()
            self._buffers[lease["buffer"]] = mmap.mmap(descriptor, lease["size"])
            os.close(descriptor)
        return lease["buffer"], self._buffers[lease["buffer"]]

    def _listen(self) -> None:
        try:
            while True:
                self._dispatch(self._connection.receive())
        except (EOFError, ConnectionError):
            pass
        except Exception:
            traceback.print_exc(file=sys.stderr)
        finally:
            # The main thread may be deep in a step that nobody is waiting for.
            os._exit(1)

    def _dispatch(self, message: Message) -> None:
        match message.type:
            case "ping":
                self.send(Message("pong"))
            case "buffer":
                self._leases.put(message)
            case "http":
                self._routers.submit(self._answer, message)
            case _:
                self.calls.put(message)

    def _answer(self, message: Message) -> None:
        given = message.body
        query = dict(parse_qsl(given["query"], keep_blank_values=True))
        request = Request(
            given["method"], given["path"], query, given["headers"], message.attachment
        )
        try:
            response = self._route(request) or Response("no such route\n", 404)
            headers = {"Content-Type": response.content_type, **response.headers}
            body = response.body.encode() if isinstance(response.body, str) else response.body
            head = {"status": response.status, "headers": headers}
            self.send(Message("result", message.id, head, body))
        except Exception as error:
            traceback.print_exc(file=sys.stderr)
            self.send(Message("error", message.id, {"message": str(error)}))
