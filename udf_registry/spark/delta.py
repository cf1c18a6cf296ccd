"""Delta tables in folders."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from delta import DeltaTable
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType

from udf_registry.names import identifier, literal
from udf_registry.places import Place, last_commit
from udf_registry.spark.internals import Jvm, items

_MAPPING = "delta.columnMapping.mode"
_NEEDS_MAPPING = re.compile(r"[ ,;{}()\n\t=]")  # Delta takes these in a column's name only with column mapping.


def write(frame: DataFrame, table: Place, mode: str, partition_by: Sequence[str] = (), **options: str) -> None:
    if _allow_names(frame, table):
        options[_MAPPING] = "name"
    writer = frame.write.format("delta").mode(mode).options(**options)
    (writer.partitionBy(*partition_by) if partition_by else writer).save(table.path)


def replace(frame: DataFrame, table: Place, partition_by: Sequence[str] = ()) -> None:
    write(frame, table, "overwrite", partition_by, overwriteSchema="true", partitionOverwriteMode="static")


def merge(frame: DataFrame, table: Place, keys: Sequence[str]) -> None:
    """NULL keys are equal, and new columns are added."""
    _allow_names(frame, table)
    same = " and ".join(f"old.{identifier(key)} <=> new.{identifier(key)}" for key in keys)
    merging = DeltaTable.forPath(frame.sparkSession, table.path).alias("old").merge(frame.alias("new"), same)
    merging.withSchemaEvolution().whenMatchedUpdateAll().whenNotMatchedInsertAll().execute()


def _allow_names(frame: DataFrame, table: Place) -> bool:
    names: list[str] = []
    json.loads(frame.schema.json(), object_hook=lambda field: names.append(str(field.get("name", ""))))
    needed = bool(_NEEDS_MAPPING.search("".join(names)))
    spark = frame.sparkSession
    # A table that exists takes no properties from a write.
    if needed and last_commit(table) is not None and not metadata(spark, table).configuration().contains(_MAPPING):
        spark.sql(f"alter table delta.{identifier(table.path)} set tblproperties ('{_MAPPING}' = 'name')")
    return needed


def metadata(spark: SparkSession, table: Place) -> Any:
    """Delta's own record of the newest version's schema, partitioning and description."""
    jvm = Jvm(spark)
    return jvm.sql("delta.DeltaLog").forTableWithSnapshot(jvm.session, table.path)._2().metadata()


def partition_columns(spark: SparkSession, table: Place) -> list[str]:
    return items(metadata(spark, table).partitionColumns())


def describe(spark: SparkSession, table: Place, comment: str, columns: Mapping[str, str]) -> None:
    """Sets those comments that differ. `columns` are by their names in lower case."""
    if not comment and not columns:
        return
    now, name = metadata(spark, table), f"delta.{identifier(table.path)}"
    if comment and now.description() != comment:
        spark.sql(f"comment on table {name} is {literal(comment)}")
    changes = [
        f"{identifier(field['name'])} comment {literal(wanted)}"
        for field in json.loads(now.schemaString())["fields"]
        if (wanted := columns.get(field["name"].lower())) and wanted != field["metadata"].get("comment")
    ]
    if changes:
        spark.sql(f"alter table {name} alter column {', '.join(changes)}")


def read(spark: SparkSession, table: Place) -> DataFrame | None:
    """The table as it is now, whatever is written to it later."""
    if (version := last_commit(table)) is None:
        return None
    return spark.read.format("delta").option("versionAsOf", version).load(table.path)


def _last_action(table: Place, kind: str) -> dict[str, Any]:
    """The first of its kind in the newest commit."""
    lines = ((table / "_delta_log" / f"{last_commit(table) or 0:020}.json").read() or "").split("\n")
    return next((json.loads(line)[kind] for line in lines if line.startswith(f'{{"{kind}"')), {})


def commit_info(table: Place) -> dict[str, Any]:
    return _last_action(table, "commitInfo")


def some_rows(spark: SparkSession, table: Place) -> DataFrame:
    """Those of one new file where that holds them plainly, since listing a table's files takes Delta a second."""
    now, file = metadata(spark, table), _last_action(table, "add").get("path")
    if not file or now.configuration().contains(_MAPPING) or not now.partitionColumns().isEmpty():
        return spark.read.format("delta").load(table.path)
    return spark.read.schema(StructType.fromJson(json.loads(now.schemaString()))).parquet((table / file).path)


def rows_last_written(table: Place) -> int:
    return int(commit_info(table)["operationMetrics"].get("numOutputRows", 0))


def compact(spark: SparkSession, table: Place, below: int) -> None:
    """Merges the files that are smaller than `below` bytes, and deletes those replaced long ago."""
    with _setting(spark, "optimize.minFileSize", str(below)), _setting(spark, "optimize.maxFileSize", str(8 * below)):
        DeltaTable.forPath(spark, table.path).optimize().executeCompaction()
    DeltaTable.forPath(spark, table.path).vacuum()


def vacuum_now(spark: SparkSession, table: Place) -> None:
    """Deletes every file that the newest version does not hold."""
    with _setting(spark, "retentionDurationCheck.enabled", "false"):
        DeltaTable.forPath(spark, table.path).vacuum(0)


@contextmanager
def _setting(spark: SparkSession, name: str, value: str) -> Iterator[None]:
    spark.conf.set(f"spark.databricks.delta.{name}", value)
    try:
        yield
    finally:
        spark.conf.unset(f"spark.databricks.delta.{name}")
