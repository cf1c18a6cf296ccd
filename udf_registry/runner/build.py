"""Running steps side by side, parents first. A failure skips the node's descendants and nothing else."""

import graphlib
import queue
import time
from collections.abc import Iterator, Sequence
from multiprocessing.pool import ThreadPool

from udf_registry.runner.execution import Executor
from udf_registry.runner.graph import Graph
from udf_registry.runner.nodes import Node, Stored, is_built, is_classifier
from udf_registry.runner.performing import Outcomes, Performer
from udf_registry.runner.results import Result, write_results
from udf_registry.runner.steps import Step, plan_steps
from udf_registry.spark.internals import Jvm


def build(
    graph: Graph, chosen: Sequence[Node], executor: Executor, full_refresh: bool = False
) -> Iterator[tuple[Node, Result]]:
    """Yields each node as it ends. run_results.json is written however the build ends."""
    workspace, start = executor.workspace, time.perf_counter()
    results: list[Result] = []
    schemas = [node.relation.schema for node in chosen if isinstance(node, Stored) and is_built(node)]
    with workspace.warehouse.turn(schemas):
        try:
            workspace.library.require_free_names()
            trained = {node.name for node in graph.stored if is_classifier(node)}
            workspace.library.prepare({name for node in chosen for name in node.functions} - trained)
            performer = Performer(graph.project, executor, full_refresh)
            for node, result in _side_by_side(plan_steps(graph, chosen), performer):
                results.append(result)
                yield node, result
        finally:
            write_results(workspace.config.output, results, time.perf_counter() - start)


def _side_by_side(steps: list[Step], performer: Performer) -> Iterator[tuple[Node, Result]]:
    workspace = performer.executor.workspace
    order = graphlib.TopologicalSorter({step: [*step.parents, *step.after] for step in steps})
    order.prepare()
    ended: queue.SimpleQueue[tuple[Step, Outcomes] | BaseException] = queue.SimpleQueue()
    broken: dict[Step, str] = {}  # With the reason to skip its descendants.
    # Unlike those of concurrent.futures, these threads do not keep the process alive after Ctrl-C.
    with ThreadPool(workspace.config.threads, Jvm(workspace.spark).activate) as pool:
        while order.is_active():
            for step in order.get_ready():
                if reasons := [broken[parent] for parent in step.parents if parent in broken]:
                    broken[step] = reasons[0]
                    nodes = [*([step.node] if step.node and step.builds else []), *step.checks]
                    ended.put((step, {node: Result(node.unique_id, "skipped", reasons[0]) for node in nodes}))
                else:
                    pool.apply_async(lambda each: (each, performer.perform(each)), [step], {}, ended.put, ended.put)
            if isinstance(done := ended.get(), BaseException):
                raise done
            step, outcomes = done
            if step.node and any(result.failed for result in outcomes.values()):
                broken[step] = f"{step.node.name} {'was not built' if step.builds else 'failed a test'}"
            order.done(step)
            yield from outcomes.items()
