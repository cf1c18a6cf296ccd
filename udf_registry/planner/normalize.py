"""Bringing an analyzed plan into a simple form, with rules of Spark's own optimizer.

Afterwards there are no views, CTEs or correlated subqueries, filters lie as low as they can, and no column is
computed that nothing reads.
"""

from udf_registry.spark.catalyst import Catalyst, Plan

_ONCE = [
    "RewriteWithExpression",
    "ReplaceDistinctWithAggregate",
    "CombineUnions",
]
_UNTIL_STILL = [
    "PullupCorrelatedPredicates",
    "RewriteCorrelatedScalarSubquery",
    "RewriteLateralSubquery",
    "RewritePredicateSubquery",
    "PushDownPredicates",
    "ColumnPruning",
]


def normalize(catalyst: Catalyst, plan: Plan) -> Plan:
    def apply(rules: list[str], plan: Plan) -> Plan:
        for rule in rules:
            plan = catalyst.singleton(f"catalyst.optimizer.{rule}").apply(plan)
        return plan

    plan = catalyst.session.sessionState().optimizer().FinishAnalysis().apply(plan)
    plan = apply(_ONCE, catalyst.sql("catalyst.optimizer.InlineCTE")(False, False).apply(plan))
    for _ in range(20):
        before, plan = plan, apply(_UNTIL_STILL, plan)
        if plan.fastEquals(before):
            break
    return apply(["PullOutGroupingExpressions"], plan)
