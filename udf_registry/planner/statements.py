"""From a statement's text to a frame whose calls are joins to the cache, or to the plain frame where that cannot be."""

import logging
from collections.abc import Callable

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession

from udf_registry.planner.rewrite import rewrite
from udf_registry.planner.stream import Lookups, Unplannable
from udf_registry.spark.catalyst import Catalyst, Plan, children, kind
from udf_registry.spark.errors import explain
from udf_registry.spark.internals import analyzed, is_command

log = logging.getLogger(__name__)

# In these, Spark's parser leaves the query as the last child.
_WRITES = ("InsertIntoStatement", "MergeIntoTable", "CreateTableAsSelect", "ReplaceTableAsSelect")


def planned(
    spark: SparkSession,
    sql: str,
    lookups: Lookups,
    fall_back: Callable[[DataFrame, str], DataFrame],
    most_rows: int | None = None,
) -> DataFrame:
    """`fall_back` gets a query that must run as it is, and why. A query is cut to `most_rows` before inference."""
    catalyst = Catalyst(spark)

    def query(frame: DataFrame) -> DataFrame:
        if not catalyst.has_udf(analyzed(frame)):
            return frame
        try:
            return catalyst.frame(rewrite(catalyst, lookups, analyzed(frame)))
        except Unplannable as reason:
            return fall_back(frame, str(reason))
        except AnalysisException as error:
            log.debug("The rewrite failed", exc_info=True)
            return fall_back(frame, f"Spark refused the rewritten plan: {explain(error)}")

    def write(parsed: Plan) -> Plan:
        *others, source = children(parsed)
        inner = source.child() if kind(source) == "SubqueryAlias" else source
        try:
            frame = catalyst.frame(inner)
        except AnalysisException:  # The statement as a whole will say what is wrong, if anything is.
            return parsed
        plan = analyzed(query(frame))
        return catalyst.with_children(
            parsed, [*others, plan if inner is source else catalyst.with_children(source, [plan])]
        )

    parsed = catalyst.parse(sql)
    if kind(parsed) in _WRITES:
        return catalyst.frame(write(parsed))
    frame = spark.sql(sql)  # A command has run by now.
    if is_command(frame):
        return frame
    return query(frame if most_rows is None else frame.limit(most_rows))
