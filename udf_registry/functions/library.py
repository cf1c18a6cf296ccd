"""A project's functions in one Spark session. Each is resolved and registered, with its twin, when first asked for."""

import threading
from collections.abc import Iterable

from pyspark.sql import SparkSession

from udf_registry import machine
from udf_registry.config import FILE
from udf_registry.errors import ProjectError
from udf_registry.functions.declarations import SIMILARITY, TRY, usage
from udf_registry.functions.function import Function, make_function
from udf_registry.functions.models import Models
from udf_registry.functions.udfs import make_udf
from udf_registry.inference.prepare import prepare
from udf_registry.spark import cluster
from udf_registry.spark.registry import Registry


class Library:
    def __init__(self, spark: SparkSession, models: Models, remembers: bool = False) -> None:
        """With `remembers`, workers keep recent results."""
        machine.turn_telemetry_off()
        self._spark, self._models, self._remembers = spark, models, remembers
        self._lock = threading.RLock()
        self.registry = Registry(spark)
        self.declared = models.declared
        self.registered: dict[str, Function] = {}
        models.run_on(cluster.has_gpus(spark))
        self.require_free_names()

    def require_free_names(self) -> None:
        for name in self.declared:
            if name != "translate" and any(map(self.registry.belongs_to_spark, (name, TRY + name))):
                place = self._models.expected.get(name) or f"{FILE}: functions.{name}"
                raise ProjectError(f"Spark has a function of that name, {name}. Choose another.", place)

    def register(self, names: Iterable[str]) -> None:
        with self._lock:
            for model in map(self._models.resolve, sorted(names)):
                if model.name not in self.registered:
                    try:
                        function = make_function(self.declared[model.name], model, self._models.config, self._spark)
                    except ProjectError as error:
                        raise self._models.blame(model.name, error) from error
                    self._add(function)

    def prepare(self, names: Iterable[str]) -> None:
        """Also downloads and converts now, with progress, what a worker would otherwise get at its first row."""
        self.register(names := sorted(names))
        if not cluster.is_one_machine(self._spark) and not self._models.config.model_cache:
            return
        for name in names:
            if spec := self._models.resolve(name).spec:
                try:
                    prepare(spec.model)
                except ProjectError as error:
                    raise self._models.blame(name, error) from error

    def renew(self, name: str) -> None:
        """After a classifier has been trained."""
        with self._lock:
            self._models.forget(name)
            self.registered.pop(name, None)

    def _add(self, function: Function) -> None:
        name, task = function.name, self.declared[function.name].task
        if (spec := function.model.spec) and not cluster.is_one_machine(self._spark):
            for model in (spec.model, *(each for _, each in spec.pairs)):
                if model.checkpoint.folder:
                    cluster.ship_folder(self._spark, model.checkpoint.folder, model.checkpoint.version)
        for twin in ("", TRY):
            udf = make_udf(self._spark, function, lenient=bool(twin), remembers=self._remembers)
            doc = f"As {name}, but NULL for a row that cannot be done." if twin else task.doc
            text = usage(twin + name, function.parameters)
            self.registry.add(twin + name, udf, function.parameters, function.text, text, doc, function.languages)
            if name == SIMILARITY.over and self.declared[SIMILARITY.name].task is SIMILARITY:
                text = usage(twin + SIMILARITY.name, SIMILARITY.parameters)
                self.registry.add_cosine(
                    twin + SIMILARITY.name, twin + name, SIMILARITY.parameters, text, SIMILARITY.doc
                )
        self.registered[name] = function
