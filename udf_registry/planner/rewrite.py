"""Rewriting a plan from its leaves up. Each operator lets through the inference that it can do without."""

from collections.abc import Callable

from udf_registry.planner.combining import join, union
from udf_registry.planner.normalize import normalize
from udf_registry.planner.stream import NONDETERMINISTIC_CALL, Lookups, Stream, Unplannable
from udf_registry.spark.catalyst import (
    Catalyst,
    Expression,
    Plan,
    by_id,
    children,
    column_id,
    conjuncts,
    is_attribute,
    kind,
    outermost,
    references,
)
from udf_registry.spark.internals import items

_KEEP_ORDER = ("Project", "Filter", "GlobalLimit", "LocalLimit", "Offset", "Generate", "Sample")
_DISCARD_ROWS = ("Filter", "Join", "GlobalLimit", "Sample")
_FIRST_TRY, _LAST_TRY = 256, 100_000  # Rows in which a LIMIT looks for its matches before all are inferred.


def rewrite(catalyst: Catalyst, lookups: Lookups, plan: Plan) -> Plan:
    """A plan with the same rows and columns, and no calls."""
    simple = normalize(catalyst, plan)
    if "CTERelationRef" in simple.treeString():
        raise Unplannable("a nondeterministic CTE is read twice")
    return _visit(Stream(catalyst, lookups, simple), narrowed=False).settle(items(plan.output()))


def _visit(start: Stream, narrowed: bool) -> Stream:
    """`start` is a new stream on the plan to rewrite. `narrowed` says that an operator above may discard rows."""
    catalyst, lookups, plan = start.catalyst, start.lookups, start.plan
    if not catalyst.has_udf(plan):
        start.ordered = _is_sorted(plan)
        return start
    plan = _rewrite_subqueries(catalyst, lookups, plan)
    name = kind(plan)
    if name == "UnionLoop":
        raise Unplannable("a call stands in a recursive CTE")
    # Spark writes LIMIT as two operators.
    inputs = children(plan.child() if name == "GlobalLimit" and kind(plan.child()) == "LocalLimit" else plan)
    streams = [_visit(Stream(catalyst, lookups, child), narrowed or name in _DISCARD_ROWS) for child in inputs]
    if name == "Join":
        return join(plan, *streams)
    if name == "Union" and narrowed:
        return union(plan, streams)
    if name in _UNARY:
        return _UNARY[name](plan, streams[0])
    if any(map(catalyst.has_udf, items(plan.expressions()))):
        raise Unplannable(f"a call stands in Spark's {name} operator")
    settled = [stream.settle(items(child.output())) for stream, child in zip(streams, inputs, strict=True)]
    return Stream(catalyst, lookups, catalyst.with_children(plan, settled), joined=any(each.joined for each in streams))


def _is_sorted(plan: Plan) -> bool:
    return (
        bool(getattr(plan, "global")())
        if kind(plan) == "Sort"
        else kind(plan) in _KEEP_ORDER and _is_sorted(plan.child())
    )


def _rewrite_subqueries(catalyst: Catalyst, lookups: Lookups, plan: Plan) -> Plan:
    """Those that are left are uncorrelated, and so are queries of their own."""
    if plan.subqueries().isEmpty():
        return plan
    found = (
        each for top in items(plan.expressions()) for each in outermost(top, lambda e: kind(e) == "ScalarSubquery")
    )
    pairs = [
        (each, each.withNewPlan(rewrite(catalyst, lookups, each.plan()))) for each in found if catalyst.has_udf(each)
    ]
    return plan.transformExpressionsDown(catalyst.mapping(pairs))


def _before_chance(stream: Stream, expression: Expression) -> None:
    """Readies the stream for a nondeterministic expression, which must see the rows that it would have seen."""
    if stream.catalyst.has_udf(expression):
        raise Unplannable(NONDETERMINISTIC_CALL)
    stream.apply_filters()
    sources = outermost(expression, lambda e: not e.deterministic() and all(c.deterministic() for c in children(e)))
    for source in sources:
        unseeded = kind(source) in ("Rand", "Randn") and source.hideSeed()
        if stream.joined and not unseeded and kind(source) != "Uuid":
            raise Unplannable(f"{source.prettyName()}() would give other values after a join to the cache")


def _project(plan: Plan, stream: Stream) -> Stream:
    return _select(items(plan.projectList()), stream)


