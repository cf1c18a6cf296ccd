"""A function as a Spark UDF, or over a whole frame."""

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
from pyspark.resource import ResourceProfile
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.functions import arrow_udf, pandas_udf
from pyspark.sql.pandas.types import to_arrow_type
from pyspark.sql.types import ArrayType, BinaryType, DataType, FloatType, StringType, StructType

from udf_registry.errors import RunnerError
from udf_registry.functions.function import Function
from udf_registry.functions.worker import Work
from udf_registry.spark.placement import executor_cores


def make_udf(spark: SparkSession, function: Function, lenient: bool, remembers: bool) -> Any:
    import pandas as pd

    returns = DataType.fromDDL(function.returns)
    arrow_type = to_arrow_type(returns)
    work = Work(function, executor_cores(spark), remembers)

    def results(columns: Sequence[pa.Array]) -> list[Any]:
        values, errors = work.run(columns)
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

    # A pandas UDF cannot return a struct that is NULL, and would take a vector apart.
    if isinstance(returns, StructType) or returns == ArrayType(FloatType()):
        return arrow_udf(over_arrow, returns)  # type: ignore[call-overload]
    return pandas_udf(over_pandas, returns)  # type: ignore[call-overload]


def infer_frame(function: Function, inputs: DataFrame, profile: ResourceProfile | None = None) -> DataFrame:
    """From `key` and the arguments to `key`, `result` and `error`."""
    returns = DataType.fromDDL(function.returns)
    arrow_type = to_arrow_type(returns)
    work = Work(function, executor_cores(inputs.sparkSession))

    def infer(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            values, errors = work.run(batch.columns[1:])
            columns = [batch["key"], pa.array(values, arrow_type, from_pandas=True), pa.array(errors, pa.string())]
            yield pa.record_batch(columns, ["key", "result", "error"])

    schema = StructType().add("key", BinaryType()).add("result", returns).add("error", StringType())
    return inputs.mapInArrow(infer, schema, profile=profile)


def row_failure(function: Function, cause: str, text: str) -> RunnerError:
    return RunnerError(
        f"{function.name}: {cause} The text begins {text[:60]!r}. try_{function.name} gives NULL for such rows."
    )
