"""A function with all that a worker needs to run it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from udf_registry.config import Config
from udf_registry.functions.declarations import TEXT, Declaration, Parameter, no_result
from udf_registry.functions.models import Resolved
from udf_registry.inference import languages
from udf_registry.inference.rows import Infer, Row
from udf_registry.inference.spec import TaskSpec

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


@dataclass(frozen=True)
class Function:
    """It is pickled into each task."""

    model: Resolved
    parameters: tuple[Parameter, ...]
    returns: str
    on_blank: Callable[[str], Any]
    infer: Infer

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def languages(self) -> dict[str, str]:
        if not self.model.spec or all(parameter.type != "language" for parameter in self.parameters):
            return {}
        return languages.spellings(code for pair, _ in self.model.spec.pairs for code in pair)


def make_function(declaration: Declaration, model: Resolved, config: Config, spark: "SparkSession") -> Function:
    task, given = declaration.task, declaration.config
    if model.spec and not task.through_mlflow:
        return Function(model, task.parameters, task.returns, task.on_blank, partial(run_task, task.name, model.spec))

    from udf_registry.functions import mlflow_store, mlflow_udf

    if model.spec:
        store = mlflow_store.Store(config.warehouse)
        logged = store.log_classifier(f"{config.schema}.{model.name}", model.spec.model.checkpoint)
        options = {"precision": given.precision, "device": given.device, "batch_tokens": given.batch_tokens or 0}
        infer, _ = mlflow_udf.wrap(spark, logged, task.returns, "local", options)
        return Function(model, task.parameters, task.returns, task.on_blank, infer)
    assert model.stored
    infer, returns = mlflow_udf.wrap(spark, model.stored, given.returns, given.env_manager)
    return Function(model, (TEXT,), returns, no_result, infer)


def run_task(task: str, spec: TaskSpec, rows: list[Row]) -> Sequence[Any]:
    results: Sequence[Any] = getattr(import_module(f"udf_registry.inference.tasks.{task}"), task)(spec, rows)
    return results
