"""Each way to run a function. All load their model and warm up on other rows before the clock starts."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks import peers
from benchmarks.measuring import timed
from udf_registry import machine
from udf_registry.config import load_config
from udf_registry.functions.declarations import TASKS
from udf_registry.functions.function import run_task
from udf_registry.functions.models import Models


@dataclass(frozen=True)
class Run:
    outputs: list[Any]
    seconds: float
    note: str = ""


def project(folder: str, function: str, precision: str = "auto") -> Path:
    Path(folder, "runner.yml").write_text(f"functions: {{{function}: {{precision: {precision}}}}}")
    return Path(folder)


def engine(function: str, texts: list[str], warm_up: list[str], precision: str = "auto") -> Run:
    with tempfile.TemporaryDirectory() as folder:
        spec = Models(load_config(project(folder, function, precision))).resolve(function).spec
    defaults = tuple(each.default for each in TASKS[function].parameters[1:] if each.default is not None)
    run_task(function, spec, [(text, *defaults) for text in warm_up])
    outputs, seconds = timed(lambda: run_task(function, spec, [(text, *defaults) for text in texts]))
    return Run(list(outputs), seconds)


def ours(function: str, texts: list[str], warm_up: list[str]) -> Run:
    from udf_registry.bootstrap import Workspace

    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(load_config(project(folder, function)))
        workspace.library.prepare([function])
        _select(workspace.spark, function, warm_up)
        return _select(workspace.spark, function, texts)


def peer(function: str, texts: list[str], tuning: list[str], batch_sizes: tuple[int, ...]) -> Run:
    from udf_registry.spark.start import start_spark

    with tempfile.TemporaryDirectory() as folder:
        spark = start_spark(load_config(folder))

        def run(rows: list[str], batch_size: int) -> Run:
            spark.udf.register("peer", peers.make_udf(function, batch_size))
            return _select(spark, "peer", rows)

        run([text[:200] for text in tuning[: machine.cores()]], 1)
        trials = {size: run(tuning, size).seconds for size in batch_sizes} if len(batch_sizes) > 1 else {}
        best = min(batch_sizes, key=lambda size: trials.get(size, 0))
        done = run(texts, best)
    rates = ", ".join(f"{size}: {len(tuning) / seconds:.3g}" for size, seconds in trials.items())
    return Run(done.outputs, done.seconds, f"batch {best}" + (f" (tuning, rows/s at {rates})" if trials else ""))


def _select(spark: Any, function: str, texts: list[str]) -> Run:
    """Everyone gets the same partitions: one a core, dealt by length so that they end together."""
    rows = sorted(enumerate(texts), key=lambda row: len(row[1]))
    dealt = [rows[index :: machine.cores()] for index in range(machine.cores())]
    partitions = spark.sparkContext.parallelize(dealt, len(dealt)).flatMap(iter)
    frame = spark.createDataFrame(partitions, "id int, text string").localCheckpoint()
    frame.createOrReplaceTempView("texts")
    found, seconds = timed(lambda: spark.sql(f"select id, {function}(text) as result from texts").collect())
    return Run([row.asDict(recursive=True)["result"] for row in sorted(found, key=lambda row: row.id)], seconds)
