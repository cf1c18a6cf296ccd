"""`runner debug`: each thing that a build needs, and how to mend it."""

import os
import uuid
from collections.abc import Callable
from functools import partial
from importlib import metadata

from udf_registry import machine
from udf_registry.bootstrap import Workspace
from udf_registry.cli.common import log, say
from udf_registry.config import Config
from udf_registry.errors import ProjectError
from udf_registry.functions.models import UNTRAINED, Models
from udf_registry.inference import gpus
from udf_registry.inference.checkpoints import is_on_disk, reach
from udf_registry.runner.graph import Graph
from udf_registry.runner.project import Project
from udf_registry.spark import cluster, delta
from udf_registry.spark.errors import explain
from udf_registry.spark.java import find_java


def diagnose(config: Config) -> bool:
    models, passed = Models(config), []
    used = set(config.functions)

    def check(title: str, probe: Callable[[], str], advice: str = "") -> bool:
        try:
            say(f"ok   {title:16} {probe()}", fg="green")
            passed.append(True)
        except Exception as error:
            log.debug("The check of %s failed", title, exc_info=True)
            say(f"FAIL {title:16} {explain(error)} {advice}".rstrip(), fg="red")
            passed.append(False)
        return passed[-1]

    def project() -> str:
        graph = Graph(Project(config, models))
        used.update(*(node.functions for node in graph.nodes))
        return f"{len(graph.stored)} models, seeds and sources, and {len(graph.checks)} tests; target {config.target}"

    check("project", project)
    if check("Java", find_java):
        check("Spark and Delta", partial(_delta, config, models), "Check `warehouse` and `spark` in runner.yml.")
    check("device", _device)
    for name in sorted(used):
        check(name, partial(_model, models, name), "Check its `model` in runner.yml, and the network or HF_TOKEN.")
    check(
        "MLflow", partial(_mlflow, config), "Check MLFLOW_TRACKING_URI, or unset it to use the warehouse's own store."
    )
    return all(passed)


def _delta(config: Config, models: Models) -> str:
    workspace = Workspace(config, models)
    table = workspace.warehouse.store.place / f".check-{uuid.uuid4().hex}"
    try:
        delta.write(workspace.spark.range(1), table, "append")
    finally:
        table.remove()
    found = cluster.executors(workspace.spark)
    size = (
        f" with {sum(each.cores for each in found)} cores and {sum(each.gpus for each in found)} GPUs" if found else ""
    )
    versions = f"Spark {workspace.spark.version}, Delta {metadata.version('delta-spark')}"
    return f"{versions}, on {workspace.spark.sparkContext.master}{size}; wrote to {config.storage}"


def _device() -> str:
    found = f"{machine.cores()} cores, {machine.memory() / 2**30:.0f} GiB, {gpus.count() or 'no'} GPU"
    if not gpus.count() and gpus.has_driver():
        raise ProjectError(f"{found}, though nvidia-smi is there. Install a build of torch that fits its CUDA version.")
    return found


def _model(models: Models, name: str) -> str:
    model = models.resolve(name)
    if model.spec is None:
        return "not trained yet" if model.version == UNTRAINED else f"{model.model}, version {model.version[:12]}"
    spec = model.spec.model
    if not (there := is_on_disk(spec.checkpoint)):
        reach(spec.checkpoint)
    return f"{model.model}, {spec.precision} on {spec.device}, {'on disk' if there else 'downloaded at first use'}"


def _mlflow(config: Config) -> str:
    machine.turn_telemetry_off()
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "1")
    from udf_registry.functions.mlflow_store import Store

    Store(config.warehouse).tagged("any", {})
    return (
        "the store of MLFLOW_TRACKING_URI answers"
        if os.environ.get("MLFLOW_TRACKING_URI")
        else str(config.warehouse / "mlflow")
    )
