"""Running an MLflow model through `mlflow.pyfunc.spark_udf`, loaded once a worker."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import cachetools
import mlflow
import pandas as pd
from packaging.requirements import InvalidRequirement, Requirement
from pyspark.sql import SparkSession
from pyspark.sql.types import DataType, StructType

from udf_registry.errors import ProjectError, RowError, brief
from udf_registry.functions.mlflow_store import quietly
from udf_registry.functions.stored import StoredModel
from udf_registry.inference.gpus import GPU
from udf_registry.inference.rows import Infer, Row
from udf_registry.spark.errors import explain

# spark_udf's function loads its model, then yields a result for each batch that it is fed. Spark would start it
# anew for each task; a worker that keeps it suspended keeps the model.
_RUNNING: cachetools.LRUCache[str, tuple[str, list[pd.Series], Iterator[Any]]] = cachetools.LRUCache(4)
_LOADED: cachetools.LRUCache[str, Any] = cachetools.LRUCache(4)


@quietly()
def wrap(
    spark: SparkSession, stored: StoredModel, returns: str | None, env_manager: str, options: Any = None
) -> tuple[Infer, str]:
    """The model as a function of rows, and its SQL type: `returns`, or its signature's, or else string."""
    try:
        about = mlflow.models.Model.load(stored.folder)
        if (inputs := about.get_input_schema()) and len(inputs.required_input_names()) > 1:
            raise ProjectError(f"it needs the inputs {inputs.required_input_names()}, and a function passes one text.")
        asked, field = _asked_type(about.get_output_schema(), returns)
        udf = mlflow.pyfunc.spark_udf(spark, stored.folder, asked, env_manager, model_config=options)
    except Exception as error:
        raise ProjectError(f"MLflow cannot use the model: {explain(error)}") from error
    sql_type = (
        StructType().add("x", udf.returnType[field].dataType if field else udf.returnType).toDDL().removeprefix("x ")
    )
    needs = Path(stored.folder, "requirements.txt")
    wanted = needs.read_text(encoding="utf-8") if env_manager == "local" and needs.exists() else ""
    return _Scorer(f"{stored.identity} {returns} {env_manager} {options}", udf.func, wanted, field), sql_type


def _asked_type(outputs: Any, returns: str | None) -> tuple[Any, str | None]:
    """The type to ask of spark_udf, and the field of it that is the result, if it is not the whole."""
    if not outputs:
        return returns or "string", None
    first = outputs.inputs[0]
    if len(outputs.inputs) > 1 or not first.name or not isinstance(first.type, mlflow.types.schema.Array):
        return returns, None
    # Asked for an array, spark_udf takes the output's columns for its elements.
    kind = DataType.fromDDL(returns) if returns else mlflow.pyfunc._infer_spark_udf_return_type(outputs)
    return StructType().add(first.name, kind), first.name


def _mismatches(requirements: str) -> str:
    """A sentence on the libraries that are not those which the model was logged with, or nothing."""
    found = []
    for line in requirements.splitlines():
        with suppress(InvalidRequirement):
            wanted = Requirement(line)
            try:
                have = metadata.version(wanted.name)
            except metadata.PackageNotFoundError:
                have = None
            if have is None or not wanted.specifier.contains(have, prereleases=True):
                found.append(f"{wanted} (here: {have or 'none'})")
    advice = "Set `env_manager: uv` for this function to run it in an environment of its own."
    return f" It was logged with {', '.join(found)}. {advice}" if found else ""


def _take_gpu() -> str:
    """Makes the task's GPU the one that a model loads onto."""
    if (device := GPU.device()) != "cpu":
        import torch

        torch.cuda.set_device(device)
        os.environ["MLFLOW_DEFAULT_PREDICTION_DEVICE"] = device.removeprefix("cuda:")
    return device


@dataclass(frozen=True)
class _Scorer:
    key: str
    score_batches: Callable[[Iterator[pd.Series]], Iterator[Any]]
    requirements: str
    field: str | None

    def __call__(self, rows: list[Row]) -> list[Any]:
        device = _take_gpu()
        if (running := _RUNNING.pop(self.key, None)) is None or running[0] != device:
            if running:  # It lies on another GPU.
                _LOADED.clear()
            inbox: list[pd.Series] = []
            running = device, inbox, self.score_batches(_drain(inbox))
        _, inbox, outputs = running
        inbox.append(pd.Series([row[0] for row in rows], dtype=object))
        try:
            with _loading_once():
                output = next(outputs)
        except Exception as error:
            if not inbox and len(rows) > 1:  # Halved until the rows at fault stand alone.
                return self(rows[: len(rows) // 2]) + self(rows[len(rows) // 2 :])
            cause = f"{type(error).__name__}: {brief(error)[:200].rstrip('.')}.{_mismatches(self.requirements)}"
            if inbox:  # It never asked for the batch.
                raise ProjectError(f"the MLflow model did not load: {cause}") from error
            return [RowError(f"the MLflow model raised {cause}")]
        _RUNNING[self.key] = running
        if len(output) != len(rows):
            raise ProjectError(f"the MLflow model gave {len(output)} results for {len(rows)} texts.")
        output = output[self.field] if self.field else output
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
