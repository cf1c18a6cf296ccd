"""Spreading rows over the task slots ahead of inference. Spark sizes partitions by bytes, and text is small."""

from collections.abc import Collection
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from udf_registry import machine
from udf_registry.spark.internals import Jvm, analyzed, items


def slots(spark: SparkSession) -> int:
    """How many tasks should infer at once. Fewer workers than cores still use every core, through threads."""
    context = spark.sparkContext
    local = context.master.split("[")[0] == "local"
    return min(context.defaultParallelism, machine.workers()) if local else context.defaultParallelism


def spread(frame: DataFrame, functions: Collection[str], partitions: int) -> DataFrame:
    jvm = Jvm(frame.sparkSession)
    udf = jvm.sql("catalyst.trees.TreePattern").PYTHON_UDF()

    def calls(expression: Any) -> bool:
        if not expression.containsPattern(udf):
            return False
        ours = expression.nodeName() == "PythonUDF" and expression.name() in functions
        return ours or any(calls(child) for child in items(expression.children()))

    def visit(plan: Any) -> Any:
        if not plan.containsPattern(udf):
            return plan
        children = [visit(child) for child in items(plan.children())]
        expressions = items(plan.expressions())
        # A shuffle would change what rand() and input_file_name() give, and undo an ORDER BY beneath it.
        if len(children) == 1 and any(map(calls, expressions)) and plan.deterministic() and not _sorted(children[0]):
            children = [jvm.sql("catalyst.plans.logical.Repartition")(partitions, True, children[0])]
        return plan.withNewChildren(jvm.seq(children))

    plan = analyzed(frame)
    return jvm.frame(visit(plan)) if plan.containsPattern(udf) else frame


def _sorted(plan: Any) -> bool:
    children = items(plan.children())
    return plan.nodeName() in ("Sort", "CTERelationRef") or (len(children) == 1 and _sorted(children[0]))
