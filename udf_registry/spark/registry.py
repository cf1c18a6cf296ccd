"""Putting a UDF among Spark's built-in functions.

A UDF that is merely registered loses to a built-in of its name, is refused in stored views, and is missing from
new sessions. One in `FunctionRegistry.builtin` has none of these faults. That registry is internal and JVM-wide.
"""

import json
from collections.abc import Sequence
from typing import Any

from pyspark.sql import SparkSession

from udf_registry.spark.internals import Jvm, compiled, items

_OURS = "udf_registry"  # The class name that DESCRIBE FUNCTION shows.
Parameter = tuple[str, str, str | int | None, bool]  # Name, type, default and whether it is required.
_CASTS = {"int": "int", "labels": "to_json"}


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
        self,
        name: str,
        udf: Any,
        parameters: Sequence[Parameter],
        text: int,
        usage: str,
        doc: str,
        languages: dict[str, str],
    ) -> None:
        call = self._call(usage, self._udf_builder(name, udf), parameters, text)
        if languages:  # As JSON, since py4j would send a dict entry by entry.
            mapper = self._jvm.root.com.fasterxml.jackson.databind.ObjectMapper()
            call.setLanguages(mapper.readValue(json.dumps(languages), self._jvm.root.java.util.HashMap().getClass()))
        if name == "translate":
            call.setNamesake(self._builder("char_translate"))
        self._publish(name, f"{usage} - {doc}", call)

    def add_cosine(self, name: str, embed: str, parameters: Sequence[Parameter], usage: str, doc: str) -> None:
        call = self._call(usage, self._builder(embed), parameters, 0)
        call.setCombiner(self._builder("vector_cosine_similarity"))
        self._publish(name, f"{usage} - {doc}", call)

    def share(self, name: str, session: Any) -> None:
        """Gives the function as it is now to a JVM session that began earlier."""
        info = self._builtin.lookupFunction(self._id(name)).get()
        session.sessionState().functionRegistry().registerFunction(self._id(name), info, self._builder(name))

    def _call(self, usage: str, builder: Any, parameters: Sequence[Parameter], text: int) -> Any:
        call = compiled(self._jvm.root, "udf_registry.spark", "Call").newInstance()
        call.init(usage, builder, text)
        for key, kind, default, required in parameters:
            call.addParameter(key, kind, self._builder(_CASTS.get(kind, "string")), default, required)
        return call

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
