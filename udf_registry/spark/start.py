"""Starting a Spark session with Delta."""

import os
import sys

from pyspark import SparkConf, SparkContext
from pyspark.java_gateway import launch_gateway
from pyspark.sql import SparkSession

from udf_registry import machine
from udf_registry.config import Config
from udf_registry.errors import ProjectError
from udf_registry.spark.errors import explain
from udf_registry.spark.java import delta_jars, find_java

# A command is short and shares its cores with inference. So the optimizing compiler is kept for code that handles
# many rows, and the collector has no concurrent threads.
_JAVA_OPTIONS = (
    "-XX:+UseParallelGC -XX:InitialRAMPercentage=5 -XX:Tier4InvocationThreshold=100000 "
    "-XX:Tier4MinInvocationThreshold=10000 -XX:Tier4CompileThreshold=150000 -XX:Tier4BackEdgeThreshold=150000"
)


def start_spark(config: Config) -> SparkSession:
    """Everything that the JVM and its workers print goes to the project's log."""
    jars = delta_jars(find_java(), config.spark.get("spark.jars.ivySettings"))
    settings = _settings(config, [str(jar) for jar in jars])
    machine.turn_telemetry_off()
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    config.log.parent.mkdir(parents=True, exist_ok=True)
    try:
        if SparkContext._gateway is None:
            with config.log.open("ab") as output:
                conf = SparkConf(loadDefaults=False).setAll(list(settings.items()))
                gateway = launch_gateway(conf, {"stdout": output, "stderr": output})
            SparkContext._ensure_initialized(gateway=gateway)
        return SparkSession.builder.config(map=dict(settings)).getOrCreate()
    except Exception as error:
        raise ProjectError(f"Spark did not start: {explain(error)} See {config.log}.") from error


def _settings(config: Config, jars: list[str]) -> dict[str, str]:
    settings = {
        "spark.app.name": "udf-registry",
        "spark.master": f"local[{machine.cores()}]",
        "spark.driver.memory": f"{min(max(machine.memory() // 2**20 // 8, 1024), 8192)}m",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.catalogImplementation": "in-memory",
        "spark.sql.warehouse.dir": str(config.warehouse),
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.sql.sources.default": "delta",
    }
    lists = {  # A user's entries are added to ours.
        "spark.sql.extensions": (",", ["io.delta.sql.DeltaSparkSessionExtension"]),
        "spark.driver.extraClassPath": (os.pathsep, jars),
    }
    if config.spark.get("spark.master", "local").startswith(("local-cluster", "spark:", "yarn", "k8s:")):
        lists["spark.jars"] = (",", jars)
    else:
        settings |= {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.python.daemon.module": "udf_registry.spark.daemon",
            "spark.python.unix.domain.socket.enabled": "false",
            # On one machine, the defaults of 200 and 50 partitions more than double the time of a small statement.
            "spark.sql.shuffle.partitions": str(machine.cores()),
            "spark.databricks.delta.snapshotPartitions": "1",
        }
        if not any(key.endswith("JavaOptions") for key in config.spark):
            settings["spark.driver.defaultJavaOptions"] = _JAVA_OPTIONS
    settings |= config.spark
    for key, (separator, ours) in lists.items():
        settings[key] = separator.join(filter(None, [*ours, config.spark.get(key)]))
    return settings
