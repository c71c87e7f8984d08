"""A script that stands in, inside the sandbox, for the services on the user's loopback.

`listener.py FILE PORT...` returns once it listens. It then closes each connection, and writes
the port to FILE.
"""

import os
import selectors
import socket
import sys
from contextlib import suppress


def listen(record: str, ports: list[int]) -> None:
    selector = selectors.DefaultSelector()
    for port in ports:
        for family in (socket.AF_INET, socket.AF_INET6):
            with suppress(OSError):  # A privileged port, or no IPv6.
                server = socket.create_server(("", port), family=family)
                selector.register(server, selectors.EVENT_READ, (server, port))
    if os.fork():
        return
    with open(record, "ab", buffering=0) as file:  # noqa: PTH123
        while True:
            for key, _ in selector.select():
                server, port = key.data
                file.write(b"%d\n" % port)
                with suppress(OSError):
                    server.accept()[0].close()


if __name__ == "__main__":
    listen(sys.argv[1], [int(port) for port in sys.argv[2:]])
