"""From a declaration to a function with an immutable model version."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from udf_registry.config import FILE, Config
from udf_registry.errors import ProjectError, nearest
from udf_registry.functions.declarations import TEXT, Declaration, Parameter, no_result
from udf_registry.functions.lockfile import locked
from udf_registry.inference import checkpoints, languages
from udf_registry.inference.defaults import PINNED, choose_model
from udf_registry.inference.prepare import prepare
from udf_registry.inference.rows import Infer, Row
from udf_registry.inference.spec import Checkpoint, ModelSpec, TaskSpec

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_MLFLOW_URI = re.compile(r"[a-z][\w+\-]+:/")
_COMMON_KEYS = ("task", "model")
_ENGINE_KEYS = ("revision", "precision", "device", "batch_tokens")
_MLFLOW_KEYS = ("returns", "env_manager")


@dataclass(frozen=True)
class Function:
    """All that a worker needs to run a function. It is pickled into each task."""

    name: str
    model: str
    version: str
    parameters: tuple[Parameter, ...]
    returns: str
    on_blank: Callable[[str], Any]
    infer: Infer
    spec: TaskSpec | None = None  # None for someone else's MLflow model.

    def prepare(self) -> None:
        """Downloads and converts now, with progress, what a worker would otherwise get at its first row."""
        if self.spec:
            prepare(self.spec.model)

    @property
    def languages(self) -> dict[str, str]:
        if not self.spec or all(parameter.type != "language" for parameter in self.parameters):
            return {}
        return languages.spellings(code for pair, _ in self.spec.pairs for code in pair)


def resolve(declaration: Declaration, config: Config, spark: "SparkSession") -> Function:
    try:
        return _resolve(declaration, config, spark)
    except ProjectError as error:
        raise blame(declaration, config, error) from error


def blame(declaration: Declaration, config: Config, error: ProjectError) -> ProjectError:
    if declaration.name in config.functions:
        return ProjectError(f"functions.{declaration.name}: {error}", FILE)
    return ProjectError(f"{declaration.name}: {error}")


def _resolve(declaration: Declaration, config: Config, spark: "SparkSession") -> Function:
    name, task, given = declaration.name, declaration.task, declaration.config
    foreign = given.model and (_MLFLOW_URI.match(given.model) or (_folder(given.model, config) / "MLmodel").is_file())
    allowed = (*_COMMON_KEYS, *(_MLFLOW_KEYS if foreign else (*_ENGINE_KEYS, *task.options)))
    for key in sorted(given.model_fields_set.difference(allowed)):
        raise ProjectError(f"'{key}' does not apply to this function's model. {nearest('', allowed)}")
    if given.model and foreign:
        from udf_registry.functions import mlflow_store, mlflow_udf

        uri = given.model if _MLFLOW_URI.match(given.model) else str(_folder(given.model, config))
        stored = mlflow_store.Store(config.warehouse).find(uri)
        infer, returns = mlflow_udf.wrap(spark, stored, given.returns, given.env_manager)
        return Function(name, given.model, stored.version, (TEXT,), returns, no_result, infer)

    spec = task_spec(declaration, config)
    checkpoint = spec.model.checkpoint
    infer = partial(run_task, task.name, spec)
    if task.through_mlflow:
        from udf_registry.functions import mlflow_store, mlflow_udf

        stored = mlflow_store.Store(config.warehouse).log_classifier(f"{config.schema}.{name}", checkpoint)
        options = {"precision": given.precision, "device": given.device, "batch_tokens": given.batch_tokens or 0}
        infer, _ = mlflow_udf.wrap(spark, stored, task.returns, "local", options)
    return Function(name, checkpoint.name, checkpoint.version, task.parameters, task.returns, task.on_blank, infer, spec)


def run_task(task: str, spec: TaskSpec, rows: list[Row]) -> Sequence[Any]:
    results: Sequence[Any] = getattr(import_module(f"udf_registry.inference.tasks.{task}"), task)(spec, rows)
    return results


def task_spec(declaration: Declaration, config: Config) -> TaskSpec:
    task, given = declaration.task, declaration.config

    def model(checkpoint: Checkpoint) -> ModelSpec:
        chosen = choose_model(checkpoint, task.kind, given.precision, given.device, given.batch_tokens)
        return replace(chosen, force_torch=True) if given.precision == "full" and task.full_needs_torch else chosen

    return TaskSpec(
        model=model(_checkpoint(given.model or task.checkpoint.name, given.revision, config)),
        generation=tuple(given.generation.model_dump(exclude_none=True).items()),
        pairs=tuple((_pair(pair), model(_checkpoint(name, None, config))) for pair, name in given.pairs.items()),
        fallback=model(task.fallback) if task.fallback else None,
        exact=given.precision == "full",
    )


def _folder(name: str, config: Config) -> Path:
    return config.root / Path(name).expanduser()


def _checkpoint(name: str, revision: str | None, config: Config) -> Checkpoint:
    if _folder(name, config).is_dir():
        return checkpoints.from_folder(_folder(name, config), name)
    if name.startswith((".", "/", "~")):
        raise ProjectError(f"the model's folder '{name}' does not exist.")
    return PINNED[name] if name in PINNED and revision is None else locked(config.root, name, revision)


def _pair(key: str) -> tuple[str, str]:
    source, _, to = key.lower().partition("-")
    if not all(code in languages.english_names() or code in languages.spellings().values() for code in (source, to)):
        raise ProjectError(f"'{key}' under `pairs` is not two language codes, as de-en.")
    return source, to
