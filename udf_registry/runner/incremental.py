"""Adding a run's rows to an incremental model's table, in one Delta commit."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sf

from udf_registry.errors import RunnerError, nearest
from udf_registry.places import Place
from udf_registry.runner.configs import ModelConfig
from udf_registry.spark import delta
from udf_registry.spark.columns import as_json, column


def keys_of(config: ModelConfig) -> list[str]:
    return [key.strip("`") for key in config.unique_key] if config.strategy == "merge" else []


def require_columns(frame: DataFrame, names: Sequence[str], setting: str) -> None:
    for name in names:
        if name.lower() not in map(str.lower, frame.columns):
            raise RunnerError(f"{setting} names no column '{name}'. {nearest(name, frame.columns)}")


def count_unique(rows: DataFrame, keys: Sequence[str]) -> int:
    require_columns(rows, keys, "unique_key")
    groups = rows.groupBy(sf.struct(*map(column, keys)).alias("key")).count()
    worst = sf.max_by(sf.when(sf.col("count") > 1, as_json(sf.col("key"))), "count")
    total, most, key = groups.select(sf.sum("count"), sf.max("count"), worst).collect()[0]
    if key is not None:
        raise RunnerError(f"unique_key ({', '.join(keys)}) is not unique: {key[:200]} comes {most} times.")
    return int(total or 0)


@dataclass(frozen=True)
class Increment:
    config: ModelConfig
    old: DataFrame
    new: DataFrame  # Both have the columns that `on_schema_change` leaves, though `new` may lack some.
    rewrites: bool  # A column of the table goes, or changes its type.
    widens: bool

    @classmethod
    def of(cls, config: ModelConfig, old: DataFrame, new: DataFrame) -> "Increment":
        before, after = ({field.name.lower(): field for field in frame.schema} for frame in (old, new))
        changes = {
            "new": [name for name in after if name not in before],
            "gone": [name for name in before if name not in after],
            "of another type": [
                name
                for name in after.keys() & before.keys()
                if after[name].dataType.simpleString() not in (before[name].dataType.simpleString(), "void")
            ],
        }
        added, removed, retyped = changes.values()
        policy = config.on_schema_change
        if policy == "fail" and any(changes.values()):
            found = "; ".join(f"{what}: {', '.join(sorted(names))}" for what, names in changes.items() if names)
            raise RunnerError(
                f"its columns differ from the table's ({found}). Pass --full-refresh, or set on_schema_change to "
                "append_new_columns, sync_all_columns or ignore."
            )
        syncs = policy == "sync_all_columns"
        kept = {name: field for name, field in before.items() if not (syncs and name in removed)}
        types = {name: (after[name] if syncs and name in retyped else field).dataType for name, field in kept.items()}

        def as_kept(name: str) -> Column:
            return column(name).cast(types[name]).alias(kept[name].name, metadata=kept[name].metadata)

        fresh = [] if policy == "ignore" else [column(after[name].name) for name in added]
        new = new.select(*(as_kept(name) for name in kept if name in after), *fresh)
        return cls(config, old.select(*map(as_kept, kept)), new, syncs and bool(removed or retyped), bool(fresh))

    def outcome(self) -> DataFrame:
        """The table as `commit` will leave it."""
        old, new, config = self.old, self.new, self.config
        if keys := keys_of(config):
            given = {name.lower() for name in new.columns}
            if lacking := [name for name in old.columns if name.lower() not in given]:  # A merge leaves these alone.
                new = _joined(new, old, keys, "left").select("a.*", *(column(name, "b") for name in lacking))
            old = _joined(old, self.new, keys, "anti")
        elif config.strategy == "insert_overwrite":
            old = _joined(old, new, config.partition_by, "anti") if config.partition_by else old.limit(0)
        return old.unionByName(new, allowMissingColumns=True)

    def commit(self, table: Place) -> None:
        config, spark = self.config, self.new.sparkSession
        now = delta.partition_columns(spark, table)
        if [name.lower() for name in now] != [name.lower() for name in config.partition_by]:
            raise RunnerError(
                f"partition_by differs from the table's ({', '.join(now) or 'none'}). Pass --full-refresh."
            )
        if self.rewrites:
            delta.replace(self.outcome(), table, now)
        elif keys := keys_of(config):
            delta.merge(self.new, table, keys)
        elif config.strategy == "insert_overwrite":
            mode = "dynamic" if now else "static"
            delta.write(self.new, table, "overwrite", mergeSchema="true", partitionOverwriteMode=mode)
        else:
            delta.write(self.new, table, "append", mergeSchema="true")


def _joined(left: DataFrame, right: DataFrame, keys: Sequence[str], how: str) -> DataFrame:
    same = reduce(operator.and_, (column(key, "a").eqNullSafe(column(key, "b")) for key in keys))
    return left.alias("a").join(right.alias("b"), same, how)
