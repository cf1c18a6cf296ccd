"""A stand-in for pyspark.daemon whose workers, and so their loaded models, outlive a connection.

Spark drops its connection to a worker when a LIMIT ends a task early, and after a minute of idleness. pyspark's
worker then exits. Here it goes back to a pool and is handed the next connection.

The protocol is pyspark.daemon's: the port goes to stdout, stdin brings the ids of workers to kill, and the end of
stdin means that the JVM has gone.
"""

import gc
import os
import selectors
import signal
import socket
import struct
from contextlib import suppress
from typing import NoReturn

from pyspark.daemon import worker

_INT = struct.Struct("!i")
_PATIENCE = 0.2  # Seconds to wait for a worker that is just being let go, before starting another.


def _work(line: socket.socket) -> NoReturn:
    """A worker's life: take a connection from the daemon, serve it, and report back."""
    try:
        while descriptors := socket.recv_fds(line, 1, 1)[1]:
            with socket.socket(fileno=descriptors[0]) as connection, suppress(OSError, EOFError):
                connection.sendall(_INT.pack(os.getpid()))
                authenticated = False
                while worker(connection, authenticated) == 0:
                    authenticated = True
                while connection.recv(65536):  # Closing with unread input could lose the error just sent.
                    pass
            line.send(b".")
            gc.collect()
    finally:
        os._exit(0)


class _Daemon:
    def __init__(self) -> None:
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self._lines = selectors.PollSelector()  # One to each worker. Unlike epoll, poll shares nothing over a fork.
        self._idle: list[socket.socket] = []

    def serve(self) -> None:
        os.write(1, _INT.pack(self._listener.getsockname()[1]))
        events = selectors.PollSelector()
        events.register(0, selectors.EVENT_READ)
        events.register(self._listener, selectors.EVENT_READ)
        while True:
            for key, _ in events.select():
                if key.fileobj is self._listener:
                    self._hand_over()
                elif message := os.read(0, _INT.size):
                    with suppress(OSError):
                        os.kill(_INT.unpack(message)[0], signal.SIGKILL)
                else:
                    return

    def _hand_over(self) -> None:
        self._hear(0)
        if not self._idle and self._lines.get_map():
            self._hear(_PATIENCE)
        line = self._idle.pop() if self._idle else self._fork()
        with self._listener.accept()[0] as connection, suppress(OSError):
            socket.send_fds(line, [b"."], [connection.fileno()])

    def _hear(self, timeout: float) -> None:
        """Notes which workers have become idle, and which have died."""
        while ready := self._lines.select(timeout):
            timeout = 0
            for key, _ in ready:
                line: socket.socket = key.data
                self._idle = [other for other in self._idle if other is not line]
                with suppress(OSError):
                    if line.recv(1):
                        self._idle.append(line)
                        continue
                self._lines.unregister(line)
                line.close()

    def _fork(self) -> socket.socket:
        ours, theirs = socket.socketpair()
        self._lines.register(ours, selectors.EVENT_READ, ours)
        if os.fork() == 0:
            self._listener.close()
            for key in self._lines.get_map().values():
                key.data.close()
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            _work(theirs)
        theirs.close()
        return ours


def _stop(*_: object) -> None:
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    os.setpgid(0, 0)  # A group of its own, so that `_stop` ends the workers and nothing else.
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, _stop)
    try:
        _Daemon().serve()
    finally:
        _stop()
