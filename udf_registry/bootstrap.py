"""A project in a Spark session: its functions, and the tables and views of its warehouse."""

import re
from collections.abc import Iterable
from pathlib import Path

from pyspark.sql import SparkSession

from udf_registry.catalog.warehouse import Warehouse
from udf_registry.config import Config, load_config
from udf_registry.functions.calls import called
from udf_registry.functions.library import Library
from udf_registry.functions.models import Models
from udf_registry.spark.start import start_spark


def register(
    spark: SparkSession,
    project_dir: str | Path = ".",
    target: str | None = None,
    functions: Iterable[str] | None = None,
) -> None:
    """Adds the project's SQL functions, or only those named, to a session of yours.

    A model is downloaded when a row first needs it. `classify`'s is fetched and logged to MLflow now.
    """
    library = Library(spark, Models(load_config(project_dir, target)))
    library.register(library.declared if functions is None else functions)


def session(project_dir: str | Path = ".", target: str | None = None) -> SparkSession:
    """A session with Delta, the project's functions and its tables, in the project's schema."""
    workspace = Workspace(load_config(project_dir, target))
    workspace.library.register(workspace.library.declared)
    workspace.warehouse.attach(workspace.warehouse.named_in(None))
    return workspace.spark


class Workspace:
    """A session in which only what some SQL needs is registered and attached."""

    def __init__(self, config: Config, models: Models | None = None) -> None:
        self.config, self.models = config, models or Models(config)
        self.spark = start_spark(config)
        self.library = Library(self.spark, self.models)
        self.warehouse = Warehouse(self.spark, config.warehouse)
        self.warehouse.use(config.schema)

    def make_ready(self, sql: str) -> None:
        declared = self.library.declared
        browsing = re.match(r"\s*(show|desc|describe)\b", sql, re.IGNORECASE)
        relations = self.warehouse.named_in(None if browsing else sql)
        names = {name for text in (sql, *relations.values()) for name in called(text or "", declared)}
        if browsing:
            self.library.register(declared if re.search(r"\bfunctions?\b", sql, re.IGNORECASE) else names)
        else:
            self.library.prepare(names)
        if "translate" in sql.lower():  # Even the calls that look like Spark's own, so that a mistaken one is refused.
            self.library.register(["translate"])
        self.warehouse.attach(relations)
