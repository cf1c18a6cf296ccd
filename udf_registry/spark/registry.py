"""Putting a UDF among Spark's built-in functions.

A UDF that is merely registered loses to a built-in of its name, is refused in stored views, and is missing from
new sessions. One in `FunctionRegistry.builtin` has none of these faults. That registry is internal and JVM-wide.
"""

import json
from collections.abc import Sequence
from functools import cache
from importlib import resources
from typing import Any

from pyspark.sql import SparkSession

from udf_registry.spark.internals import Jvm, items

_OURS = "udf_registry"  # The class name that DESCRIBE FUNCTION shows.
Parameter = tuple[str, str, str | int | None]  # Name, type and default, as Call.java takes them.


@cache
def _call_class(jvm: Any) -> Any:
    """Compiled once a JVM: py4j would confuse two classes of one name."""
    compiler = jvm.org.codehaus.janino.SimpleCompiler()
    compiler.cook(resources.files(__package__).joinpath("Call.java").read_text(encoding="utf-8"))
    return compiler.getClassLoader().loadClass("Call")


class Registry:
    def __init__(self, spark: SparkSession) -> None:
        self._jvm = Jvm(spark)
        self._session = self._jvm.session.sessionState().functionRegistry()
        self._builtin = self._jvm.singleton("catalyst.analysis.FunctionRegistry").builtin()
        self._sample = self._builtin.listFunction().head()
        if not self._builtin.functionExists(self._id("char_translate")):
            self._publish("char_translate", "Spark's translate(input, from, to).", self._builder("translate"))

    def belongs_to_spark(self, name: str) -> bool:
        info = self._builtin.lookupFunction(self._id(name))
        return bool(info.isDefined() and info.get().getClassName() != _OURS)

    def add(
        self, name: str, udf: Any, parameters: Sequence[Parameter], usage: str, doc: str, languages: dict[str, str]
    ) -> None:
        call = _call_class(self._jvm.root).newInstance()
        call.init(usage, self._udf_builder(name, udf))
        for key, kind, default in parameters:
            call.addParameter(key, kind, self._builder("int" if kind == "int" else "string"), default)
        if languages:  # As JSON, since py4j would send a dict entry by entry.
            mapper = self._jvm.root.com.fasterxml.jackson.databind.ObjectMapper()
            call.setLanguages(mapper.readValue(json.dumps(languages), self._jvm.root.java.util.HashMap().getClass()))
        if name == "translate":
            call.setNamesake(self._builder("char_translate"))
        self._publish(name, f"{usage} - {doc}", call)

    def _udf_builder(self, name: str, udf: Any) -> Any:
        """What `spark.udf.register` would put in the session's registry."""
        registry = self._jvm.sql("catalyst.analysis.SimpleFunctionRegistry")()
        udf = udf._unwrapped
        udf._name = name
        self._jvm.sql("classic.UDFRegistration")(self._jvm.session, registry).registerPython(name, udf._judf)
        return registry.lookupFunctionBuilder(items(registry.listFunction())[0]).get()

    def _publish(self, name: str, usage: str, builder: Any) -> None:
        info = self._jvm.sql("catalyst.expressions.ExpressionInfo")(_OURS, None, name, usage, "")
        for registry in (self._builtin, self._session):
            registry.registerFunction(self._id(name), info, builder)

    def _builder(self, name: str) -> Any:
        return self._builtin.lookupFunctionBuilder(self._id(name)).get()

    def _id(self, name: str) -> Any:
        return self._sample.copy(name, self._sample.database(), self._sample.catalog())
