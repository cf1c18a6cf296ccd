"""The JVM's archive of loaded classes, with which each command starts about five seconds sooner."""

import hashlib
import logging
import os
import shlex
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from py4j.protocol import Py4JError
from pyspark.find_spark_home import _find_spark_home
from pyspark.sql import SparkSession

from udf_registry import machine

log = logging.getLogger(__name__)

_WANTED = "udf_registry.archive"
_KEPT = 4  # Each has 200 MB, and fits one installation of Java and Spark.


def option(java: str, class_path: str) -> str:
    """The JVM's options to use the archive, or to note what should go into it."""
    parts = [Path(java).resolve(), Path(_find_spark_home(), "jars"), *map(Path, class_path.split(os.pathsep))]
    identity = hashlib.sha256(repr([(part, part.stat().st_mtime) for part in parts]).encode()).hexdigest()[:16]
    path = machine.cache_folder() / "classes" / f"{identity}.jsa"
    if path.exists():
        return shlex.quote(f"-XX:SharedArchiveFile={path}")
    return f"-XX:+RecordDynamicDumpInfo {shlex.quote(f'-D{_WANTED}={path}')}"


def save(spark: SparkSession) -> None:
    """Call it after typical work. It does nothing where there is an archive."""
    jvm: Any = spark._jvm
    if not (wanted := jvm.System.clearProperty(_WANTED)) or (path := Path(wanted)).exists():
        return
    with suppress(OSError):  # The work is done, and must not fail for a full or read-only cache folder.
        _dump(spark, path)


def _dump(spark: SparkSession, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        log.info("Saving Spark's classes for a quicker start, once for this machine")
        draft = Path(scratch, path.name)
        try:
            _diagnostic_command(spark, "vmCds", "dynamic_dump", f'"{draft}"')
        except Py4JError:
            log.debug("This JVM saves no archive", exc_info=True)
        draft.touch()  # The JVM ignores an empty one, and no later command tries again.
        draft.replace(path)
    for old in sorted(path.parent.glob("*.jsa"), key=os.path.getmtime)[:-_KEPT]:
        old.unlink(missing_ok=True)


def _diagnostic_command(spark: SparkSession, name: str, *words: str) -> None:
    gateway: Any = spark.sparkContext._gateway
    jvm = gateway.jvm

    def array(kind: Any, *values: Any) -> Any:
        made = gateway.new_array(kind, len(values))
        for index, value in enumerate(values):
            made[index] = value
        return made

    arguments = array(jvm.Object, array(jvm.String, *words))
    server = jvm.java.lang.management.ManagementFactory.getPlatformMBeanServer()
    target = jvm.javax.management.ObjectName("com.sun.management:type=DiagnosticCommand")
    call = array(jvm.Object, target, name, arguments, array(jvm.String, "[Ljava.lang.String;"))
    # By its interface, since the class itself is closed to py4j.
    methods = jvm.java.lang.Class.forName("javax.management.MBeanServer").getMethods()
    next(method for method in methods if method.getName() == "invoke").invoke(server, call)
