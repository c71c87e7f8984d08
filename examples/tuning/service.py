"""A loopback service with the faults of a real one. It never gets better or worse.

/summarise refuses a third of its calls, and is slow over a third of the rest.
/translate takes its time over every fourth document, however often it is asked.
"""

import random
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SLOW_SECONDS = 0.4


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        _, task, document = self.path.split("/")
        refused = task == "summarise" and random.random() < 1 / 3
        slow = random.random() < 1 / 3 if task == "summarise" else int(document) % 4 == 0
        if slow and not refused:
            time.sleep(SLOW_SECONDS)
        with suppress(ConnectionError):  # The caller may have given up.
            self.send_response(HTTPStatus.TOO_MANY_REQUESTS if refused else HTTPStatus.OK)
            self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128


@contextmanager
def serve() -> Iterator[str]:
    """Yields its address."""
    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
