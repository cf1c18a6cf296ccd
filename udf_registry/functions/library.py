"""A project's functions in one Spark session. Each is resolved and registered, with its twin, when first asked for."""

from collections.abc import Iterable

from pyspark.sql import SparkSession

from udf_registry import machine
from udf_registry.config import FILE
from udf_registry.errors import ProjectError
from udf_registry.functions.declarations import TRY, usage
from udf_registry.functions.function import Function, make_function
from udf_registry.functions.models import Models
from udf_registry.functions.udfs import make_udf
from udf_registry.inference.prepare import prepare
from udf_registry.spark.registry import Registry


class Library:
    def __init__(self, spark: SparkSession, models: Models) -> None:
        machine.turn_telemetry_off()
        self._spark, self._models = spark, models
        self._registry = Registry(spark)
        self.declared = models.declared
        self.registered: dict[str, Function] = {}
        for name in self.declared:
            if name != "translate" and any(map(self._registry.belongs_to_spark, (name, TRY + name))):
                raise ProjectError(f"functions.{name}: Spark has a function of that name. Choose another.", FILE)

    def register(self, names: Iterable[str]) -> None:
        for model in map(self._models.resolve, sorted(names)):
            if model.name in self.registered:
                continue
            declaration = self.declared[model.name]
            try:
                function = make_function(declaration, model, self._models.config, self._spark)
            except ProjectError as error:
                raise self._models.blame(model.name, error) from error
            twin = f"As {model.name}, but NULL for a row that cannot be done."
            for name, doc in ((model.name, declaration.task.doc), (TRY + model.name, twin)):
                udf = make_udf(self._spark, function, lenient=name != model.name)
                self._registry.add(
                    name, udf, function.parameters, usage(name, function.parameters), doc, function.languages
                )
            self.registered[model.name] = function

    def prepare(self, names: Iterable[str]) -> None:
        """Also downloads and converts now, with progress, what a worker would otherwise get at its first row."""
        for name in sorted(names):
            self.register([name])
            if spec := self._models.resolve(name).spec:
                try:
                    prepare(spec.model)
                except ProjectError as error:
                    raise self._models.blame(name, error) from error
