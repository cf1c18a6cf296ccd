"""Going through a project as a build would, but inferring nothing and writing no table."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from pyspark.sql import DataFrame

from udf_registry.bootstrap import Workspace
from udf_registry.errors import RunnerError
from udf_registry.planner.forecast import Forecaster, Need
from udf_registry.planner.statements import planned
from udf_registry.runner.materializations import require_query, seed_frame
from udf_registry.runner.project import Model, Project, Seed
from udf_registry.spark.errors import explain


@dataclass
class Outlook:
    model: Model
    needs: list[Need] = field(default_factory=list)
    uncached: str = ""  # Why the model runs without the cache, if it does.


def forecast(workspace: Workspace, forecaster: Forecaster) -> Iterator[Outlook]:
    """Every node becomes a temporary view, so that a model reads what its parents would hold after the build."""
    project = Project(replace(workspace.config, schema="global_temp"), workspace.models)
    for node in project.nodes:
        try:
            if isinstance(node, Seed):
                frame = seed_frame(workspace, node)
            else:
                outlook = Outlook(node)
                frame = _model_frame(workspace, forecaster, outlook)
                outlook.needs = forecaster.take()
                yield outlook
            frame.createOrReplaceGlobalTempView(node.relation.name)
        except RunnerError:
            raise
        except Exception as error:
            raise RunnerError(explain(error, getattr(node, "sql", "")), node.path) from error


def _model_frame(workspace: Workspace, forecaster: Forecaster, outlook: Outlook) -> DataFrame:
    model, spark = outlook.model, workspace.spark
    require_query(workspace, model)
    workspace.make_ready(model.sql)
    if model.config.materialized == "view":  # Its calls are made by whatever reads it.
        return spark.sql(model.sql)

    def fall_back(frame: DataFrame, reason: str) -> DataFrame:
        outlook.uncached = reason
        return forecaster.unknown_rows(frame)

    return planned(spark, model.sql, forecaster, fall_back)
