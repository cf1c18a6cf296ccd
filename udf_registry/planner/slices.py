"""Inferring missing inputs in slices of about a minute's work.

Keys are hashes, so a range of keys is a fair sample of the inputs, and no row needs a number.
"""

import time
from collections.abc import Iterator

from pyspark.sql import DataFrame
from pyspark.sql import functions as sf

from udf_registry.functions.function import Function
from udf_registry.functions.udfs import infer_frame
from udf_registry.planner import rates
from udf_registry.planner.pins import Pins
from udf_registry.planner.survey import Survey
from udf_registry.spark.columns import as_fraction
from udf_registry.spark.placement import Placement

_PORTION = 250_000  # Each slice scans the inputs that it is cut from, so a long job is first cut into portions.
_FIRST_GUESS = 150  # Characters a second and a task slot: about that of the slowest default model.
_MOST_GROWTH = 30


def slices(
    function: Function, missing: DataFrame, need: Survey, placement: Placement, seconds: float, pins: Pins
) -> Iterator[DataFrame]:
    """Pinned frames of `key`, `result` and `error`. The next is not begun until the caller has stored this one."""
    spark = missing.sparkSession
    place = as_fraction(sf.col("key"))
    every = pins.pin(missing)
    slots = spark.sparkContext.defaultParallelism
    # The last rate may come from easier text, such as summarize's on rows that were all short.
    rate = min(rates.recall(function.model) or _FIRST_GUESS * slots, 8 * _FIRST_GUESS * slots)
    profile = placement.profile()
    portions = max(1, -(-need.missing // _PORTION))
    for number in range(portions):
        start, stop = number / portions, (number + 1) / portions
        portion = every if portions == 1 else pins.pin(every.where((place >= start) & (place < stop)))
        while start < stop:
            share = max(rate * seconds / max(need.characters, 1), slots / max(need.missing, 1))
            end = stop if start + 1.25 * share >= stop else start + share
            began = time.perf_counter()
            inputs = _dealt(portion.where((place >= start) & (place < end)), placement.partitions)
            done = pins.pin(infer_frame(function, inputs, profile))
            characters, took = (end - start) * need.characters, time.perf_counter() - began
            rates.remember(function.model, characters, took)
            rate = min(max(characters, 1) / took, rate * _MOST_GROWTH)
            yield done
            start = end
        pins.release(portion)


def _dealt(inputs: DataFrame, partitions: int) -> DataFrame:
    """Dealt like cards from a pack sorted by length, so that every partition gets the same work."""
    if partitions == 1:
        return inputs.coalesce(1)
    pack = inputs.coalesce(1).sortWithinPartitions(sf.length("argument0"), "key")
    numbered = pack.withColumn("turn", (sf.monotonically_increasing_id() % partitions).cast("int"))
    return numbered.repartitionById(partitions, "turn").drop("turn")
