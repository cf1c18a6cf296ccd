"""A node's SQL as Spark gets it: rendered against the warehouse, with its ephemeral parents before it."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Protocol

from udf_registry import redaction
from udf_registry.errors import ProjectError
from udf_registry.names import Relation
from udf_registry.runner.declared_tests import render_test
from udf_registry.runner.jinja_names import Column, Rows, Scope
from udf_registry.runner.nodes import Check, Model, Node, Seed, Source, Stored, is_ephemeral
from udf_registry.runner.project import Project

log = logging.getLogger(__name__)


class NeedsSpark(BaseException):
    """Raised through Jinja by a connection that has no session."""


class Connection(Protocol):
    def has_rows(self, relation: Relation) -> bool:
        """Whether it is a table, and not an empty one."""

    def query(self, sql: str) -> Rows: ...

    def columns(self, sql: str) -> list[Column]: ...

    def open(self, source: Source) -> None:
        """Makes a source with a location readable by its name."""


@dataclass(frozen=True)
class Compiler:
    project: Project
    connection: Connection
    full_refresh: bool = False
    stand_ins: Mapping[Stored, Relation] = field(default_factory=dict)  # To be read in the place of these nodes.

    def reading(self, node: Stored, instead: Relation) -> "Compiler":
        return replace(self, stand_ins={**self.stand_ins, node: instead})

    def refreshes(self, node: Model) -> bool:
        return self.full_refresh if node.config.full_refresh is None else node.config.full_refresh

    def is_incremental(self, node: Node | None) -> bool:
        if not isinstance(node, Model) or node.config.materialized != "incremental":
            return False
        return not self.refreshes(node) and self.connection.has_rows(node.relation)

    def sql(self, node: Model | Check) -> str:
        return self._whole(node, lambda scope: self._body(node, scope))

    def statement(self, label: str, text: str, node: Model | Seed | None = None) -> str:
        """A hook of the node, or a query of the user's."""
        return self._whole(node, lambda scope: self._render(label, text, node, scope))

    def save(self, node: Model | Check, sql: str) -> None:
        name = f"{node.path}/{node.name}.sql" if isinstance(node, Check) and node.subject else node.path
        path = self.project.config.output / "compiled" / name.replace("../", "")
        path.parent.mkdir(parents=True, exist_ok=True)
        content = redaction.scrub(sql + "\n").encode()
        if not path.exists() or path.read_bytes() != content:
            path.write_bytes(content)

    def _body(self, node: Model | Check, scope: Scope) -> str:
        if isinstance(node, Check):
            return render_test(self.project, node, scope)
        return self._render(node.path, self.project.text(node.path), node, scope)

    def _render(self, label: str, text: str, node: Model | Seed | None, scope: Scope) -> str:
        own = {"this": node.relation, "model": {"name": node.name}} if node else {}
        flags = {"FULL_REFRESH": self.full_refresh}
        return self.project.templates.render(label, text, self.project.names.of(scope, flags=flags, **own))

    def _whole(self, node: Node | None, render: Callable[[Scope], str]) -> str:
        ephemerals: dict[Stored, str] = {}
        sql = self._rendered(node, render, ephemerals)
        return _with(ephemerals, sql)

    def _rendered(self, node: Node | None, render: Callable[[Scope], str], ephemerals: dict[Stored, str]) -> str:
        scope = _Live(self, node, ephemerals)
        try:
            sql = render(scope)
        except NeedsSpark:
            log.warning("%s asks the warehouse, so it is compiled with `execute` false.", node and node.path)
            scope.execute = False
            sql = render(scope)
        return sql.rstrip().removesuffix(";")

    def inline(self, node: Model, ephemerals: dict[Stored, str]) -> str:
        if node not in ephemerals:
            ephemerals[node] = self._rendered(node, lambda scope: self._body(node, scope), ephemerals)
        return _cte(node)


def _cte(node: Stored) -> str:
    return f"__dbt__cte__{node.name}"


def _with(ephemerals: Mapping[Stored, str], sql: str) -> str:
    if not any(_cte(node) in sql for node in ephemerals):
        return sql
    steps = ",\n".join(f"{_cte(node)} as (\n{body}\n)" for node, body in ephemerals.items())
    return f"with {steps}\n(\n{sql}\n)"


class _Live(Scope):
    execute = True

    def __init__(self, compiler: Compiler, node: Node | None, ephemerals: dict[Stored, str]) -> None:
        super().__init__()
        self._compiler, self._node, self._ephemerals = compiler, node, ephemerals
        self.config = node.config.model_dump(by_alias=True) if node else {}

    def relation(self, kind: str, name: str) -> Relation | str:
        compiler, node = self._compiler, self._node
        found = compiler.project.find(kind, name)
        if node in compiler.project.readings and (kind, name) not in compiler.project.readings[node].named:
            call = f"{kind}('{name}')".replace(".", "', '")
            raise ProjectError(f"{call} stands in a condition. Add the line: -- depends_on: {{{{ {call} }}}}")
        if found in compiler.stand_ins:
            return compiler.stand_ins[found]
        if isinstance(found, Model) and is_ephemeral(found):
            return compiler.inline(found, self._ephemerals)
        if isinstance(found, Source) and found.properties.location:
            compiler.connection.open(found)
        return found.relation

    def model_version(self, function: str) -> str:
        return self._compiler.project.models.resolve(function).version

    def is_incremental(self) -> bool:
        return self._compiler.is_incremental(self._node)

    def run_query(self, sql: str) -> Rows | None:
        return self._compiler.connection.query(_with(self._ephemerals, sql)) if self.execute else None

    def columns(self, relation: object) -> list[Column]:
        sql = _with(self._ephemerals, f"select * from {relation}")
        return self._compiler.connection.columns(sql) if self.execute else []
