"""Spreading rows over the task slots ahead of a plain UDF. Spark sizes partitions by bytes, and text is small."""

from pyspark.sql import DataFrame

from udf_registry.spark.catalyst import Catalyst, Plan, children, kind
from udf_registry.spark.internals import analyzed, items


def spread(frame: DataFrame, partitions: int) -> DataFrame:
    """The same query, with a shuffle ahead of each UDF wherever that cannot change the result."""
    catalyst = Catalyst(frame.sparkSession)

    def visit(plan: Plan) -> Plan:
        if not catalyst.has_udf(plan):
            return plan
        inputs = [visit(child) for child in children(plan)]
        if len(inputs) == 1 and any(map(catalyst.has_udf, items(plan.expressions()))) and not may_be_sorted(inputs[0]):
            inputs = [catalyst.node("Repartition", partitions, True, inputs[0])]
        return catalyst.with_children(plan, inputs)

    plan = analyzed(frame)
    # A shuffle would change what rand(1) and input_file_name() give.
    return catalyst.frame(visit(plan)) if catalyst.has_udf(plan) and plan.deterministic() else frame


def may_be_sorted(plan: Plan) -> bool:
    inputs = children(plan)
    return kind(plan) in ("Sort", "CTERelationRef") or (len(inputs) == 1 and may_be_sorted(inputs[0]))
