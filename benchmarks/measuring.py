"""Running a contender in a process of its own, and watching the memory of all that it starts."""

import multiprocessing
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import Any, TypeVar

import psutil

from tests.helpers import runner, write

R = TypeVar("R")


def isolated(job: Callable[..., R], *args: Any) -> tuple[R, float]:
    """The job's result, and the peak of its processes' resident memory in GB."""
    peak = 0
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        future = pool.submit(job, *args)
        while wait([future], timeout=0.5).not_done:
            started = psutil.Process().children(recursive=True)
            with suppress(psutil.Error):
                # A set, since a child that the JVM is just starting shows the JVM's own memory.
                peak = max(peak, sum(usage.rss for usage in {process.memory_info() for process in started}))
        started = psutil.Process().children(recursive=True)
    psutil.wait_procs([process for process in started if _is_jvm(process)], timeout=10)
    return future.result(), peak / 1e9


def _is_jvm(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.name() == "java"
    return False


def timed(job: Callable[[], R]) -> tuple[R, float]:
    start = time.perf_counter()
    return job(), time.perf_counter() - start


def typical(job: Callable[[], R], at_least: float) -> tuple[R, float]:
    """The median of as many runs as fill `at_least` seconds."""
    runs = [timed(job)]
    while sum(seconds for _, seconds in runs) < at_least:
        runs.append(timed(job))
    return runs[0][0], median(seconds for _, seconds in runs)


def command(root: Path, *arguments: str) -> float:
    """The seconds that `runner` takes, from start to exit."""
    done, seconds = timed(lambda: runner(root, *arguments))
    if done.returncode:
        raise RuntimeError(done.stderr)
    return seconds


def settle_in() -> None:
    """The first build on a machine also saves Spark's class archive, which no later one pays for."""
    with tempfile.TemporaryDirectory() as folder:
        command(write(Path(folder), {"sql/m.sql": "select ner('Oslo') as names"}), "build")
