"""Finding the cached results that no target's full refresh would read."""

from dataclasses import dataclass

from pyspark.sql import DataFrame, SparkSession

from udf_registry.bootstrap import Workspace
from udf_registry.config import Config
from udf_registry.planner.cache import Cache, Shelf
from udf_registry.planner.forecast import Forecaster
from udf_registry.planner.survey import stack
from udf_registry.runner.forecasting import forecast
from udf_registry.runner.graph import Graph
from udf_registry.runner.project import Project


@dataclass(frozen=True)
class Holding:
    shelf: Shelf
    results: int
    unneeded: int = 0
    needed: DataFrame | None = None  # The keys to keep. None where there are none.
    unknown: bool = False  # It is kept whole: what a refresh would read depends on inference still to come.

    def remove_unneeded(self, spark: SparkSession) -> None:
        stored = self.shelf.read(spark)
        if self.unneeded == self.results or stored is None or self.needed is None:
            self.shelf.place.remove()
        elif self.unneeded:
            self.shelf.replace(stored.join(self.needed, "key", "semi").dropDuplicates(["key"]))
        else:  # A prune that was killed may have left files.
            self.shelf.vacuum(spark)


def count(spark: SparkSession, shelf: Shelf, less: DataFrame | None = None) -> int:
    if (stored := shelf.read(spark)) is None:
        return 0
    return (stored if less is None else stored.join(less, "key", "anti")).select("key").distinct().count()


def holdings(spark: SparkSession, cache: Cache, targets: list[Config]) -> list[Holding]:
    """`targets` are all that share the cache's warehouse."""
    keys: dict[str, list[DataFrame]] = {}
    unknown: set[str] = set()
    for config in targets:
        graph = Graph(Project(config))
        workspace = Workspace(config, graph.project.models)
        forecaster = Forecaster(workspace.library, cache)
        for _ in forecast(graph.project, graph.nodes, workspace, forecaster, full_refresh=True):
            pass
        unknown |= forecaster.unknown
        for fingerprint, frames in forecaster.keys.items():
            # Fixed now: they may read other results, which are about to be rewritten.
            keys.setdefault(fingerprint, []).append(stack(frames).distinct().localCheckpoint())
    found = []
    for shelf in cache.shelves():
        total, fingerprint = count(spark, shelf), shelf.place.name
        needed = stack(keys[fingerprint]) if fingerprint in keys else None
        if fingerprint in unknown:
            found.append(Holding(shelf, total, unknown=True))
        else:
            found.append(Holding(shelf, total, total if needed is None else count(spark, shelf, needed), needed))
    return found
