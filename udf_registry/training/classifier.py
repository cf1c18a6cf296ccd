"""Bringing a classifier up to date: train if anything has changed, log it, and promote it if it is good enough."""

import csv
import io
import logging
import os
import tempfile
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from udf_registry.bootstrap import Workspace
from udf_registry.errors import RunnerError
from udf_registry.functions import trained
from udf_registry.functions.counts import Progress
from udf_registry.functions.mlflow_saving import save_classifier
from udf_registry.functions.mlflow_store import Store
from udf_registry.functions.models import fingerprint_of
from udf_registry.inference.checkpoints import fetch, from_folder
from udf_registry.inference.defaults import MEASURED
from udf_registry.inference.spec import Checkpoint
from udf_registry.names import as_cell
from udf_registry.places import Place, last_commit
from udf_registry.spark import delta
from udf_registry.training.examples import Examples, examples
from udf_registry.training.job import Job, default_epochs
from udf_registry.training.launching import run_job

log = logging.getLogger(__name__)
_REPORT = "report.json"


@dataclass(frozen=True)
class Recipe:
    base_model: str
    epochs: int | None
    eval_fraction: float
    min_accuracy: float | None
    training_args: dict[str, Any]
    num_processes: int
    retrain: str


def update_classifier(
    workspace: Workspace, function: str, table: Place, recipe: Recipe, full_refresh: bool, progress: Progress
) -> str:
    """Returns what happened, in a few words."""
    config = workspace.config
    store, name = Store(config.warehouse), trained.registered_name(config, function)
    note, champion = trained.notes(config).get(function), store.aliased(name, trained.ALIAS)
    if note and champion and recipe.retrain == "manual" and not full_refresh:
        return f"version {champion} stays until --full-refresh"
    rows = delta.read(workspace.spark, table)
    assert rows is not None
    data, base = examples(rows, recipe.eval_fraction), workspace.models.checkpoint(recipe.base_model)
    decisive = [
        data.digest,
        base.version,
        recipe.epochs,
        recipe.eval_fraction,
        recipe.training_args,
        recipe.num_processes,
    ]
    tags = {"recipe": fingerprint_of(*decisive)}
    if note and champion and note["recipe"] == tags["recipe"]:  # An alias that someone has moved stays where it is.
        return f"version {champion} is up to date"
    if store.tagged(name, tags) is None:
        _train(workspace, function, table, data, base, recipe, partial(store.log, name, tags), progress)
    version = store.tagged(name, tags)
    report = store.read_record(version, _REPORT)
    accuracy, least = report["epochs"][-1]["accuracy"], recipe.min_accuracy
    scored = f"version {version.version} has an accuracy of {accuracy:.1%} on {data.held_out:,} held-out rows"
    if accuracy <= data.baseline if least is None else accuracy < least:
        bar = (
            f"no better than always guessing ({data.baseline:.1%})"
            if least is None
            else f"below min_accuracy ({least:.1%})"
        )
        stays = f"Version {champion} stays in use." if champion else "It is not put to use."
        raise RunnerError(f"{scored}, {bar}. {stays}")
    store.set_alias(name, trained.ALIAS, version.version)
    trained.write_note(config, function, report | tags | {"version": str(version.version)})
    workspace.library.renew(function)
    return scored + (f"; {data.dropped:,} rows with no text or label were left out" if data.dropped else "")


def _train(
    workspace: Workspace,
    function: str,
    table: Place,
    data: Examples,
    base: Checkpoint,
    recipe: Recipe,
    log_model: Callable[..., str],
    progress: Progress,
) -> None:
    if data.unseen:
        log.warning(
            "%s cannot learn these labels, whose rows are all held out: %s", function, ", ".join(data.unseen[:10])
        )
    start, epochs = time.perf_counter(), recipe.epochs or default_epochs(data.trained)
    with tempfile.TemporaryDirectory() as scratch:
        job = Job(Path(scratch), fetch(base), data.labels, epochs, recipe.training_args, os.getpid())
        shared = workspace.warehouse.store.place / f"cache/.examples-{uuid.uuid4().hex}"  # Executors can write there.
        try:
            data.rows.write.parquet(shared.path)
            shared.copy_to(job.data)
        finally:
            shared.remove()
        with progress(f"training {function}", total := epochs * data.trained) as advance:
            report = run_job(job, recipe.num_processes, lambda fraction: advance(fraction * total))
        report |= {"base_model": base.name, "baseline": data.baseline, "seconds": round(time.perf_counter() - start, 1)}
        report |= {"trained_rows": data.trained, "held_out_rows": data.held_out, "dropped_rows": data.dropped}
        parameters = {key: value for key, value in report.items() if not isinstance(value, list)} | {
            "epochs": epochs,
            "eval_fraction": recipe.eval_fraction,
            "num_processes": recipe.num_processes,
            "base_model_version": base.version,
            "data_table": table.path,
            "data_version": last_commit(table),
            **{f"training_args.{key}": value for key, value in recipe.training_args.items()},
        }
        save = partial(
            save_classifier, from_folder(job.checkpoint, function), MEASURED if report["int8_holds"] else "auto"
        )
        log_model(save, partial(_record, parameters, report))


def _record(parameters: dict[str, Any], report: dict[str, Any], client: Any, run: str) -> None:
    from mlflow.entities import Metric, Param

    now = int(time.time() * 1000)
    metrics = [Metric(*score, now, step) for step, each in enumerate(report["epochs"], 1) for score in each.items()]
    client.log_batch(run, metrics, [Param(key, str(value)) for key, value in parameters.items()])
    client.log_dict(run, report, _REPORT)
    labels = [as_cell(label) for label in report["labels"]]
    cells = {(true, guess): count for true, guess, count in report["confusion"]}
    writer = csv.writer(text := io.StringIO())
    writer.writerow(["true \\ predicted", *labels])
    writer.writerows([label, *(cells.get((row, i), 0) for i in range(len(labels)))] for row, label in enumerate(labels))
    client.log_text(run, text.getvalue(), "confusion_matrix.csv")
