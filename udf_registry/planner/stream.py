"""Rows on their way up a plan, with the inference that they still owe.

A call is put off for as long as nothing reads its result. When something does, the rows that are left are exactly
those that need it.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Protocol

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sf

from udf_registry.planner.keys import key_of
from udf_registry.spark.catalyst import (
    Catalyst,
    Expression,
    Plan,
    children,
    column_id,
    kind,
    outermost,
    outputs,
    references,
)
from udf_registry.spark.internals import analyzed, items

NONDETERMINISTIC_CALL = "a call depends on a value that differs at each run, such as rand()"


class Unplannable(Exception):
    """The rewrite does not apply. The message completes "the cache is not used, because"."""


class Lookups(Protocol):
    """Where results come from."""

    fills: bool  # False where missing results are only counted.

    def pin(self, frame: DataFrame) -> DataFrame:
        """The same rows at every read."""

    def results(self, function: str, inputs: DataFrame) -> DataFrame:
        """`key` and `result`, once for each key of `inputs`, whose other columns are the arguments."""


@dataclass
class Stream:
    catalyst: Catalyst
    lookups: Lookups
    plan: Plan  # It holds no call, and every column that the expressions below read.
    ordered: bool = False
    joined: bool = False  # A join to the cache lies beneath, so rows are not in the partitions that Spark would make.
    deferred: dict[int, Expression] = field(default_factory=dict)  # Columns not computed yet, by their ids.
    pending: list[Expression] = field(default_factory=list)  # Filters not applied yet.
    known: list[tuple[Expression, Expression]] = field(default_factory=list)  # Calls, and the columns of their results.
    _pinned: Plan | None = None
    _position: Expression | None = None

    def copy(self) -> "Stream":
        return replace(self, deferred=dict(self.deferred), pending=list(self.pending), known=list(self.known))

    def inline(self, expression: Expression) -> Expression:
        return self.catalyst.substitute(expression, self.deferred)

    def add(self, column: Expression) -> Expression:
        self.plan = self.catalyst.node("Project", [*items(self.plan.output()), column], self.plan)
        return column.toAttribute()

    def pin(self) -> None:
        self.plan = analyzed(self.lookups.pin(self.catalyst.frame(self.plan)))

    def apply_filters(self) -> None:
        while self.pending:
            (condition,) = self._without_calls([self.pending.pop(0)])
            self.plan = self.catalyst.node("Filter", condition, self.plan)

    def compute(self, expressions: Iterable[Expression]) -> list[Expression]:
        """The expressions over this stream's columns, with each call replaced by the column of its result."""
        self.apply_filters()
        return self._without_calls([self.inline(expression) for expression in expressions])

    def realize(self, columns: Iterable[Expression]) -> None:
        """Makes these columns real ones of the plan."""
        owed = [column for column in columns if column_id(column) in self.deferred]
        for column, value in zip(owed, self.compute(owed), strict=True):
            self.add(self.catalyst.alias(value, like=column))
            del self.deferred[column_id(column)]

    def settle(self, output: list[Expression]) -> Plan:
        """A plan with just these columns, that owes nothing."""
        pairs = zip(output, self.compute(output), strict=True)
        columns = [
            self.catalyst.alias(value, like=old) if column_id(old) in self.deferred else old for old, value in pairs
        ]
        return self.catalyst.node("Project", columns, self.plan)

    def _without_calls(self, expressions: list[Expression]) -> list[Expression]:
        self._pinned = self._position = None
        done = [self._walk(expression, []) for expression in expressions]
        if self._position is not None:
            ascending = self.catalyst.singleton("catalyst.expressions.Ascending")
            order = self.catalyst.expression(
                "SortOrder", self._position, ascending, ascending.defaultNullOrdering(), []
            )
            self.plan = self.catalyst.node("Sort", [order], True, self.plan, self.catalyst.option())
        return done

    def _walk(self, expression: Expression, guards: list[Expression]) -> Expression:
        """Innermost call first. A call is needed only where all of its `guards` hold."""
        catalyst, name = self.catalyst, kind(expression)
        if not catalyst.has_udf(expression):
            return expression
        if not expression.deterministic():
            raise Unplannable(NONDETERMINISTIC_CALL)
        if name == "LambdaFunction":  # Its conditions read the lambda's variables, and so cannot guard a call.
            calls = [
                (call, self._walk(call, guards)) for call in outermost(expression, lambda e: kind(e) == "PythonUDF")
            ]
            return expression.transformDown(catalyst.mapping(calls))
        parts = children(expression)
        if name == "AggregateExpression" and len(parts) == 2:  # With FILTER (WHERE ...).
            condition = self._walk(parts[1], guards)
            return catalyst.with_children(
                expression, [self._walk(parts[0], [*guards, self._is(condition, True)]), condition]
            )
        done: list[Expression] = []
        for part in parts:
            needed = self._needs_next(name, done) if catalyst.has_udf(part) else []
            done.append(self._walk(part, guards + needed))
        rebuilt = catalyst.with_children(expression, done)
        return self._look_up(rebuilt, catalyst.all_of(guards)) if name == "PythonUDF" else rebuilt

    def _needs_next(self, operator: str, done: list[Expression]) -> list[Expression]:
        """When an operator goes on to its next operand, given those before it."""
        expression = self.catalyst.expression
        if operator in ("If", "CaseWhen"):  # Conditions and values alternate.
            failed = [expression("Not", self._is(condition, True)) for condition in done[:-1:2]]
            return [*failed, self._is(done[-1], True)] if len(done) % 2 else failed
        if operator == "Coalesce":
            return [expression("IsNull", earlier) for earlier in done]
        if operator in ("And", "Or"):
            return [expression("Not", self._is(earlier, operator == "Or")) for earlier in done]
        return []

    def _is(self, condition: Expression, value: bool) -> Expression:
        return self.catalyst.expression("EqualNullSafe", condition, self.catalyst.literal(value))

    def _look_up(self, call: Expression, guard: Expression | None) -> Expression:
        catalyst = self.catalyst
        guarded = catalyst.with_children(call, [catalyst.only_if(guard, argument) for argument in children(call)])
        for earlier, result in self.known:
            if earlier.semanticEquals(call) or earlier.semanticEquals(guarded):
                return result
        # Calls on the same rows share one pinned copy of them.
        if self._pinned is None or not references(guarded).keys() <= outputs(self._pinned).keys():
            if self.ordered and self._position is None:
                self._position = self.add(catalyst.alias(catalyst.expression("MonotonicallyIncreasingID")))
            self.pin()
            self._pinned = self.plan
        arguments: list[Column] = [catalyst.column(argument) for argument in children(guarded)]
        key = key_of(arguments)
        named = (argument.alias(f"argument{index}") for index, argument in enumerate(arguments))
        inputs = catalyst.frame(self._pinned).select(key.alias("key"), *named)
        # Filtering on the arguments, not the key, spares hashing each text twice.
        for name in inputs.columns[1:]:
            inputs = inputs.where(sf.col(name).isNotNull())
        unique = f"_call{catalyst.alias(call).exprId().id()}"
        results = self.lookups.results(call.name(), inputs).toDF(f"{unique}_key", unique)
        self.plan = analyzed(catalyst.frame(self.plan).join(results, key == sf.col(f"{unique}_key"), "left"))
        self.joined = True
        self.known.append((guarded, self.plan.output().last()))
        return self.known[-1][1]
