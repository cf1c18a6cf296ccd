"""A function as a Spark UDF or over a whole frame, and what runs inside either on a worker."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark import SparkFiles
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.functions import arrow_udf, pandas_udf
from pyspark.sql.pandas.types import to_arrow_type
from pyspark.sql.types import BinaryType, DataType, StringType, StructType

from udf_registry import machine
from udf_registry.errors import ProjectError, RowError, RunnerError
from udf_registry.functions.function import Function
from udf_registry.functions.tally import Reporter
from udf_registry.inference.batching import WATCHER
from udf_registry.inference.cores import CORES
from udf_registry.inference.rows import Row, map_rows
from udf_registry.spark.partitions import is_local


def make_udf(spark: SparkSession, function: Function, lenient: bool) -> Any:
    returns = DataType.fromDDL(function.returns)
    arrow_type = to_arrow_type(returns)
    cores = _executor_cores(spark)

    def results(columns: Sequence[pa.Array]) -> list[Any]:
        values, errors = _run(function, columns, cores)
        if not lenient:
            for index, error in enumerate(errors):
                if error is not None:
                    raise row_failure(function, error, columns[0][index].as_py())
        return values

    def over_arrow(*columns: pa.Array) -> pa.Array:
        return pa.array(results(columns), arrow_type, from_pandas=True)

    def over_pandas(*columns: pd.Series) -> pd.Series:
        types = (pa.int32() if parameter.type == "int" else pa.string() for parameter in function.parameters)
        return pd.Series(results([pa.array(*pair) for pair in zip(columns, types, strict=False)]), dtype=object)

    # A pandas UDF cannot return a struct that is NULL.
    if isinstance(returns, StructType):
        return arrow_udf(over_arrow, returns)  # type: ignore[call-overload]
    return pandas_udf(over_pandas, returns)  # type: ignore[call-overload]


def infer_frame(function: Function, inputs: DataFrame) -> DataFrame:
    """From `key` and the arguments to `key`, `result` and `error`."""
    returns = DataType.fromDDL(function.returns)
    arrow_type = to_arrow_type(returns)
    cores = _executor_cores(inputs.sparkSession)

    def infer(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            values, errors = _run(function, batch.columns[1:], cores)
            columns = [batch["key"], pa.array(values, arrow_type, from_pandas=True), pa.array(errors, pa.string())]
            yield pa.record_batch(columns, ["key", "result", "error"])

    return inputs.mapInArrow(
        infer, StructType().add("key", BinaryType()).add("result", returns).add("error", StringType())
    )


def row_failure(function: Function, cause: str, text: str) -> RunnerError:
    return RunnerError(
        f"{function.name}: {cause} The text begins {text[:60]!r}. try_{function.name} gives NULL for such rows."
    )


def _executor_cores(spark: SparkSession) -> int | None:
    """None where an executor has the whole machine."""
    if is_local(spark):
        return spark.sparkContext.defaultParallelism
    return int(spark.conf.get("spark.executor.cores", None) or 0) or None


def _run(function: Function, columns: Sequence[pa.Array], cores: int | None) -> tuple[list[Any], list[str | None]]:
    """On a worker: each row's result, and why it has none where it failed."""
    machine.turn_telemetry_off()
    CORES.total = min(cores or machine.cores(), machine.cores())
    CORES.board = Path(SparkFiles.getRootDirectory(), ".inferring")

    def counted(work: list[Row]) -> Sequence[Any]:
        reporter = Reporter(function.name, len(work))
        WATCHER.set(reporter.progress)
        try:
            done = function.infer(work)
        except ProjectError as error:
            raise ProjectError(f"{function.name}: {error}") from error
        reporter.finish(Counter(str(result) for result in done if isinstance(result, RowError)))
        return done

    results = map_rows(list(zip(*(column.to_pylist() for column in columns), strict=True)), counted, function.on_blank)
    errors = [str(result) if isinstance(result, RowError) else None for result in results]
    return [result if error is None else None for result, error in zip(results, errors, strict=True)], errors
