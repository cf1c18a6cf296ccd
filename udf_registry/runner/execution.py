"""Running one piece of SQL with the project's functions, and counting its inference."""

from collections.abc import Iterator
from contextlib import contextmanager

from pyspark.sql import DataFrame

from udf_registry.bootstrap import Workspace
from udf_registry.functions.tally import tally
from udf_registry.runner.results import Inference
from udf_registry.spark.partitions import slots, spread


def frame_for(workspace: Workspace, sql: str, partitions: int | None = None) -> DataFrame:
    workspace.make_ready(sql)
    return spread(workspace.spark.sql(sql), workspace.library.registered, partitions or slots(workspace.spark))


@contextmanager
def counting(workspace: Workspace, into: list[Inference]) -> Iterator[None]:
    """Adds what was inferred within the block, also where the block fails."""
    with tally(workspace.spark) as counts:
        try:
            yield
        finally:
            for name, count in sorted(counts.items()):
                function = workspace.library.registered[name]
                seconds = round(count.seconds, 3)
                into.append(Inference(name, function.model, function.version, count.inferred, 0, count.failed, seconds))
