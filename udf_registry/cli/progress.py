"""Progress of inference: a bar on a terminal, plain lines elsewhere."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from udf_registry.cli.common import say
from udf_registry.runner.results import Inference

_LINE_SECONDS = 15
_USAGE = {"device": "{}", "precision": "{}", "tokens_per_second": "{:,} tokens/s", "padding": "{:.0%} padding"}
_USAGE |= {
    "peak_memory_mb": "{:,} MB",
    "gpu_peak_memory_mb": "{:,} MB on the GPU",
    "gpu_utilization": "GPU {:.0%} busy",
}


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def describe(inference: Inference) -> str:
    count = inference.count
    took = f" in {count.seconds:.1f} s" if count.inferred else ""
    causes = "".join(f"\n  {times:,} failed: {cause}" for cause, times in count.failures.most_common(3))
    failed = f", {inference.failed:,} failed" if inference.failed else ""
    measured = count.usage.as_json(count.seconds)
    used = ", ".join(form.format(measured[key]) for key, form in _USAGE.items() if measured[key] is not None)
    line = f"{inference.function}: {count.inferred:,} inferred{took}, {inference.cached:,} cached{failed}"
    return line + (used and f" ({used})") + causes


@contextmanager
def progress(function: str, total: int) -> Iterator[Callable[[float], None]]:
    start = last_line = time.monotonic()
    done = before = 0.0
    on_terminal = sys.stderr.isatty()
    columns = TextColumn(f"     {function}"), BarColumn(), TextColumn("{task.description}")
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False, refresh_per_second=2)
    task = bar.add_task(f"0 of {total:,}", total=total)

    def advance(rows: float) -> None:
        nonlocal start, before, done, last_line
        is_first, done, now = not done, min(done + rows, total), time.monotonic()
        rate = (done - before) / (now - start)
        if is_first:  # From here on the rate leaves out the model's loading.
            start, before = now, done
        if rate:
            speed = f"{rate:,.{1 if rate >= 1 else 2}f} rows/s"
            state = f"{done:,.0f} of {total:,}, {speed}, {duration((total - done) / rate)} left"
            bar.update(task, completed=done, description=state)
            if not on_terminal and now - last_line >= _LINE_SECONDS:
                say(f"     {function}: {state}")
                last_line = now

    if on_terminal:
        with bar:
            yield advance
    else:
        say(f"     {function}: 0 of {total:,}")
        yield advance
