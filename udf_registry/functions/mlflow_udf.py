"""Running an MLflow model through `mlflow.pyfunc.spark_udf`, loaded once a worker."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import cachetools
import mlflow
import pandas as pd
from pyspark.sql import SparkSession
from pyspark.sql.types import StructType

from udf_registry.errors import ProjectError, RowError, brief
from udf_registry.functions.mlflow_store import quietly
from udf_registry.functions.stored import StoredModel
from udf_registry.inference.rows import Infer, Row
from udf_registry.spark.errors import explain

# spark_udf's function loads its model, then yields a result for each batch that it is fed. Spark would start it
# anew for each task; a worker that keeps it suspended keeps the model.
_RUNNING: cachetools.LRUCache[str, tuple[list[pd.Series], Iterator[Any]]] = cachetools.LRUCache(4)
_LOADED: cachetools.LRUCache[str, Any] = cachetools.LRUCache(4)


@quietly()
def wrap(
    spark: SparkSession, stored: StoredModel, returns: str | None, env_manager: str, options: Any = None
) -> tuple[Infer, str]:
    """The model as a function of rows, and its SQL type: `returns`, or its signature's, or else string."""
    try:
        if returns is None and not mlflow.models.Model.load(stored.folder).get_output_schema():
            returns = "string"
        udf = mlflow.pyfunc.spark_udf(spark, stored.folder, returns, env_manager, model_config=options)
    except Exception as error:
        raise ProjectError(f"MLflow cannot use the model: {explain(error)}") from error
    sql_type = StructType().add("x", udf.returnType).toDDL().removeprefix("x ")
    return _Scorer(f"{stored.identity} {returns} {env_manager} {options}", udf.func), sql_type


@dataclass(frozen=True)
class _Scorer:
    key: str
    score_batches: Callable[[Iterator[pd.Series]], Iterator[Any]]

    def __call__(self, rows: list[Row]) -> list[Any]:
        if (running := _RUNNING.pop(self.key, None)) is None:
            inbox: list[pd.Series] = []
            running = inbox, self.score_batches(_drain(inbox))
        inbox, outputs = running
        inbox.append(pd.Series([row[0] for row in rows], dtype=object))
        try:
            with _loading_once():
                output = next(outputs)
        except Exception as error:
            if inbox:  # It never asked for the batch.
                raise ProjectError(f"the MLflow model did not load: {type(error).__name__}: {brief(error)}") from error
            if len(rows) == 1:
                return [RowError(f"the MLflow model raised {type(error).__name__}: {brief(error).rstrip('.')}.")]
            return self(rows[: len(rows) // 2]) + self(rows[len(rows) // 2 :])
        _RUNNING[self.key] = running
        if len(output) != len(rows):
            raise ProjectError(f"the MLflow model gave {len(output)} results for {len(rows)} texts.")
        return list(output.to_dict("records") if isinstance(output, pd.DataFrame) else output.tolist())


@contextmanager
def _loading_once() -> Iterator[None]:
    """A row that raises ends spark_udf's function. The next one is handed the model that is already loaded."""
    original = mlflow.pyfunc.load_model
    mlflow.pyfunc.load_model = cachetools.cached(_LOADED, key=lambda *args, **options: repr((args, options)))(original)
    try:
        yield
    finally:
        mlflow.pyfunc.load_model = original


def _drain(inbox: list[pd.Series]) -> Iterator[pd.Series]:
    while True:
        yield inbox.pop()
