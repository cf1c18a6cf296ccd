"""A project's functions in one Spark session. Each is resolved and registered when first asked for."""

from collections.abc import Iterable

from pyspark.sql import SparkSession

from udf_registry import machine
from udf_registry.config import FILE, Config
from udf_registry.errors import ProjectError, nearest
from udf_registry.functions.declarations import declarations, usage
from udf_registry.functions.resolve import Function, blame, resolve
from udf_registry.functions.udfs import make_udf
from udf_registry.spark.registry import Registry


class Library:
    def __init__(self, spark: SparkSession, config: Config) -> None:
        machine.turn_telemetry_off()
        self._spark, self._config = spark, config
        self._registry = Registry(spark)
        self.declared = declarations(config)
        self.registered: dict[str, Function] = {}
        for name in self.declared:
            if name != "translate" and self._registry.belongs_to_spark(name):
                raise ProjectError(f"functions.{name}: Spark has a function of that name. Choose another.", FILE)

    def register(self, names: Iterable[str]) -> None:
        for name in sorted(set(names).difference(self.registered)):
            if name not in self.declared:
                raise ProjectError(f"no function '{name}'. {nearest(name, self.declared)}")
            declaration = self.declared[name]
            function = resolve(declaration, self._config, self._spark)
            udf, parameters = make_udf(self._spark, function), function.parameters
            self._registry.add(name, udf, parameters, usage(name, parameters), declaration.task.doc, function.languages)
            self.registered[name] = function

    def prepare(self, names: Iterable[str]) -> None:
        """Registers the functions, and gets their models ready before any row waits for them."""
        for name in sorted(names):
            self.register([name])
            try:
                self.registered[name].prepare()
            except ProjectError as error:
                raise blame(self.declared[name], self._config, error) from error
