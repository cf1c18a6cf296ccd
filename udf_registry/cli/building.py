"""How a build reads: a line a node, a summary, and a few of the rows that were made."""

import textwrap
import time
from collections import Counter

from udf_registry.bootstrap import Workspace
from udf_registry.cli.common import say
from udf_registry.cli.progress import describe, progress
from udf_registry.cli.querying import show_table
from udf_registry.runner.build import build
from udf_registry.runner.execution import Executor
from udf_registry.runner.graph import Graph
from udf_registry.runner.nodes import Model, Node
from udf_registry.runner.results import Result
from udf_registry.spark import class_archive, delta

_MARKS = {"success": ("ok  ", "green"), "pass": ("pass", "green"), "warn": ("warn", "yellow")}
_MARKS |= {"error": ("FAIL", "red"), "fail": ("FAIL", "red"), "skipped": ("skip", "yellow")}
_WIDEST = 44


def run_build(graph: Graph, chosen: list[Node], full_refresh: bool, use_cache: bool) -> bool:
    if not chosen:
        say("Nothing to do.")
        return True
    start = time.perf_counter()
    workspace = Workspace(graph.project.config, graph.project.models)
    width = min(_WIDEST, max(len(node.name) for node in chosen))
    results: dict[Node, Result] = {}
    for node, result in build(graph, chosen, Executor(workspace, use_cache, progress), full_refresh):
        results[node] = result
        mark, colour = _MARKS[result.status]
        say(f"{mark} {node.name:{width}} {result.execution_time:6.1f} s  {result.message}".rstrip(), fg=colour)
        for inference in result.inference:
            say(textwrap.indent(describe(inference), " " * 5))
    say(_summary(list(results.values()), time.perf_counter() - start))
    if any(result.failed for result in results.values()):
        return False
    tables = [node for node in results if isinstance(node, Model) and node.functions and results[node].rows]
    if tables:
        sample = max(tables, key=lambda node: len(node.functions))
        say(f"\nA few rows of {sample.relation}:")
        show_table(
            delta.some_rows(workspace.spark, workspace.warehouse.store.table(sample.relation)).limit(4), longest=140
        )
    if any(result.rows for result in results.values()):
        class_archive.save(workspace.spark)
    return True


def _summary(results: list[Result], seconds: float) -> str:
    statuses = Counter(result.status for result in results)
    inference = [each for result in results for each in result.inference]
    line = f"{statuses['success']} built, {statuses['error'] + statuses['fail']} failed, {statuses['skipped']} skipped"
    if statuses["pass"] + statuses["warn"]:
        line += f", {statuses['pass']} tests passed" + (f", {statuses['warn']} warned" if statuses["warn"] else "")
    line += f" in {seconds:.0f} s. {sum(result.rows or 0 for result in results):,} rows written"
    if inference:
        line += f", {sum(each.inferred for each in inference):,} inferred"
        line += f", {sum(each.cached for each in inference):,} cached"
    return line + "."