def _select(columns: list[Expression], stream: Stream) -> Stream:
    catalyst = stream.catalyst
    values = [stream.inline(column.child() if kind(column) == "Alias" else column) for column in columns]
    for value in values:
        if not value.deterministic():
            _before_chance(stream, value)
    kept, deferred = [], {}
    for column, value in zip(columns, values, strict=True):
        # Behind a filter that is still pending, even a cast must wait: it may fail on the rows to be discarded.
        if catalyst.has_udf(value) or (stream.pending and not is_attribute(value)):
            deferred[column_id(column)] = value
        else:
            kept.append(column if value.equals(column) else catalyst.alias(value, like=column))
    carried = references(*deferred.values(), *stream.pending, *(result for _, result in stream.known))
    own = by_id(kept)
    stream.plan = catalyst.node(
        "Project", kept + [column for key, column in carried.items() if key not in own], stream.plan
    )
    stream.deferred = deferred
    return stream


def _filter(plan: Plan, stream: Stream) -> Stream:
    for condition in conjuncts(stream.inline(plan.condition())):
        if not condition.deterministic():
            _before_chance(stream, condition)
        if stream.catalyst.has_udf(condition):
            stream.pending.append(condition)
        else:
            stream.plan = stream.catalyst.node("Filter", condition, stream.plan)
    return stream


def _sort(plan: Plan, stream: Stream) -> Stream:
    whole = getattr(plan, "global")()
    stream.ordered = False
    order = [stream.inline(each) for each in items(plan.order())]
    if not whole:  # SORT BY is for the layout of files, which a later join would undo.
        stream.realize(items(plan.output()))
    if not whole or not all(is_attribute(each.child()) for each in order):
        order = stream.compute(items(plan.order()))
    stream.plan = stream.catalyst.node("Sort", order, whole, stream.plan, plan.hint())
    stream.ordered = whole
    return stream


def _limit(plan: Plan, stream: Stream) -> Stream:
    catalyst = stream.catalyst

    def first(rows: int, of: Plan) -> Plan:
        return catalyst.node(
            "GlobalLimit", catalyst.literal(rows), catalyst.node("LocalLimit", catalyst.literal(rows), of)
        )

    wanted = plan.limitExpr().eval(None)
    tried = max(_FIRST_TRY, 4 * wanted) if wanted else 0
    while stream.pending and stream.lookups.fills and tried <= _LAST_TRY:
        head = stream.copy()
        head.plan = first(tried, stream.plan)
        head.pin()
        is_all = catalyst.frame(head.plan).count() < tried
        head.apply_filters()
        if is_all or catalyst.frame(head.plan).count() >= wanted:
            stream = head
        tried *= 4
    stream.apply_filters()
    stream.plan = first(wanted, stream.plan)
    return stream


def _offset(plan: Plan, stream: Stream) -> Stream:
    stream.apply_filters()
    stream.plan = stream.catalyst.with_children(plan, [stream.plan])
    return stream


def _sample(plan: Plan, stream: Stream) -> Stream:
    if stream.pending or stream.joined:
        raise Unplannable("TABLESAMPLE would draw other rows after a join to the cache")
    return _offset(plan, stream)


def _window(plan: Plan, stream: Stream) -> Stream:
    """The analyzer has moved each of a window's arguments into a column."""
    stream.ordered = False
    stream.realize(references(plan).values())
    return _offset(plan, stream)


def _generate(plan: Plan, stream: Stream) -> Stream:
    (generator,) = stream.compute([plan.generator()])
    settings = plan.outer(), plan.qualifier(), plan.generatorOutput()
    stream.plan = stream.catalyst.node("Generate", generator, [], *settings, stream.plan)
    return stream


def _aggregate(plan: Plan, stream: Stream) -> Stream:
    """Calls in the keys and in the aggregates' arguments are made beneath it; calls on its results wait above it."""
    catalyst = stream.catalyst
    groups, columns = items(plan.groupingExpressions()), items(plan.aggregateExpressions())
    aggregates = [each for column in columns for each in outermost(column, lambda e: kind(e) == "AggregateExpression")]
    keys = list(references(*groups).values())
    stream.realize(keys)
    named = [catalyst.alias(each) for each in stream.compute(aggregates)]
    grouped = catalyst.node("Aggregate", groups, keys + named, stream.plan, plan.hint())
    moved = catalyst.mapping((old, new.toAttribute()) for old, new in zip(aggregates, named, strict=True))
    above = Stream(catalyst, stream.lookups, grouped, joined=stream.joined)
    return _select([column.transformDown(moved) for column in columns], above)


_UNARY: dict[str, Callable[[Plan, Stream], Stream]] = {
    "Project": _project,
    "Filter": _filter,
    "Sort": _sort,
    "GlobalLimit": _limit,
    "Offset": _offset,
    "Sample": _sample,
    "Window": _window,
    "Generate": _generate,
    "Aggregate": _aggregate,
}
