"""Turning a seed or a model into a table or a view. Each leaves the old relation in place if it fails."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql.types import StructType

from udf_registry.bootstrap import Workspace
from udf_registry.catalog.store import View
from udf_registry.places import last_commit
from udf_registry.planner.pins import pinning
from udf_registry.runner.execution import Executor
from udf_registry.runner.incremental import Increment, count_unique, keys_of, require_columns
from udf_registry.runner.nodes import Model, Seed
from udf_registry.runner.results import Result
from udf_registry.runner.seeds import load_seed
from udf_registry.spark import delta
from udf_registry.spark.columns import column
from udf_registry.spark.entries import with_comments
from udf_registry.spark.internals import Jvm


@dataclass(frozen=True)
class Materializer:
    """Each method returns what was made, in a few words."""

    executor: Executor
    result: Result  # It gets the rows written, and the inference.
    check: Callable[[DataFrame], None] | None  # Of the state that would result. It raises to stop the publishing.

    def seed(self, seed: Seed) -> str:
        return self._replace(seed, seed_frame(self.executor.workspace, seed))

    def view(self, model: Model, sql: str) -> str:
        workspace = self.executor.workspace
        Jvm(workspace.spark).require_query(sql)
        workspace.make_ready(sql)
        if self.check:
            self.check(workspace.spark.sql(sql))
        view = View(sql, workspace.config.schema, model.comment, model.column_comments)
        workspace.warehouse.publish_view(model.relation, view)
        self._note_columns(model)
        return "view"

    def table(self, model: Model, sql: str, adds: bool) -> str:
        """With `adds`, the rows join those that the table has."""
        workspace, config = self.executor.workspace, model.config
        Jvm(workspace.spark).require_query(sql)
        keys = keys_of(config) if config.materialized == "incremental" else []
        with (
            self.executor.run(sql, self.result.inference, config.partitions) as frame,
            pinning(workspace.spark) as pins,
        ):
            require_columns(frame, config.partition_by, "partition_by")
            if self.check or keys:  # So that the rows which are tested are the very rows which are written.
                frame = pins.pin(frame)
            rows = count_unique(frame, keys) if keys else None
            if not adds:
                return self._replace(model, frame)
            return self._add(model, Increment.of(config, workspace.spark.table(str(model.relation)), frame), rows)

    def _replace(self, node: Model | Seed, frame: DataFrame) -> str:
        if self.check:
            self.check(frame)
        table = self.executor.workspace.warehouse.store.table(node.relation)
        if node.column_comments:
            frame = frame.select(with_comments(frame, node.column_comments))
        delta.replace(frame, table, node.config.partition_by if isinstance(node, Model) else ())
        return f"table, {self._publish(node, delta.rows_last_written(table))}"

    def _add(self, model: Model, increment: Increment, rows: int | None) -> str:
        if self.check:
            self.check(increment.outcome())
        table = self.executor.workspace.warehouse.store.table(model.relation)
        if rows != 0 or increment.rewrites or increment.widens:
            before = last_commit(table)
            increment.commit(table)
            if rows is None:  # Delta makes no commit for an empty write.
                rows = delta.rows_last_written(table) if last_commit(table) != before else 0
        return f"{model.config.strategy}, {self._publish(model, rows or 0)}"

    def _publish(self, node: Model | Seed, rows: int) -> str:
        workspace = self.executor.workspace
        delta.describe(
            workspace.spark, workspace.warehouse.store.table(node.relation), node.comment, node.column_comments
        )
        workspace.warehouse.publish_table(node.relation)
        self._note_columns(node)
        self.result.rows = rows
        return f"{rows:,} {'row' if rows == 1 else 'rows'}"

    def _note_columns(self, node: Model | Seed) -> None:
        _, entry = self.executor.workspace.warehouse.attached[node.relation]
        schema = StructType.fromJson(json.loads(entry.schema().json()))
        self.result.columns = {field.name: field.dataType.simpleString() for field in schema}


def seed_frame(workspace: Workspace, seed: Seed) -> DataFrame:
    import pyarrow as pa

    columns = load_seed(workspace.config.root / seed.path, seed.config, seed.path)
    texts = pa.table({column.name: pa.array(column.cells, pa.string()) for column in columns})
    typed = [column(each.name).cast(each.type).alias(each.name) for each in columns]
    return workspace.spark.createDataFrame(texts).select(typed)
