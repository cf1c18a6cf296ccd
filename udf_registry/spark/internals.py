"""Moving between pyspark's objects and the JVM's own: Scala's sequences, and Catalyst's plans and expressions."""

from typing import Any

from pyspark.sql import DataFrame, SparkSession


class Jvm:
    def __init__(self, spark: SparkSession) -> None:
        self.spark = spark
        self.session: Any = spark._jsparkSession
        self.root: Any = spark._jvm
        self._classes: dict[str, Any] = {}

    def sql(self, name: str) -> Any:
        """A class under org.apache.spark.sql. py4j asks the JVM once for each dot, so it is looked up whole, once."""
        if name not in self._classes:
            self._classes[name] = getattr(self.root, f"org.apache.spark.sql.{name}")
        return self._classes[name]

    def singleton(self, name: str) -> Any:
        return getattr(self.sql(f"{name}$"), "MODULE$")

    def seq(self, items: list[Any]) -> Any:
        return self.root.PythonUtils.toSeq(items).toList()

    def frame(self, plan: Any) -> DataFrame:
        return DataFrame(self.sql("classic.Dataset").ofRows(self.session, plan), self.spark)

    def parse(self, sql: str) -> Any:
        return self.session.sessionState().sqlParser().parsePlan(sql)


def analyzed(frame: DataFrame) -> Any:
    return frame._jdf.queryExecution().analyzed()


def is_command(frame: DataFrame) -> bool:
    return bool(frame._jdf.queryExecution().commandExecuted().nodeName() == "CommandResult")


def items(seq: Any) -> list[Any]:
    return [seq.apply(index) for index in range(seq.size())]
