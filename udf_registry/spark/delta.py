"""Delta tables in folders."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from delta import DeltaTable
from pyspark.sql import DataFrame, SparkSession

from udf_registry.names import identifier

_MAPPING = "delta.columnMapping.mode"
_NEEDS_MAPPING = re.compile(r"[ ,;{}()\n\t=]")  # Delta takes these in a column's name only with column mapping.


def write(frame: DataFrame, folder: Path, mode: str, **options: str) -> None:
    names: list[str] = []
    json.loads(frame.schema.json(), object_hook=lambda field: names.append(str(field.get("name", ""))))
    if _NEEDS_MAPPING.search("".join(names)):
        options[_MAPPING] = "name"
        spark = frame.sparkSession
        # A table that exists takes no properties from a write.
        if exists(folder) and _MAPPING not in DeltaTable.forPath(spark, str(folder)).detail().collect()[0].properties:
            table = identifier(str(folder))
            spark.sql(f"alter table delta.{table} set tblproperties ('{_MAPPING}' = 'name')")
    frame.write.format("delta").mode(mode).options(**options).save(str(folder))


def _last_commit(folder: Path) -> Path | None:
    return max((folder / "_delta_log").glob("[0-9]" * 20 + ".json"), default=None)


def exists(folder: Path) -> bool:
    """A first write that was killed leaves a folder with no commit."""
    return _last_commit(folder) is not None


def read(spark: SparkSession, folder: Path) -> DataFrame | None:
    """The table as it is now, whatever is written to it later."""
    if (commit := _last_commit(folder)) is None:
        return None
    return spark.read.format("delta").option("versionAsOf", int(commit.stem)).load(str(folder))


def rows_last_written(folder: Path) -> int:
    commit = _last_commit(folder)
    assert commit
    with commit.open(encoding="utf-8") as file:
        return int(json.loads(file.readline())["commitInfo"]["operationMetrics"]["numOutputRows"])


def compact(spark: SparkSession, folder: Path, below: int) -> None:
    """Merges the files that are smaller than `below` bytes, and deletes those replaced long ago."""
    with _setting(spark, "optimize.minFileSize", str(below)), _setting(spark, "optimize.maxFileSize", str(8 * below)):
        DeltaTable.forPath(spark, str(folder)).optimize().executeCompaction()
    DeltaTable.forPath(spark, str(folder)).vacuum()


def vacuum_now(spark: SparkSession, folder: Path) -> None:
    """Deletes every file that the newest version does not hold."""
    with _setting(spark, "retentionDurationCheck.enabled", "false"):
        DeltaTable.forPath(spark, str(folder)).vacuum(0)


@contextmanager
def _setting(spark: SparkSession, name: str, value: str) -> Iterator[None]:
    spark.conf.set(f"spark.databricks.delta.{name}", value)
    try:
        yield
    finally:
        spark.conf.unset(f"spark.databricks.delta.{name}")
