"""What runs on a worker for one batch of a function's rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyspark import SparkFiles, TaskContext

from udf_registry import machine
from udf_registry.errors import ProjectError, RowError
from udf_registry.functions.function import Function
from udf_registry.functions.memory import remembered
from udf_registry.functions.tally import Reporter
from udf_registry.inference.checkpoints import SHIPPED
from udf_registry.inference.cores import CORES
from udf_registry.inference.gpus import GPU
from udf_registry.inference.meter import METER
from udf_registry.inference.rows import Row, map_rows


@dataclass(frozen=True)
class Work:
    function: Function
    cores: int | None  # Of the executor; None where it has the whole machine.
    remembers: bool = False

    def run(self, columns: Sequence[pa.Array]) -> tuple[list[Any], list[str | None]]:
        """Each row's result, and why it has none where it failed."""
        function, folder = self.function, Path(SparkFiles.getRootDirectory()).absolute()
        self._settle(folder)

        def recalled(work: list[Row]) -> Sequence[Any]:
            return remembered(folder, function.model.fingerprint, self._counted, work)

        rows = list(zip(*(column.to_pylist() for column in columns), strict=True))
        results = map_rows(
            rows, recalled if self.remembers and function.model.cached else self._counted, function.on_blank
        )
        errors = [str(result) if isinstance(result, RowError) else None for result in results]
        return [result if error is None else None for result, error in zip(results, errors, strict=True)], errors

    def _settle(self, folder: Path) -> None:
        """Tells the engine what Spark has given this task."""
        machine.turn_telemetry_off()
        CORES.total = min(self.cores or machine.cores(), machine.cores())
        CORES.board = folder / ".inferring"
        SHIPPED.add(folder)
        if task := TaskContext.get():
            given = task.resources().get("gpu")
            GPU.given, GPU.turn = int(given.addresses[0]) if given else None, task.partitionId()

    def _counted(self, rows: list[Row]) -> Sequence[Any]:
        reporter = Reporter(self.function.name, len(rows))
        METER.set(reporter.meter)
        try:
            done = self.function.infer(rows)
        except ProjectError as error:
            raise ProjectError(f"{self.function.name}: {error}") from error
        reporter.finish(Counter(str(result) for result in done if isinstance(result, RowError)))
        return done
