"""Intermediate rows, held by the executors for the length of one statement."""

from pyspark import StorageLevel
from pyspark.sql import DataFrame

from udf_registry.spark.catalyst import kind
from udf_registry.spark.internals import analyzed


class Pins:
    def __init__(self) -> None:
        self._held: list[DataFrame] = []

    def pin(self, frame: DataFrame) -> DataFrame:
        if kind(analyzed(frame)) == "LogicalRDD":
            return frame
        self._held.append(frame.localCheckpoint(storageLevel=StorageLevel.MEMORY_AND_DISK_DESER))
        return self._held[-1]

    def release(self, frame: DataFrame) -> None:
        analyzed(frame).rdd().unpersist(False)
        self._held = [other for other in self._held if other is not frame]

    def release_all(self) -> None:
        for frame in self._held:
            self.release(frame)
