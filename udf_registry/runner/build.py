"""Building every node in order. A failure skips the node's descendants and nothing else."""

import logging
import time
from collections.abc import Iterator

from udf_registry.errors import RunnerError
from udf_registry.files import write_atomically
from udf_registry.runner.execution import Executor
from udf_registry.runner.materializations import materialize
from udf_registry.runner.project import Model, Node, Project
from udf_registry.runner.results import Result, write_results
from udf_registry.spark.errors import explain

log = logging.getLogger(__name__)


def build(project: Project, executor: Executor) -> Iterator[tuple[Node, Result]]:
    """Yields each node as it ends. run_results.json is written however the build ends."""
    workspace, start = executor.workspace, time.perf_counter()
    results: dict[str, Result] = {}
    models = [node for node in project.nodes if isinstance(node, Model)]
    with workspace.warehouse.turn(project.config.schema):
        try:
            for model in models:
                write_atomically(project.config.output / "compiled" / model.path, model.sql + "\n")
            workspace.library.prepare(project.functions)
            for node in project.nodes:
                unique_id = f"{type(node).__name__.lower()}.{project.name}.{node.relation.name}"
                if broken := sorted(name for name in node.parents if results[name].status != "success"):
                    result = Result(unique_id, "skipped", f"{broken[0]} was not built")
                else:
                    result = _build_one(executor, node, unique_id)
                results[node.relation.name] = result
                yield node, result
        finally:
            write_results(project.config.output, list(results.values()), time.perf_counter() - start)


def _build_one(executor: Executor, node: Node, unique_id: str) -> Result:
    result = Result(unique_id, "success")
    start = time.perf_counter()
    try:
        result.message = materialize(executor, node, result.inference)
    except Exception as error:
        log.debug("%s failed", node.path, exc_info=True)
        cause = explain(error, node.sql if isinstance(node, Model) else "").removeprefix(f"{node.path}: ")
        result.status, result.message = "error", str(RunnerError(cause, node.path))
    result.execution_time = round(time.perf_counter() - start, 3)
    return result
