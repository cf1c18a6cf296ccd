"""A table's rows as training examples: cleaned, split and counted in Spark."""

from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql import functions as sf

from udf_registry import limits
from udf_registry.errors import RunnerError
from udf_registry.spark.columns import as_fraction, is_blank


@dataclass(frozen=True)
class Examples:
    rows: DataFrame  # `text`, `label` and `held_out`.
    labels: list[str]
    trained: int
    held_out: int
    dropped: int
    baseline: float  # The held-out accuracy of always guessing the commonest label.
    unseen: list[str]  # Labels with no row to train on.
    digest: str  # Of the rows, in any order.


def examples(table: DataFrame, eval_fraction: float) -> Examples:
    if lacking := sorted({"text", "label"} - {name.lower() for name in table.columns}):
        raise RunnerError(f"a classifier trains on the columns text and label. It has no {' and no '.join(lacking)}.")
    text, label = sf.col("text").cast("string"), sf.col("label").cast("string")
    usable = ~is_blank(text) & ~is_blank(label)
    # The side depends on the text alone, less what a model may not tell apart.
    plain = sf.lower(sf.trim(sf.regexp_replace(text, r"(?U)\s+", " ")))
    draw = as_fraction(sf.unhex(sf.sha2(plain, 256)))
    rows = table.select(
        text.alias("text"), sf.when(usable, label).alias("label"), (draw < eval_fraction).alias("held_out")
    )
    groups = rows.groupBy("label").agg(
        sf.count("*").alias("all"),
        sf.count_if("held_out").alias("held"),
        sf.sum(sf.xxhash64("text", "label").cast("decimal(38,0)")).alias("digest"),
    )
    counted = {row.label: row for row in groups.limit(limits.LABELS + 2).collect()}
    dropped = counted.pop(None).all if None in counted else 0
    trained = {name: row.all - row.held for name, row in sorted(counted.items())}
    held_out = sum(row.held for row in counted.values())
    if len(counted) > limits.LABELS:
        raise RunnerError(f"it has more than the limit of {limits.LABELS:,} labels. Are text and label swapped?")
    if len(counted) < 2:
        has = f"only the label '{next(iter(counted))[:60]}'" if counted else "no row with both a text and a label"
        raise RunnerError(f"a classifier needs at least two labels, and it has {has}.")
    if not held_out or sum(map(bool, trained.values())) < 2:
        raise RunnerError(
            f"too few rows: {sum(trained.values())} to train on and {held_out} to evaluate. "
            "Add rows, or change eval_fraction."
        )
    return Examples(
        rows=rows.where("label is not null"),
        labels=list(trained),
        trained=sum(trained.values()),
        held_out=held_out,
        dropped=dropped,
        baseline=max(row.held for row in counted.values()) / held_out,
        unseen=[name for name, count in trained.items() if not count],
        digest=str(sum(row.digest for row in counted.values())),
    )
