"""Counting inference where it happens. Workers report to the driver as they go.

Spark's accumulators would not do: they arrive only when a task ends well, and never from one that a LIMIT stops.
"""

import json
import secrets
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Client, Listener
from typing import Any

from pyspark import TaskContext
from pyspark.sql import SparkSession

from udf_registry import machine
from udf_registry.functions.counts import Count
from udf_registry.inference import gpus
from udf_registry.inference.meter import Meter

_PROPERTY = "udf_registry.tally"


class Tally:
    def __init__(self) -> None:
        self.counts: dict[str, Count] = defaultdict(Count)
        self._advance: Callable[[float], None] | None = None

    @contextmanager
    def watched(self, advance: Callable[[float], None]) -> Iterator[None]:
        """`advance` is told of rows as they are done, from another thread."""
        self._advance = advance
        try:
            yield
        finally:
            self._advance = None

    def hear(self, message: dict[str, Any]) -> None:
        if "count" in message:
            self.counts[message["function"]].add(**message["count"])
        if advance := self._advance:
            advance(message["rows"])


@contextmanager
def tally(spark: SparkSession) -> Iterator[Tally]:
    """Counts for the queries that this thread runs within the block."""
    counted, key = Tally(), secrets.token_hex(16)
    context = spark.sparkContext
    host = str(spark.conf.get("spark.driver.host"))
    listener = Listener((str(spark.conf.get("spark.driver.bindAddress", host)), 0), backlog=256)
    address = json.dumps([host, listener.address[1], key])

    def listen() -> None:
        with listener:
            while True:
                with suppress(OSError, EOFError), listener.accept() as connection:
                    # The key comes with the message: the listener's own handshake would take 40 ms each time.
                    given, _, body = (connection.recv_bytes() if connection.poll(10) else b"").partition(b" ")
                    if not secrets.compare_digest(given, key.encode()):
                        continue
                    if (message := json.loads(body)) is None:
                        return
                    counted.hear(message)

    thread = threading.Thread(target=listen, daemon=True)
    thread.start()
    context.setLocalProperty(_PROPERTY, address)
    try:
        yield counted
    finally:
        _send(address, None)
        thread.join()
        context.setLocalProperty(_PROPERTY, "")


class Reporter:
    """One batch on a worker. It does nothing where no one is counting."""

    def __init__(self, function: str, rows: int) -> None:
        task = TaskContext.get()
        self._address = task and task.getLocalProperty(_PROPERTY)
        self._function, self._rows, self._told = function, rows, 0.0
        self._start = self._last = time.monotonic()
        self.meter = Meter(progress=self._progress)

    def _progress(self, fraction: float) -> None:
        if self._address and time.monotonic() - self._last > 0.5:
            gpus.sample(self.meter.usage)
            self._tell(max(self._told, fraction * self._rows))

    def finish(self, failures: Counter[str]) -> None:
        self.meter.usage.peak_bytes = machine.peak_memory()
        gpus.sample(self.meter.usage)
        count = {
            "usage": vars(self.meter.usage),
            "inferred": self._rows - failures.total(),
            "failures": failures,
            "seconds": time.monotonic() - self._start,
        }
        self._tell(self._rows, function=self._function, count=count)

    def _tell(self, done: float, **more: Any) -> None:
        if self._address:
            with suppress(OSError, EOFError):  # The query has ended without this batch.
                _send(self._address, {"rows": done - self._told, **more})
        self._told, self._last = done, time.monotonic()


def _send(address: str, message: object) -> None:
    host, port, key = json.loads(address)
    with Client((host, port)) as connection:
        connection.send_bytes(f"{key} {json.dumps(message)}".encode())
        with suppress(EOFError):
            connection.recv_bytes()  # It closes once the message is counted.
