"""A function as a Spark UDF, and what runs inside it on a worker."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark import SparkFiles
from pyspark.sql import SparkSession
from pyspark.sql.functions import arrow_udf, pandas_udf
from pyspark.sql.pandas.types import to_arrow_type
from pyspark.sql.types import DataType, StructType

from udf_registry import machine
from udf_registry.errors import ProjectError, RowError, RunnerError
from udf_registry.functions.resolve import Function
from udf_registry.functions.tally import report
from udf_registry.inference.cores import CORES
from udf_registry.inference.rows import Row, map_rows


def make_udf(spark: SparkSession, function: Function) -> Any:
    returns = DataType.fromDDL(function.returns)
    arrow_type = to_arrow_type(returns)
    cores = executor_cores(spark)

    def results(columns: Sequence[pa.Array]) -> list[Any]:
        rows = list(zip(*(column.to_pylist() for column in columns), strict=True))
        done = run(function, rows, cores)
        for row, result in zip(rows, done, strict=True):
            if isinstance(result, RowError):
                raise RunnerError(f"{function.name}: {result} The text begins {row[0][:60]!r}.")
        return done

    def over_arrow(*columns: pa.Array) -> pa.Array:
        return pa.array(results(columns), arrow_type, from_pandas=True)

    def over_pandas(*columns: pd.Series) -> pd.Series:
        types = (pa.int32() if parameter.type == "int" else pa.string() for parameter in function.parameters)
        return pd.Series(results([pa.array(*pair, from_pandas=True) for pair in zip(columns, types)]), dtype=object)  # noqa: B905

    # A pandas UDF cannot return a struct that is NULL.
    return arrow_udf(over_arrow, returns) if isinstance(returns, StructType) else pandas_udf(over_pandas, returns)


def executor_cores(spark: SparkSession) -> int | None:
    """None where an executor has the whole machine."""
    context = spark.sparkContext
    if context.master.split("[")[0] == "local":
        return context.defaultParallelism
    return int(context.getConf().get("spark.executor.cores") or 0) or None


def run(function: Function, rows: list[Row], cores: int | None) -> list[Any]:
    """On a worker: a result, or a RowError, for each row."""
    machine.turn_telemetry_off()
    CORES.total = min(cores or machine.cores(), machine.cores())
    CORES.board = Path(SparkFiles.getRootDirectory(), ".inferring")

    def counted(work: list[Row]) -> Sequence[Any]:
        start = time.perf_counter()
        try:
            done = function.infer(work)
        except ProjectError as error:
            raise ProjectError(f"{function.name}: {error}") from error
        failed = sum(isinstance(result, RowError) for result in done)
        report(function.name, len(done) - failed, failed, time.perf_counter() - start)
        return done

    return map_rows(rows, counted, function.on_blank)
