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
from udf_registry.runner.project import Model, Project

_MARKS = {"success": ("ok  ", "green"), "error": ("FAIL", "red"), "skipped": ("skip", "yellow")}


def run_build(project: Project, use_cache: bool) -> bool:
    start = time.perf_counter()
    workspace = Workspace(project.config, project.models)
    width = max(len(node.relation.name) for node in project.nodes)
    statuses: Counter[str] = Counter()
    sample = None
    for node, result in build(project, Executor(workspace, use_cache, progress)):
        statuses[result.status] += 1
        mark, colour = _MARKS[result.status]
        say(f"{mark} {node.relation.name:{width}} {result.execution_time:6.1f} s  {result.message}", fg=colour)
        for inference in result.inference:
            say(textwrap.indent(describe(inference), " " * (width + 16)))
        if isinstance(node, Model) and node.functions and node.config.materialized == "table":
            sample = node.relation
    elapsed = time.perf_counter() - start
    say(f"{statuses['success']} built, {statuses['error']} failed, {statuses['skipped']} skipped in {elapsed:.0f} s")
    if sample and not statuses["error"] + statuses["skipped"]:
        say(f"\nA few rows of {sample.schema}.{sample.name}:")
        show_table(workspace.spark.table(str(sample)).limit(4), longest=140)
    return not statuses["error"]
