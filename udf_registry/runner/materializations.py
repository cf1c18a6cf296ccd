"""Turning a seed or a model into a table or a view. Each leaves the old relation in place if it fails."""

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sf

from udf_registry.bootstrap import Workspace
from udf_registry.files import read_text
from udf_registry.names import identifier
from udf_registry.runner.execution import Executor
from udf_registry.runner.project import Model, Node, Seed
from udf_registry.runner.results import Inference
from udf_registry.runner.seeds import read_seed
from udf_registry.spark.internals import Jvm


def materialize(executor: Executor, node: Node, account: list[Inference]) -> str:
    """Returns what was made, in a few words."""
    workspace = executor.workspace
    if isinstance(node, Seed):
        return _publish(workspace, node, seed_frame(workspace, node))
    require_query(workspace, node)
    if node.config.materialized == "view":
        workspace.make_ready(node.sql)
        workspace.spark.sql(node.sql)  # So that an error points into the model, not into CREATE VIEW.
        workspace.warehouse.publish_view(node.relation, node.sql)
        return "view"
    with executor.run(node.sql, account, node.config.partitions) as frame:
        return _publish(workspace, node, frame)


def require_query(workspace: Workspace, model: Model) -> None:
    """Spark runs a command such as DROP as soon as it reads it."""
    Jvm(workspace.spark).session.sessionState().sqlParser().parseQuery(model.sql)


def _publish(workspace: Workspace, node: Node, frame: DataFrame) -> str:
    rows = workspace.warehouse.publish_table(node.relation, frame)
    return f"table, {rows:,} {'row' if rows == 1 else 'rows'}"


def seed_frame(workspace: Workspace, seed: Seed) -> DataFrame:
    columns = read_seed(read_text(workspace.config.root / seed.path, seed.path), seed.config, seed.path)
    texts = pa.table({column.name: pa.array(column.cells, pa.string()) for column in columns})
    typed = [sf.col(identifier(column.name)).cast(column.type).alias(column.name) for column in columns]
    return workspace.spark.createDataFrame(texts).select(typed)
