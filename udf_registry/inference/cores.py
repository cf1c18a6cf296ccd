"""Sharing a machine's cores among the processes that are inferring at this moment.

Each process runs its share of batches side by side, on one copy of the weights. So a query of one partition
uses every core, and a task that ends early leaves its core to the others.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from udf_registry import machine


@dataclass
class Cores:
    total: int
    board: Path | None = None  # A folder in which each busy process keeps a file, named by its process id.

    @contextmanager
    def in_use(self) -> Iterator[None]:
        if self.board is None:
            yield
            return
        self.board.mkdir(exist_ok=True)
        mark = self.board / str(os.getpid())
        mark.touch()
        try:
            yield
        finally:
            mark.unlink(missing_ok=True)

    def share(self) -> int:
        busy = sum(psutil.pid_exists(int(name)) for name in os.listdir(self.board)) if self.board else 1
        return -(-self.total // max(busy, 1))


CORES = Cores(machine.cores())  # A Spark worker narrows this to its executor's cores.
