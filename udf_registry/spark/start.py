"""Starting a Spark session with Delta."""

import os
import subprocess
import sys
import threading
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import IO, Any

from py4j.protocol import Py4JError
from pyspark import SparkConf, SparkContext
from pyspark.java_gateway import launch_gateway
from pyspark.sql import SparkSession

from udf_registry import machine, redaction
from udf_registry.config import Config, is_local
from udf_registry.errors import ProjectError
from udf_registry.spark import class_archive, cluster
from udf_registry.spark.errors import explain
from udf_registry.spark.internals import scratch_folders
from udf_registry.spark.java import find_java, needed_jars
from udf_registry.spark.settings import for_the_launcher, spark_settings

_OPTIONS = "spark.driver.defaultJavaOptions"


def start_spark(config: Config) -> SparkSession:
    """Everything that the JVM and its workers print goes to the project's log."""
    java = find_java()
    settings = spark_settings(config, needed_jars(java, config))
    machine.turn_telemetry_off()
    os.environ["PYSPARK_PYTHON"] = settings.get("spark.pyspark.python") or os.getenv("PYSPARK_PYTHON", sys.executable)
    if (scripts := os.path.dirname(sys.executable)) not in os.get_exec_path():  # MLflow looks for uv there.
        os.environ["PATH"] = os.pathsep.join([*os.get_exec_path(), scripts])
    try:
        if SparkContext._gateway is None:
            if "spark.driver.extraClassPath" not in config.spark:
                archive = class_archive.option(java, settings["spark.driver.extraClassPath"])
                settings[_OPTIONS] = f"{archive} {settings.get(_OPTIONS, '')}"
            _launch(for_the_launcher(settings), config.log)
        if not is_local(config.master) and SparkContext._active_spark_context is None:
            settings = cluster.settings_for(settings, SparkContext._jvm)
        spark = SparkSession.builder.config(map=dict(settings)).getOrCreate()
        for folder in scratch_folders(spark):  # Spark would let every user of the machine read the rows in them.
            folder.chmod(0o700)
        return spark
    except ProjectError:
        raise
    except Exception as error:
        raise ProjectError(f"Spark did not start: {explain(error)} See {config.log}.") from error


def _process(spark: SparkSession) -> Any:
    return spark.sparkContext._gateway.proc  # type: ignore[union-attr]


def is_running(spark: SparkSession) -> bool:
    return _process(spark).poll() is None


def stop_spark(spark: SparkSession) -> None:
    """Returns once the JVM and its workers have gone."""
    process = _process(spark)
    with suppress(Py4JError, OSError):
        spark.stop()
    process.stdin.close()  # The JVM ends with its input.
    try:
        process.wait(20)
    except subprocess.TimeoutExpired:
        process.kill()


def _launch(settings: dict[str, str], log: Path) -> None:
    log.parent.mkdir(parents=True, exist_ok=True)
    # Nearly every command needs pandas, and Python has nothing else to do while the JVM starts.
    importing = threading.Thread(target=import_module, args=["pandas"])
    importing.start()
    with redaction.withheld():
        conf = SparkConf(loadDefaults=False).setAll(list(settings.items()))
        reading, writing = os.pipe()
        threading.Thread(target=_copy, args=(open(reading, "rb"), log), daemon=True).start()  # noqa: SIM115
        try:
            gateway: Any = launch_gateway(conf, {"stdout": writing, "stderr": subprocess.STDOUT})
        finally:
            os.close(writing)
    SparkContext._ensure_initialized(gateway=gateway)
    importing.join()


def _copy(output: IO[bytes], log: Path) -> None:
    with output, log.open("a", encoding="utf-8", buffering=1) as file:
        for line in output:
            file.write(redaction.scrub(line.decode(errors="replace")))
