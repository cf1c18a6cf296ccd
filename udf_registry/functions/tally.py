"""Counting inference where it happens. Workers report each batch to the driver as soon as it is done.

Spark's accumulators would not do: they arrive only when a task ends well, and never from one that a LIMIT stops.
"""

import json
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Listener

from pyspark import TaskContext
from pyspark.sql import SparkSession

_PROPERTY = "udf_registry.tally"


@dataclass
class Count:
    inferred: int = 0
    failed: int = 0
    seconds: float = 0  # During which at least one worker was inferring.
    _until: float = field(default=0, repr=False)

    def add(self, inferred: int, failed: int, seconds: float) -> None:
        now = time.monotonic()
        self.inferred += inferred
        self.failed += failed
        self.seconds += min(seconds, now - self._until)
        self._until = now


@contextmanager
def tally(spark: SparkSession) -> Iterator[dict[str, Count]]:
    """Counts, by function, for the queries that this thread runs within the block."""
    counts: dict[str, Count] = {}
    context, key = spark.sparkContext, secrets.token_hex(16)
    host = str(context.getConf().get("spark.driver.host"))
    listener = Listener((str(context.getConf().get("spark.driver.bindAddress", host)), 0), backlog=256, authkey=key.encode())
    address = json.dumps([host, listener.address[1], key])

    def listen() -> None:
        with listener:
            while True:
                with suppress(OSError, EOFError, AuthenticationError), listener.accept() as connection:
                    if (message := json.loads(connection.recv_bytes())) is None:
                        return
                    counts.setdefault(message[0], Count()).add(*message[1:])

    thread = threading.Thread(target=listen, daemon=True)
    thread.start()
    context.setLocalProperty(_PROPERTY, address)
    try:
        yield counts
    finally:
        _send(address, None)
        thread.join()
        context.setLocalProperty(_PROPERTY, "")


def report(function: str, inferred: int, failed: int, seconds: float) -> None:
    """Called in a worker. It does nothing where no one is counting."""
    task = TaskContext.get()
    if address := task and task.getLocalProperty(_PROPERTY):
        with suppress(OSError, EOFError):  # The query has ended without this batch.
            _send(address, [function, inferred, failed, seconds])


def _send(address: str, message: object) -> None:
    host, port, key = json.loads(address)
    with Client((host, port), authkey=key.encode()) as connection:
        connection.send_bytes(json.dumps(message).encode())
