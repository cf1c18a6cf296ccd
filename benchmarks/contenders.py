"""Each way to run a function. All load their model and warm up on other rows before the clock starts."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks import peers
from benchmarks.measuring import typical
from benchmarks.workloads import WORKLOADS
from udf_registry import machine
from udf_registry.config import load_config
from udf_registry.functions.declarations import TASKS
from udf_registry.functions.models import Models
from udf_registry.inference.rows import Row
from udf_registry.inference.standalone import run_task

_SECONDS = 12  # A quicker job is repeated.


@dataclass(frozen=True)
class Run:
    outputs: list[Any]
    seconds: float
    note: str = ""


def project(folder: str, function: str, precision: str = "auto") -> Path:
    Path(folder, "runner.yml").write_text(f"functions: {{{function}: {{precision: {precision}}}}}")
    return Path(folder)


def engine(function: str, rows: list[Row], warm_up: list[Row], precision: str = "auto") -> Run:
    with tempfile.TemporaryDirectory() as folder:
        spec = Models(load_config(project(folder, function, precision))).resolve(function).spec
    run_task(TASKS[function].code, spec, warm_up)
    outputs, seconds = typical(lambda: run_task(TASKS[function].code, spec, rows), _SECONDS)
    return Run(list(outputs), seconds)


def ours(function: str, rows: list[Row], warm_up: list[Row]) -> Run:
    from udf_registry.bootstrap import Workspace

    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(load_config(project(folder, function)))
        workspace.library.prepare([function])
        call = WORKLOADS[function].call.format(function)
        _select(workspace.spark, call, warm_up, 0)
        return _select(workspace.spark, call, rows)


def peer(
    function: str, rows: list[Row], tuning: list[Row], batch_sizes: tuple[int, ...], precision: str = "float32"
) -> Run:
    """At the best of the batch sizes."""
    from udf_registry.spark.start import start_spark

    with tempfile.TemporaryDirectory() as folder:
        spark = start_spark(load_config(folder))

        def run(some: list[Row], batch_size: int, at_least: float) -> Run:
            spark.udf.register("peer", peers.make_udf(function, batch_size, precision))
            return _select(spark, "peer(text, second)", some, at_least)

        run([(row[0][:200], *row[1:]) for row in tuning[: machine.cores()]], 1, 0)
        if len(batch_sizes) == 1:
            return run(rows, batch_sizes[0], 0)
        trials = {size: run(tuning, size, 2).seconds for size in batch_sizes}
        best = min(trials, key=trials.__getitem__)
        expert = run(rows, best, _SECONDS)
    rates = ", ".join(f"{size}: {len(tuning) / seconds:.3g}" for size, seconds in trials.items())
    return Run(expert.outputs, expert.seconds, f"batch {best} (tuning, rows/s at {rates})")


def _select(spark: Any, call: str, rows: list[Row], at_least: float = _SECONDS) -> Run:
    """Everyone gets the same partitions: one a core, dealt by length so that they end together."""
    numbered = sorted(
        ((index, row[0], str(row[-1]) * (len(row) > 1)) for index, row in enumerate(rows)), key=lambda row: len(row[1])
    )
    dealt = [numbered[index :: machine.cores()] for index in range(machine.cores())]
    partitions = spark.sparkContext.parallelize(dealt, len(dealt)).flatMap(iter)
    frame = spark.createDataFrame(partitions, "id int, text string, second string").localCheckpoint()
    frame.createOrReplaceTempView("texts")
    found, seconds = typical(lambda: spark.sql(f"select id, {call} as result from texts").toArrow(), at_least)
    return Run(found.sort_by("id")["result"].to_pylist(), seconds)
