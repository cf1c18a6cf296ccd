"""Each way to run a function. All load their model and warm up on other rows before the clock starts."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks import peers
from benchmarks.measuring import timed
from benchmarks.workloads import WORKLOADS
from udf_registry import machine
from udf_registry.config import load_config
from udf_registry.functions.declarations import TASKS
from udf_registry.functions.models import Models
from udf_registry.inference.rows import Row
from udf_registry.inference.standalone import run_task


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
    outputs, seconds = timed(lambda: run_task(TASKS[function].code, spec, rows))
    return Run(list(outputs), seconds)


def ours(function: str, rows: list[Row], warm_up: list[Row]) -> Run:
    from udf_registry.bootstrap import Workspace

    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(load_config(project(folder, function)))
        workspace.library.prepare([function])
        call = WORKLOADS[function].call.format(function)
        _select(workspace.spark, call, warm_up)
        return _select(workspace.spark, call, rows)


def peer(
    function: str, rows: list[Row], tuning: list[Row], batch_sizes: tuple[int, ...], plain_rows: int
) -> tuple[Run, Run]:
    """The plain UDF on the first few rows, and the expert's on all."""
    from udf_registry.spark.start import start_spark

    with tempfile.TemporaryDirectory() as folder:
        spark = start_spark(load_config(folder))

        def run(some: list[Row], batch_size: int) -> Run:
            spark.udf.register("peer", peers.make_udf(function, batch_size))
            return _select(spark, "peer(text, second)", some)

        run([(row[0][:200], *row[1:]) for row in tuning[: machine.cores()]], 1)
        trials = {size: run(tuning, size).seconds for size in batch_sizes}
        best = min(trials, key=trials.__getitem__)
        plain, expert = run(rows[:plain_rows], 1), run(rows, best)
    rates = ", ".join(f"{size}: {len(tuning) / seconds:.3g}" for size, seconds in trials.items())
    return plain, Run(expert.outputs, expert.seconds, f"batch {best} (tuning, rows/s at {rates})")


def _select(spark: Any, call: str, rows: list[Row]) -> Run:
    """Everyone gets the same partitions: one a core, dealt by length so that they end together."""
    numbered = sorted(
        ((index, row[0], str(row[-1]) * (len(row) > 1)) for index, row in enumerate(rows)), key=lambda row: len(row[1])
    )
    dealt = [numbered[index :: machine.cores()] for index in range(machine.cores())]
    partitions = spark.sparkContext.parallelize(dealt, len(dealt)).flatMap(iter)
    frame = spark.createDataFrame(partitions, "id int, text string, second string").localCheckpoint()
    frame.createOrReplaceTempView("texts")
    found, seconds = timed(lambda: spark.sql(f"select id, {call} as result from texts").toArrow())
    return Run(found.sort_by("id")["result"].to_pylist(), seconds)
