"""Reading and building Catalyst's plans and expressions, through py4j."""

from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from typing import Any

from pyspark.sql import Column, SparkSession

from udf_registry.spark.internals import Jvm, items

Expression = Any
Plan = Any


class Catalyst(Jvm):
    def __init__(self, spark: SparkSession) -> None:
        super().__init__(spark)
        self._udf = self.sql("catalyst.trees.TreePattern").PYTHON_UDF()
        self._option = self.root.scala.Option

    def has_udf(self, tree: Expression | Plan) -> bool:
        return bool(tree.containsPattern(self._udf))

    def expression(self, name: str, *arguments: Any) -> Expression:
        return self.sql(f"catalyst.expressions.{name}")(*map(self._scala, arguments))

    def node(self, name: str, *arguments: Any) -> Plan:
        return self.sql(f"catalyst.plans.logical.{name}")(*map(self._scala, arguments))

    def _scala(self, value: Any) -> Any:
        return self.seq(value) if isinstance(value, list) else value

    def option(self, value: Any = None) -> Any:
        return self._option.apply(value)

    def literal(self, value: bool | int) -> Expression:
        return self.singleton("catalyst.expressions.Literal").apply(value)

    def null_like(self, expression: Expression) -> Expression:
        return self.expression("Literal", None, expression.dataType())

    def only_if(self, condition: Expression | None, value: Expression) -> Expression:
        return value if condition is None else self.expression("If", condition, value, self.null_like(value))

    def all_of(self, conditions: Iterable[Expression]) -> Expression | None:
        found = list(conditions)
        return reduce(lambda left, right: self.expression("And", left, right), found) if found else None

    def alias(self, value: Expression, like: Expression | None = None) -> Expression:
        """A new column, or one that takes the place of the column `like`."""
        if like is None:
            fresh = self.singleton("catalyst.expressions.NamedExpression").newExprId()
            return self.expression("Alias", value, f"_c{fresh.id()}", fresh, [], self.option(), [])
        return self.expression(
            "Alias", value, like.name(), like.exprId(), like.qualifier(), self.option(like.metadata()), []
        )

    def column(self, expression: Expression) -> Column:
        return Column(self.sql("classic.ExpressionUtils").column(expression))

    def with_children(self, tree: Any, new: list[Any]) -> Any:
        return tree.withNewChildren(self.seq(new))

    def mapping(self, pairs: Iterable[tuple[Any, Any]]) -> Any:
        """A Scala map, which is also the partial function that Catalyst's transforms take."""
        table = self.root.java.util.HashMap()
        for old, new in pairs:
            table.put(old, new)
        return self.root.PythonUtils.toScalaMap(table)

    def substitute(self, expression: Expression, by_id: dict[int, Expression]) -> Expression:
        if not by_id:
            return expression
        leaves = (leaf for leaf in items(expression.collectLeaves()) if is_attribute(leaf))
        pairs = [(leaf, by_id[key]) for leaf in leaves if (key := column_id(leaf)) in by_id]
        return expression.transformUp(self.mapping(pairs)) if pairs else expression


def kind(tree: Expression | Plan) -> str:
    return str(tree.nodeName())


def children(tree: Expression | Plan) -> list[Any]:
    return items(tree.children())


def is_attribute(expression: Expression) -> bool:
    return kind(expression) == "AttributeReference"


def column_id(named: Expression) -> int:
    return int(named.exprId().id())


def by_id(columns: Iterable[Expression]) -> dict[int, Expression]:
    return {column_id(column): column for column in columns}


def references(*trees: Expression | Plan) -> dict[int, Expression]:
    return by_id(column for tree in trees for column in items(tree.references().toSeq()))


def outputs(plan: Plan) -> dict[int, Expression]:
    return by_id(items(plan.output()))


def outermost(expression: Expression, matches: Callable[[Expression], bool]) -> Iterator[Expression]:
    if matches(expression):
        yield expression
    else:
        for child in children(expression):
            yield from outermost(child, matches)


def conjuncts(condition: Expression) -> list[Expression]:
    return list(outermost(condition, lambda part: kind(part) != "And"))
