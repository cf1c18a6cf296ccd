"""Counting a call's distinct inputs against the results at hand. Only the totals reach the driver."""

import re
from dataclasses import dataclass
from functools import reduce

from pyspark.sql import DataFrame
from pyspark.sql import functions as sf

from udf_registry.spark.columns import is_blank

# Below these, the keys and their results are broadcast, and a large cache is scanned but never shuffled.
_FEW_ROWS, _FEW_CHARACTERS = 100_000, 20_000_000
_FEW_VECTORS = 5_000  # A vector has kilobytes, however short its text.


@dataclass(frozen=True)
class Survey:
    inputs: int  # Blank texts aside, which no model sees.
    missing: int
    characters: int  # Of the missing.
    complete: bool  # Not even a blank text is missing.
    doubled: bool  # The result of some input is there twice.


def are_few(inputs: DataFrame) -> bool:
    head = inputs.select(sf.length("argument0").alias("size")).limit(_FEW_ROWS + 1)
    rows, characters = head.select(sf.count("*"), sf.sum("size")).collect()[0]
    return bool(rows <= _FEW_ROWS and (characters or 0) <= _FEW_CHARACTERS)


def stack(frames: list[DataFrame]) -> DataFrame:
    return reduce(DataFrame.union, frames)


def narrowed(results: DataFrame, inputs: DataFrame, few: bool) -> DataFrame:
    return results.join(sf.broadcast(inputs.select("key")), "key", "semi") if few else results


def for_joining(results: DataFrame, need: Survey, few: bool) -> DataFrame:
    """Spark takes an array for a few bytes, and would broadcast many vectors of its own accord."""
    if need.inputs > _FEW_VECTORS and re.search("array<(float|double)>", results.schema.simpleString()):
        return results.hint("merge")
    return sf.broadcast(results) if few else results


def sizes(inputs: DataFrame) -> DataFrame:
    """`key`, and `size`: the text's length, or 0 if it is blank."""
    text = sf.col("argument0")
    return inputs.select("key", sf.when(is_blank(text), 0).otherwise(sf.length(text)).alias("size"))


def survey(sized: DataFrame, at_hand: DataFrame) -> Survey:
    # One shuffle of keys finds the distinct inputs and matches them. A result at hand is a row of size -1.
    keys = sized.union(at_hand.select("key", sf.lit(-1))).groupBy("key")
    needed = keys.agg(sf.max("size").alias("size"), sf.count_if(sf.col("size") < 0).alias("found")).where("size >= 0")
    inputs, missing, characters, fewest, most = needed.selectExpr(
        "count_if(size > 0)",
        "count_if(size > 0 and found = 0)",
        "sum(if(found = 0, size, 0))",
        "min(found)",
        "max(found)",
    ).collect()[0]
    return Survey(inputs, missing, characters or 0, complete=fewest != 0, doubled=(most or 0) > 1)
