"""A function with all that a worker needs to run it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from udf_registry.config import Config
from udf_registry.errors import ProjectError
from udf_registry.functions import trained
from udf_registry.functions.declarations import TEXT, Declaration, Parameter, no_result
from udf_registry.functions.models import UNTRAINED, Resolved
from udf_registry.inference import languages
from udf_registry.inference.rows import Infer, Row
from udf_registry.inference.standalone import run_task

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
    text: int = 0  # The parameter that comes first in a row.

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
    if model.version == UNTRAINED:  # `plan` still needs its type.
        return Function(model, task.parameters, task.returns, task.on_blank, _untrained)
    if not model.stored and not task.through_mlflow:
        infer = partial(run_task, task.code, model.spec)
        return Function(model, task.parameters, task.returns, task.on_blank, infer, task.text)

    from udf_registry.functions import mlflow_saving, mlflow_store, mlflow_udf

    if model.spec:
        checkpoint = model.spec.model.checkpoint
        store, name = mlflow_store.Store(config.warehouse), trained.registered_name(config, model.name)
        save = partial(mlflow_saving.save_classifier, checkpoint, "auto")
        version = store.log_once(name, mlflow_saving.classifier_tags(checkpoint), save)
        device = "auto" if model.spec.model.device == "cuda" else model.spec.model.device
        options = {"precision": given.precision, "device": device, "batch_tokens": given.batch_tokens or 0}
        scorer, _ = mlflow_udf.wrap(spark, store.find(f"models:/{name}/{version}"), task.returns, "local", options)
        return Function(model, task.parameters, task.returns, task.on_blank, scorer)
    assert model.stored
    scorer, returns = mlflow_udf.wrap(spark, model.stored, given.returns, given.env_manager)
    return Function(model, (TEXT,), returns, no_result, scorer)


def _untrained(rows: list[Row]) -> list[Any]:
    raise ProjectError("this classifier has not been trained yet. Build its model first.")
