"""Moving between pyspark's objects and the JVM's own: Scala's sequences, and Catalyst's plans and expressions."""

from functools import cache
from importlib import resources
from pathlib import Path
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

    def activate(self) -> None:
        """A new thread would otherwise plan with Spark's default settings."""
        self.sql("classic.SparkSession").setActiveSession(self.session)

    def parse(self, sql: str) -> Any:
        return self.session.sessionState().sqlParser().parsePlan(sql)

    def require_query(self, sql: str) -> None:
        """Spark runs a command such as DROP as soon as it reads it."""
        self.session.sessionState().sqlParser().parseQuery(sql)


def compiler_for(jvm: Any, package: str, name: str) -> Any:
    """Spark's own Janino, having compiled one of our Java files."""
    compiler = jvm.org.codehaus.janino.SimpleCompiler()
    compiler.cook(resources.files(package).joinpath(f"{name}.java").read_text(encoding="utf-8"))
    return compiler


@cache
def compiled(jvm: Any, package: str, name: str) -> Any:
    """Once a JVM: py4j would confuse two classes of one name."""
    return compiler_for(jvm, package, name).getClassLoader().loadClass(name)


def scratch_folders(spark: SparkSession) -> list[Path]:
    """Where the driver keeps the rows that it shuffles, sorts and pins."""
    disk = spark.sparkContext._jsc.sc().env().blockManager().diskBlockManager()
    return [Path(folder) for folder in disk.localDirsString()]


def analyzed(frame: DataFrame) -> Any:
    return frame._jdf.queryExecution().analyzed()


def is_command(frame: DataFrame) -> bool:
    return bool(frame._jdf.queryExecution().commandExecuted().nodeName() == "CommandResult")


def items(seq: Any) -> list[Any]:
    return [seq.apply(index) for index in range(seq.size())]
