"""Listening on loopback, and serving until interrupted."""

import contextlib
import errno
import socket

import uvicorn

from separatrix.errors import InputError
from separatrix.playground.app import create_app
from separatrix.playground.table_files import Opening

USUAL_PORT = 8357  # always the same if it is free, so that saved links keep working


def listen(port: int | None) -> socket.socket:
    """Port 0 is any free port. Without one, the usual port is taken, or else any."""
    try:
        listener = socket.create_server(("127.0.0.1", USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return listen(0)
        why = "it is in use" if error.errno == errno.EADDRINUSE else "the system does not allow it"
        raise InputError(f"Cannot listen on port {port}: {why}. Name another with --port.") from error
    # Otherwise each answer's last packet waits 40 ms for an acknowledgement, which is more than a frame.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address(listener: socket.socket) -> str:
    return "http://{}:{}/".format(*listener.getsockname())


def serve(listener: socket.socket, opening: Opening, command: str) -> None:
    """`command` is what the page advises when the server has gone."""
    config = uvicorn.Config(
        create_app(opening, command), log_level="warning", lifespan="off", ws="none", timeout_graceful_shutdown=1
    )
    with contextlib.suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
