"""A project in a Spark session: its functions, and the tables and views of its warehouse."""

import atexit
import re
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from udf_registry import machine
from udf_registry.catalog.store import View
from udf_registry.catalog.warehouse import Warehouse
from udf_registry.config import Config, load_config
from udf_registry.errors import ProjectError
from udf_registry.functions import trained
from udf_registry.functions.calls import called
from udf_registry.functions.library import Library
from udf_registry.functions.models import Models
from udf_registry.packaging import package_zip
from udf_registry.spark import cluster
from udf_registry.spark.errors import explain
from udf_registry.spark.start import start_spark
from udf_registry.spark.storage import open_place


def register(
    spark: SparkSession,
    project_dir: str | Path = ".",
    target: str | None = None,
    functions: Iterable[str] | None = None,
) -> None:
    """Adds the project's SQL functions, or only those named, to a session of yours.

    A model is downloaded when a row first needs it. `classify`'s is fetched and logged to MLflow now.
    """
    if not cluster.is_one_machine(spark):
        spark.sparkContext.addPyFile(str(package_zip()))
    library = Library(spark, Models(load_config(project_dir, target)))
    library.register(library.declared if functions is None else functions)


def session(project_dir: str | Path = ".", target: str | None = None) -> SparkSession:
    """A session with Delta, the project's functions and its tables, in the project's schema."""
    workspace = Workspace(load_config(project_dir, target), managed=False)
    workspace.library.register(workspace.library.declared)
    workspace.warehouse.attach(workspace.warehouse.named_in(None))
    return workspace.spark


def log_model(function: str, name: str | None = None, project_dir: str | Path = ".", target: str | None = None) -> str:
    """Logs one of the project's functions to MLflow as a pyfunc, with its weights and settings.

    It is registered as `name`, or else as `<schema>.<function>`. Returns the version's URI. The same function with the
    same model and settings is logged only once.
    """
    machine.turn_telemetry_off()
    from udf_registry.functions import mlflow_saving, mlflow_store

    models = Models(config := load_config(project_dir, target))
    model = models.resolve(function)
    if model.stored or model.name != function:
        raise ProjectError(f"{function} has no model of its own to log. It runs {model.model}.")
    name = name or trained.registered_name(config, model.name)
    save = partial(mlflow_saving.save_function, models.declared[model.name].task, model.spec)
    return (
        f"models:/{name}/{mlflow_store.Store(config.warehouse).log_once(name, {'function': model.fingerprint}, save)}"
    )


class Workspace:
    """A session in which only what some SQL needs is registered and attached."""

    def __init__(
        self, config: Config, models: Models | None = None, managed: bool = True, serving: bool = False
    ) -> None:
        self.config, self.models = config, models or Models(config)
        self.spark = start_spark(config)
        self.library = Library(self.spark, self.models, remembers=serving)
        try:
            self.warehouse = Warehouse(self.spark, config, managed)
        except (PySparkException, Py4JJavaError) as error:
            raise ProjectError(f"the warehouse or its metastore cannot be opened: {explain(error)}") from error
        if not cluster.is_one_machine(self.spark):  # For the planner's intermediate rows.
            self.spark.sparkContext.setCheckpointDir((self.warehouse.store.place / "cache/.pins").path)
            folder = str(self.spark.sparkContext.getCheckpointDir())
            atexit.register(open_place(self.spark, folder).remove)

    def make_ready(self, sql: str) -> None:
        declared = self.library.declared
        browsing = re.match(r"\s*(show|desc|describe)\b", sql, re.IGNORECASE)
        relations = self.warehouse.named_in(None if browsing else sql)
        texts = (sql, *(stored.sql for stored in relations.values() if isinstance(stored, View)))
        names = {name for text in texts for name in called(text, declared)}
        if browsing:
            self.library.register(declared if re.search(r"\bfunctions?\b", sql, re.IGNORECASE) else names)
        else:
            self.library.prepare(names)
        if "translate" in sql.lower():  # Even the calls that look like Spark's own, so that a mistaken one is refused.
            self.library.register(["translate"])
        self.warehouse.attach(relations)
