"""What a template asks of the warehouse."""

import threading
from dataclasses import dataclass, field

from udf_registry.errors import ProjectError, RunnerError
from udf_registry.names import Relation
from udf_registry.runner.execution import Executor
from udf_registry.runner.jinja_names import Column, Rows
from udf_registry.runner.nodes import Source
from udf_registry.runner.results import Inference
from udf_registry.runner.sources import source_view
from udf_registry.spark.errors import explain

_OPENING = threading.Lock()


@dataclass
class Live:
    executor: Executor
    account: list[Inference] = field(default_factory=list)
    stores: bool = False  # Whether a source that is opened is kept in the warehouse, as a view.
    opened: set[Source] = field(default_factory=set)
    _has_rows: dict[Relation, bool] = field(default_factory=dict, init=False)

    def has_rows(self, relation: Relation) -> bool:
        """The first answer stands, so that a model's SQL and its materialization agree."""
        if relation not in self._has_rows:
            workspace = self.executor.workspace
            if isinstance(version := workspace.warehouse.store.read(relation), int):
                workspace.warehouse.put(relation, version)
            self._has_rows[relation] = isinstance(version, int) and not workspace.spark.table(str(relation)).isEmpty()
        return self._has_rows[relation]

    def query(self, sql: str) -> Rows:
        try:
            with self.executor.run(sql.strip().removesuffix(";"), self.account) as frame:
                return Rows(frame.columns, frame.collect() if frame.columns else [])
        except Exception as error:
            raise RunnerError(explain(error)) from error

    def columns(self, sql: str) -> list[Column]:
        self.executor.workspace.make_ready(sql)
        return [Column(*column) for column in self.executor.workspace.spark.sql(sql).dtypes]

    def open(self, source: Source) -> None:
        workspace = self.executor.workspace
        warehouse = workspace.warehouse
        with _OPENING:
            if source in self.opened:
                return
            try:
                if isinstance(warehouse.store.read(source.relation), int):
                    raise ProjectError(f"{source.relation} is a table of the warehouse. Give the source another name.")
                view = source_view(workspace.spark, workspace.config.root, source)
                (warehouse.publish_view if self.stores else warehouse.put)(source.relation, view)
            except Exception as error:
                raise RunnerError(f"source {source.name}: {explain(error)}") from error
            self.opened.add(source)
