"""Going through a project as a build would, but inferring nothing and writing no table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from pyspark.sql import DataFrame

from udf_registry.bootstrap import Workspace
from udf_registry.errors import RunnerError
from udf_registry.names import Relation
from udf_registry.planner.forecast import Forecaster, Need
from udf_registry.planner.statements import planned
from udf_registry.runner.blame import blame
from udf_registry.runner.compiling import Compiler
from udf_registry.runner.connection import Live
from udf_registry.runner.execution import Executor
from udf_registry.runner.incremental import Increment
from udf_registry.runner.materializations import seed_frame
from udf_registry.runner.nodes import Check, Model, Node, Seed, is_built
from udf_registry.runner.project import Project
from udf_registry.spark.internals import Jvm


@dataclass
class Outlook:
    node: Model | Check
    needs: list[Need] = field(default_factory=list)
    uncached: str = ""  # Why it runs without the cache, if it does.


def forecast(
    project: Project, chosen: Sequence[Node], workspace: Workspace, forecaster: Forecaster, full_refresh: bool
) -> Iterator[Outlook]:
    """Each node becomes a temporary view, so that a model reads what its parents would hold after the build."""
    compiler = Compiler(project, Live(Executor(workspace)), full_refresh)
    for node in chosen:
        sql = ""
        try:
            if isinstance(node, Seed):
                frame = seed_frame(workspace, node)
            elif (isinstance(node, Model) and is_built(node)) or (isinstance(node, Check) and _may_infer(node)):
                outlook = Outlook(node)
                frame = _frame(workspace, forecaster, outlook, sql := compiler.sql(node))
                outlook.needs = forecaster.take()
                yield outlook
            if isinstance(node, Model) and compiler.is_incremental(node):
                frame = Increment.of(node.config, workspace.spark.table(str(node.relation)), frame).outcome()
            if isinstance(node, Model | Seed) and is_built(node):
                frame.createOrReplaceGlobalTempView(node.name)
                compiler = compiler.reading(node, Relation("global_temp", node.name))
        except Exception as error:
            kind = type(error) if isinstance(error, RunnerError) else RunnerError
            raise kind(blame(project, node, error, sql)) from error


def _may_infer(check: Check) -> bool:
    """A test infers where it calls a function, or reads a model that stores no results."""
    unstored = (
        each for each in check.parents if isinstance(each, Model) and each.config.materialized in ("view", "ephemeral")
    )
    return bool(check.functions) or any(each.functions for each in unstored)


def _frame(workspace: Workspace, forecaster: Forecaster, outlook: Outlook, sql: str) -> DataFrame:
    Jvm(workspace.spark).require_query(sql)
    workspace.make_ready(sql)
    if isinstance(outlook.node, Model) and outlook.node.config.materialized == "view":
        return workspace.spark.sql(sql)  # Its calls are made by whatever reads it.

    def fall_back(frame: DataFrame, reason: str) -> DataFrame:
        outlook.uncached = reason
        return forecaster.unknown_rows(frame)

    return planned(workspace.spark, sql, forecaster, fall_back)
