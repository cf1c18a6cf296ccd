"""The rewrite of joins and unions."""

from udf_registry.planner.stream import Stream, Unplannable
from udf_registry.spark.catalyst import (
    Expression,
    Plan,
    children,
    column_id,
    conjuncts,
    kind,
    outermost,
    outputs,
    references,
)
from udf_registry.spark.internals import analyzed, items

# What a join does with each side's rows. Those that find no match are "dropped", or else "kept";
# the side's columns are "padded" with NULLs for the other side's unmatched rows, or "hidden" altogether.
_SIDES = {
    "Inner": ("dropped", "dropped"),
    "Cross": ("dropped", "dropped"),
    "LeftOuter": ("kept", "dropped padded"),
    "LeftSingle": ("kept", "dropped padded"),
    "RightOuter": ("dropped padded", "kept"),
    "FullOuter": ("kept padded", "kept padded"),
    "LeftSemi": ("dropped", "dropped hidden"),
    "LeftAnti": ("kept", "dropped hidden"),
    "ExistenceJoin": ("kept", "dropped hidden"),
}


def join(plan: Plan, left: Stream, right: Stream) -> Stream:
    catalyst = left.catalyst
    how = plan.joinType().productPrefix()
    if how not in _SIDES:
        raise Unplannable(f"a call stands beneath a {how} join")
    given = conjuncts(right.inline(left.inline(plan.condition().get()))) if plan.condition().isDefined() else []
    cheap = [condition for condition in given if not catalyst.has_udf(condition)]
    costly = [condition for condition in given if catalyst.has_udf(condition)]
    later: list[Expression] = []
    inner = how in ("Inner", "Cross")
    if inner:  # Conditions can wait until after the join, so long as it has an equality to join on.
        keyed = any(map(_is_equality, cheap))
        later = [condition for condition in costly if keyed or not _is_equality(condition)]
        costly = [condition for condition in costly if not keyed and _is_equality(condition)]

    for side, other, fate in zip((left, right), (right, left), _SIDES[how], strict=True):
        side.ordered = False
        parts = [part for condition in costly for part in _calling_parts(condition, side, other)]
        if parts or (side.pending and ("padded" in fate or "hidden" in fate)):
            if cheap and "dropped" in fate:
                _keep_matches(side, other, catalyst.all_of(cheap))
            computed = catalyst.mapping(zip(parts, side.compute(parts), strict=True))
            costly = [condition.transformDown(computed) for condition in costly]
        if "padded" in fate or "hidden" in fate:
            side.known = []
        if "padded" in fate and side.deferred:
            marker = side.add(catalyst.alias(catalyst.literal(True))).withNullability(True)
            matched = catalyst.expression("IsNotNull", marker)
            side.deferred = {key: catalyst.only_if(matched, value) for key, value in side.deferred.items()}

    if any(map(catalyst.has_udf, costly)) and not inner:
        raise Unplannable("a call in ON reads both sides of an outer join")
    later += [condition for condition in costly if catalyst.has_udf(condition)]
    on = catalyst.all_of(cheap + [condition for condition in costly if not catalyst.has_udf(condition)])
    return Stream(
        catalyst,
        left.lookups,
        catalyst.node("Join", left.plan, right.plan, plan.joinType(), catalyst.option(on), plan.hint()),
        joined=left.joined or right.joined,
        deferred=left.deferred | right.deferred,
        pending=left.pending + right.pending + later,
        known=left.known + right.known,
    )


def _calling_parts(condition: Expression, side: Stream, other: Stream) -> list[Expression]:
    """The largest parts of the condition that hold a call and read only `side`."""
    own, theirs = outputs(side.plan).keys(), outputs(other.plan).keys()

    def one_sided(part: Expression) -> bool:
        return side.catalyst.has_udf(part) and any(references(part).keys() <= ids for ids in (own, theirs))

    return [part for part in outermost(condition, one_sided) if references(part).keys() <= own]


def _is_equality(condition: Expression) -> bool:
    return kind(condition) in ("EqualTo", "EqualNullSafe")


def _keep_matches(side: Stream, other: Stream, condition: Expression) -> None:
    """Drops now the rows that the join would drop anyway."""
    catalyst = side.catalyst
    other.pin()
    unhinted = catalyst.singleton("catalyst.plans.logical.JoinHint").NONE()

    def joined(left: Plan, right: Plan, how: str, on: Expression | None) -> Plan:
        return catalyst.node(
            "Join", left, right, catalyst.singleton(f"catalyst.plans.{how}"), catalyst.option(on), unhinted
        )

    # `other` will now be in the plan twice. Shown that, the analyzer gives the second copy's columns new ids.
    both = joined(other.plan, joined(side.plan, other.plan, "LeftSemi", condition), "Cross", None)
    side.plan = analyzed(catalyst.frame(both)).right()


def union(plan: Plan, branches: list[Stream]) -> Stream:
    """Each branch brings its number, and the columns that its calls read, which are NULL in the other branches."""
    catalyst = branches[0].catalyst
    columns = [items(child.output()) for child in children(plan)]
    late = [
        index
        for index in range(len(columns[0]))
        if any(column_id(own[index]) in branch.deferred for own, branch in zip(columns, branches, strict=True))
    ]
    early = [index for index in range(len(columns[0])) if index not in late]
    values = [[branch.inline(own[index]) for index in late] for own, branch in zip(columns, branches, strict=True)]
    carried = [
        (number, column)
        for number, branch in enumerate(branches)
        for column in references(*values[number], *branch.pending).values()
    ]

    def widened(number: int) -> Plan:
        extra = [
            catalyst.literal(number),
            *(each if owner == number else catalyst.null_like(each) for owner, each in carried),
        ]
        return catalyst.node(
            "Project", [columns[number][i] for i in early] + [*map(catalyst.alias, extra)], branches[number].plan
        )

    united = catalyst.with_children(plan, [widened(number) for number in range(len(branches))])
    tag, *carriers = items(united.output())[len(early) :]
    stream = Stream(catalyst, branches[0].lookups, united, joined=any(branch.joined for branch in branches))
    for number, branch in enumerate(branches):
        moved = {column_id(old): new for (owner, old), new in zip(carried, carriers, strict=True) if owner == number}
        mine = catalyst.expression("EqualTo", tag, catalyst.literal(number))
        for condition in branch.pending:
            stream.pending.append(
                catalyst.expression("If", mine, catalyst.substitute(condition, moved), catalyst.literal(True))
            )
        for index, value in zip(late, values[number], strict=True):
            key = column_id(columns[0][index])
            otherwise = stream.deferred.get(key) or catalyst.null_like(value)
            stream.deferred[key] = catalyst.expression("If", mine, catalyst.substitute(value, moved), otherwise)
    return stream
