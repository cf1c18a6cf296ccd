"""The settings that Spark starts with: ours, and over them the user's."""

import os
import re
from pathlib import Path

from udf_registry import machine, redaction
from udf_registry.config import Config, is_local

GPUS = "spark.executor.resource.gpu.amount"
_METASTORE_KEYS = ("hive.metastore.uris", "javax.jdo.option.ConnectionURL")
_METASTORE_CLASSES = [
    f"org.apache.hadoop.hive.metastore.model.M{name}"
    for name in """Table Partition Index Function Constraint RoleMap GlobalPrivilege DBPrivilege TablePrivilege
    TableColumnPrivilege PartitionPrivilege PartitionColumnPrivilege TableColumnStatistics
    PartitionColumnStatistics""".split()
]
# A command is short and shares its cores with inference. So the optimizing compiler is kept for code that handles
# many rows, and the collector has no concurrent threads.
_JAVA_OPTIONS = (
    "-XX:+UseParallelGC -XX:GCTimeRatio=19 -XX:Tier4InvocationThreshold=100000 "
    "-XX:Tier4MinInvocationThreshold=10000 -XX:Tier4CompileThreshold=150000 -XX:Tier4BackEdgeThreshold=150000"
)


def _heap_mb() -> int:
    return min(max(machine.memory() // 2**20 // 8, 1024), 8192)


def _generations() -> str:
    """Left alone, the young generation swells with a job's garbage. This way the heap grows only for what is kept."""
    young = min(96 * max(machine.cores(), 2), _heap_mb() // 3)
    return f"-Xmn{young}m -Xms{2 * young}m"


def spark_settings(config: Config, jars: list[Path]) -> dict[str, str]:
    has_metastore = any(key.endswith(_METASTORE_KEYS) for key in config.spark)
    settings = {
        "spark.app.name": "udf-registry",
        "spark.master": f"local[{machine.cores()}]",
        "spark.driver.memory": f"{_heap_mb()}m",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.catalogImplementation": "hive" if has_metastore else "in-memory",
        "spark.sql.warehouse.dir": config.storage,
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.sql.sources.default": "delta",
        "spark.sql.artifact.isolation.enabled": "false",  # Or else each session would get workers of its own.
        "spark.python.daemon.module": "udf_registry.spark.daemon",
        "spark.python.unix.domain.socket.enabled": "false",
        "spark.databricks.delta.snapshotPartitions": "1" if is_local(config.master) else "2",
    }
    if not any(key.endswith("JavaOptions") for key in config.spark):
        sizes = "" if "spark.driver.memory" in config.spark else _generations()  # They might not fit the user's heap.
        settings["spark.driver.defaultJavaOptions"] = f"{_JAVA_OPTIONS} {sizes}"
    if config.spark.get("spark.hadoop.datanucleus.schema.autoCreateAll") == "true":
        # Left to itself it makes each table at first need, within a transaction, and deadlocks on PostgreSQL.
        settings["spark.hadoop.datanucleus.autoStartMechanism"] = "Classes"
        settings["spark.hadoop.datanucleus.autoStartClassNames"] = ",".join(_METASTORE_CLASSES)
        settings["spark.hadoop.hive.metastore.schema.verification"] = "false"
    lists = {  # A user's entries are added to ours.
        "spark.sql.extensions": ["io.delta.sql.DeltaSparkSessionExtension"],
        "spark.driver.extraClassPath": [str(jar) for jar in jars],
    }
    if is_local(config.master) or re.match(r"local-cluster|spark://(localhost|127\.0\.0\.1):", config.master):
        settings |= {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"}
    if is_local(config.master):  # On one machine, the default of 200 more than doubles the time of a small statement.
        settings["spark.sql.shuffle.partitions"] = str(machine.cores())
        # Each sort and join would take pages of 64 MB for a few rows, and fill the heap before it used the disk.
        settings["spark.buffer.pageSize"] = "4m"
        settings["spark.shuffle.spill.maxSizeInBytesForSpillThreshold"] = str(64 * 2**20)
        settings["spark.sql.sources.parallelPartitionDiscovery.parallelism"] = str(machine.cores())  # For VACUUM.
    else:
        lists["spark.jars"] = [jar.as_uri() for jar in jars]
        for name, value in machine.cache_environment(config.model_cache).items():
            settings[f"spark.executorEnv.{name}"] = value
    if secret := [re.escape(key) for key, value in config.spark.items() if redaction.scrub(value) != value]:
        settings["spark.redaction.regex"] = "|".join(["(?i)secret|password|token|access[.]?key", *secret])
    settings |= config.spark
    for key, ours in lists.items():
        settings |= added(config.spark, key, ours)
    return settings


def added(settings: dict[str, str], key: str, entries: list[str]) -> dict[str, str]:
    """A setting that is a list, with `entries` ahead of those that it has."""
    separator = os.pathsep if key.lower().endswith("path") else ","
    return {key: separator.join(filter(None, [*entries, settings.get(key)]))}


def for_the_launcher(settings: dict[str, str]) -> dict[str, str]:
    """Those that the JVM needs in order to start. They show in the process list, so the rest follow by socket."""
    early = ("spark.driver.", "spark.master", "spark.jars", "spark.submit.", "spark.kerberos.", "spark.app.name")
    return {key: value for key, value in settings.items() if key.startswith(early)}
