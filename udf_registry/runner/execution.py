"""Running one statement through the planner, and accounting for its inference."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from pyspark.sql import DataFrame

from udf_registry.bootstrap import Workspace
from udf_registry.catalog.keeping import keep_views
from udf_registry.functions.counts import Progress
from udf_registry.functions.tally import tally
from udf_registry.planner.cache import Cache
from udf_registry.planner.filling import Filler, Options, no_progress
from udf_registry.planner.pins import pinning
from udf_registry.planner.statements import planned
from udf_registry.runner.results import Inference
from udf_registry.spark.partitions import spread
from udf_registry.spark.placement import place

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Executor:
    workspace: Workspace
    use_cache: bool = True
    progress: Progress = no_progress

    @contextmanager
    def run(
        self, sql: str, account: list[Inference], partitions: int | None = None, most_rows: int | None = None
    ) -> Iterator[DataFrame]:
        """The statement's rows, to be read within the block. `account` is filled in also where that fails."""
        workspace = self.workspace
        workspace.make_ready(sql)
        cache = Cache.of(workspace, self.use_cache)
        cached: dict[str, int] = {}
        told = False

        def fall_back(frame: DataFrame, reason: str) -> DataFrame:
            nonlocal told
            told = True
            log.warning("The cache is not used, because %s.", reason)
            return spread(frame, partitions or place(workspace.spark, threaded=False).partitions)

        with cache.held(), tally(workspace.spark) as counted, pinning(workspace.spark) as pins:
            options = Options(workspace.config.slice_seconds, partitions, self.progress)
            filler = Filler(workspace.library, cache, counted, options, pins)
            try:
                frame = planned(workspace.spark, sql, filler, fall_back, most_rows)
                cached = filler.cached()
                if not frame.columns:  # It was a command, which may have made or dropped a view.
                    keep_views(workspace.warehouse)
                yield frame
                if counted.counts.keys() - cached.keys() and not told:
                    log.warning("The cache is not used for calls outside a statement's query, as in UPDATE or SET.")
            finally:
                for name in sorted(counted.counts.keys() | cached.keys()):
                    account.append(Inference(workspace.models.resolve(name), counted.counts[name], cached.get(name, 0)))
