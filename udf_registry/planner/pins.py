"""Intermediate rows, kept for the length of one statement.

On one machine they go to Spark's scratch folder. On a cluster they go to the warehouse, where they outlive an executor.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from py4j.protocol import Py4JJavaError
from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession

from udf_registry.spark import cluster
from udf_registry.spark.catalyst import kind
from udf_registry.spark.internals import analyzed
from udf_registry.spark.storage import open_place


class Pins:
    def __init__(self, spark: SparkSession) -> None:
        self._spark = spark
        self._held: list[DataFrame] = []

    def pin(self, frame: DataFrame) -> DataFrame:
        if kind(analyzed(frame)) == "LogicalRDD":
            return frame
        local = cluster.is_one_machine(self._spark)
        self._held.append(frame.localCheckpoint(True, StorageLevel.DISK_ONLY) if local else _stored(frame))
        return self._held[-1]

    def release(self, frame: DataFrame) -> None:
        rows = analyzed(frame).rdd()
        rows.unpersist(False)
        if (file := rows.getCheckpointFile()).isDefined():
            open_place(self._spark, file.get()).remove()
        self._held = [other for other in self._held if other is not frame]

    def release_all(self) -> None:
        for frame in self._held:
            self.release(frame)


def _stored(frame: DataFrame, tries: int = 3) -> DataFrame:
    """On S3, Spark cannot retry a task whose executor was lost just after it wrote its file. A new checkpoint can."""
    try:
        return frame.checkpoint()
    except Py4JJavaError as error:
        if tries == 1 or "destination file exists" not in str(error):
            raise
        return _stored(frame, tries - 1)


@contextmanager
def pinning(spark: SparkSession) -> Iterator[Pins]:
    pins = Pins(spark)
    try:
        yield pins
    finally:
        pins.release_all()
