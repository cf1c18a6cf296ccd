"""`runner plan`."""

from udf_registry.bootstrap import Workspace
from udf_registry.cli.common import say
from udf_registry.cli.progress import duration
from udf_registry.cli.tables import print_table
from udf_registry.functions.models import UNTRAINED
from udf_registry.planner.cache import Cache
from udf_registry.planner.forecast import Forecaster
from udf_registry.runner.forecasting import forecast
from udf_registry.runner.nodes import Node
from udf_registry.runner.project import Project


def show_plan(project: Project, chosen: list[Node], full_refresh: bool, use_cache: bool) -> None:
    workspace = Workspace(project.config, project.models)
    cache = Cache.of(workspace, use_cache)
    forecaster = Forecaster(workspace.library, cache)
    rows: list[list[str]] = []
    inputs, seconds, certain = 0, 0.0, True
    with cache.held():
        for outlook in forecast(project, chosen, workspace, forecaster, full_refresh):
            name = outlook.node.name
            if outlook.uncached:
                rows.append(
                    [name, ", ".join(sorted(outlook.node.functions)), *"????", f"not cached: {outlook.uncached}"]
                )
                certain = False
                continue
            for need in outlook.needs:
                expected = forecaster.seconds(need)
                counts = (f"{count:,}" for count in (need.inputs, need.inputs - need.missing, need.missing))
                note = "its inputs depend on inference still to come" if need.waiting else ""
                note = "it is not trained yet" if need.function.model.version == UNTRAINED else note
                rows.append([name, need.function.name, *counts, duration(expected), note])
                inputs, seconds, certain = inputs + need.missing, seconds + expected, certain and not note
    if rows:
        print_table(["model", "function", "inputs", "cached", "to infer", "time", "note"], rows)
    say(f"{inputs:,} inputs to infer, in about {duration(seconds)}{'' if certain else ', and others not known yet'}.")
