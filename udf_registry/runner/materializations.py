"""Turning a seed or a model into a table or a view. Each leaves the old relation in place if it fails."""

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sf

from udf_registry.bootstrap import Workspace
from udf_registry.catalog.names import identifier
from udf_registry.files import read_text
from udf_registry.runner.execution import frame_for
from udf_registry.runner.project import Model, Node, Seed
from udf_registry.runner.seeds import read_seed
from udf_registry.spark.internals import Jvm


def materialize(workspace: Workspace, node: Node) -> str:
    """Returns what was made, in a few words."""
    if isinstance(node, Seed):
        return _publish(workspace, node, _seed_frame(workspace, node))
    # Spark runs a command such as DROP as soon as it reads it.
    Jvm(workspace.spark).session.sessionState().sqlParser().parseQuery(node.sql)
    return _view(workspace, node) if node.config.materialized == "view" else _table(workspace, node)


def _view(workspace: Workspace, model: Model) -> str:
    workspace.make_ready(model.sql)
    workspace.spark.sql(model.sql)
    workspace.warehouse.publish_view(model.relation, model.sql)
    return "view"


def _table(workspace: Workspace, model: Model) -> str:
    return _publish(workspace, model, frame_for(workspace, model.sql, model.config.partitions))


def _publish(workspace: Workspace, node: Node, frame: DataFrame) -> str:
    rows = workspace.warehouse.publish_table(node.relation, frame)
    return f"table, {rows:,} {'row' if rows == 1 else 'rows'}"


def _seed_frame(workspace: Workspace, seed: Seed) -> DataFrame:
    columns = read_seed(read_text(workspace.config.root / seed.path, seed.path), seed.config, seed.path)
    texts = pa.table({column.name: pa.array(column.cells, pa.string()) for column in columns})
    typed = [sf.col(identifier(column.name)).cast(column.type).alias(column.name) for column in columns]
    return workspace.spark.createDataFrame(texts).select(typed)
