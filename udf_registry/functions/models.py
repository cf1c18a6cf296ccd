"""From each declaration to an immutable version of a model. It needs no Spark."""

import hashlib
import json
import os
import threading
from dataclasses import asdict, dataclass, replace
from importlib import metadata
from pathlib import Path
from typing import Any

from udf_registry import machine
from udf_registry.config import FILE, Config, is_local
from udf_registry.config.sections import FunctionConfig
from udf_registry.errors import ProjectError, nearest
from udf_registry.functions import trained
from udf_registry.functions.declarations import (
    MLFLOW_URI,
    TASKS,
    Declaration,
    declarations,
    is_mlflow,
    is_try,
    strict_name,
)
from udf_registry.functions.lockfile import locked
from udf_registry.functions.stored import StoredModel
from udf_registry.inference import checkpoints, languages
from udf_registry.inference.defaults import PINNED, choose_model
from udf_registry.inference.spec import Checkpoint, ModelSpec, TaskSpec

UNTRAINED = "untrained"  # The version of a classifier that no build has trained yet.
_COMMON_KEYS = ("task", "model", "cache", "tasks_per_gpu")
_ENGINE_KEYS = ("revision", "precision", "device", "batch_tokens")
_MLFLOW_KEYS = ("returns", "env_manager")


@dataclass(frozen=True)
class Resolved:
    name: str
    model: str
    version: str
    fingerprint: str  # Of all that decides the results, and nothing else.
    cached: bool
    tasks_per_gpu: int = 0  # 0 where it has no use for a GPU.
    spec: TaskSpec | None = None  # A checkpoint that our engine runs,
    stored: StoredModel | None = None  # or someone else's MLflow model.


class Models:
    """Each function is resolved once, so that one command sees one version even if an alias moves meanwhile."""

    def __init__(self, config: Config) -> None:
        os.environ.update(machine.cache_environment(config.model_cache))
        self.config = config
        self.declared = declarations(config)
        self.expected: dict[str, str] = {}  # The project's classifiers, trained or not, each with its file.
        self._cluster_gpus = None if is_local(config.master) else False
        self._resolved: dict[str, Resolved] = {}
        self._lock = threading.RLock()
        for name in trained.notes(config).keys() - self.declared:
            self._declare_classifier(name)

    def expect_classifier(self, name: str, path: str) -> None:
        if name in TASKS or name in self.config.functions or is_try(name):
            raise ProjectError(f"a classifier becomes a function, and the name {name} is taken. Rename the file.", path)
        self.expected[name] = path
        self._declare_classifier(name)

    def forget(self, name: str) -> None:
        self._resolved.pop(name, None)
        if name not in self.declared:
            self._declare_classifier(name)

    def run_on(self, cluster_gpus: bool | None) -> None:
        """Whether the executors have GPUs, which is known once Spark runs. None stands for this machine."""
        if cluster_gpus != self._cluster_gpus:
            self._cluster_gpus = cluster_gpus
            self._resolved = {name: each for name, each in self._resolved.items() if not each.spec}

    def resolve(self, name: str) -> Resolved:
        name = strict_name(name.lower())
        if name not in self.declared:
            raise ProjectError(f"no function '{name}'. {nearest(name, self.declared)}")
        if over := self.declared[name].task.over:
            if self.declared[over].task.name != over:
                raise ProjectError(f"{name} needs {over} to keep its own task.", FILE)
            name = over
        with self._lock:
            if name not in self._resolved:
                try:
                    self._resolved[name] = self._resolve(self.declared[name])
                except ProjectError as error:
                    raise self.blame(name, error) from error
            return self._resolved[name]

    def _declare_classifier(self, name: str) -> None:
        uri = f"models:/{trained.registered_name(self.config, name)}@{trained.ALIAS}"
        self.declared[name] = Declaration(name, TASKS["classify"], FunctionConfig(model=uri))

    def blame(self, name: str, error: ProjectError) -> ProjectError:
        if name in self.config.functions:
            return ProjectError(f"functions.{name}: {error}", FILE)
        return ProjectError(f"{name}: {error}")

    def _resolve(self, declaration: Declaration) -> Resolved:
        task, given = declaration.task, declaration.config
        name = declaration.name
        if name in self.expected and name not in trained.notes(self.config):
            return Resolved(name, str(given.model), UNTRAINED, fingerprint_of(name, UNTRAINED), cached=True)
        model = given.model or (task.checkpoint.name if task.checkpoint else task.library)
        foreign = is_mlflow(model, self.config.root)
        allowed = (*_COMMON_KEYS, *(_MLFLOW_KEYS if foreign else (*_ENGINE_KEYS, *task.options)))
        allowed = allowed if foreign or task.checkpoint else ("task", "cache")
        for key in sorted(given.model_fields_set.difference(allowed)):
            raise ProjectError(f"'{key}' does not apply to this function's model. {nearest('', allowed)}")
        if foreign:
            machine.turn_telemetry_off()
            from udf_registry.functions import mlflow_store

            if MLFLOW_URI.match(model):
                stored = mlflow_store.Store(self.config.warehouse).find(model)
            else:
                stored = mlflow_store.from_folder(self._folder(model))
            fingerprint = fingerprint_of(stored.identity, given.returns, given.env_manager)
            return Resolved(name, model, stored.version, fingerprint, given.cache, given.tasks_per_gpu, stored=stored)
        if task.checkpoint is None:
            version = metadata.version(task.library)
            return Resolved(name, model, version, fingerprint_of(task.code, task.revision, version), given.cache)
        spec = self._task_spec(declaration, model)
        # Where a model lies, what it is called and how it is batched change no result.
        unimportant = ("name", "folder", "batch_tokens", "device")
        decisive = asdict(
            spec, dict_factory=lambda pairs: {key: value for key, value in pairs if key not in unimportant}
        )
        fingerprint = fingerprint_of(task.code, task.revision, decisive)
        tasks_per_gpu = 0 if spec.model.device == "cpu" else given.tasks_per_gpu
        return Resolved(name, model, spec.model.checkpoint.version, fingerprint, given.cache, tasks_per_gpu, spec)

    def _task_spec(self, declaration: Declaration, name: str) -> TaskSpec:
        task, given = declaration.task, declaration.config
        exact = given.precision == "full"

        def model(checkpoint: Checkpoint) -> ModelSpec:
            assert task.kind
            wishes = given.precision, given.device, given.batch_tokens
            chosen = choose_model(checkpoint, task.kind, *wishes, self._cluster_gpus)
            return replace(chosen, force_torch=True) if exact and task.full_needs_torch else chosen

        return TaskSpec(
            model=model(self.checkpoint(name, given.revision)),
            generation=tuple(given.generation.model_dump(exclude_none=True).items()),
            pairs=tuple((_pair(pair), model(self.checkpoint(named))) for pair, named in sorted(given.pairs.items())),
            fallback=model(task.fallback) if task.fallback else None,
            exact=exact,
        )

    def _folder(self, name: str) -> Path:
        return self.config.root / Path(name).expanduser()

    def checkpoint(self, name: str, revision: str | None = None) -> Checkpoint:
        if self._folder(name).is_dir():
            return checkpoints.from_folder(self._folder(name), name)
        if name.startswith((".", "/", "~")):
            raise ProjectError(f"the model's folder '{name}' does not exist.")
        return PINNED[name] if name in PINNED and revision is None else locked(self.config.root, name, revision)


def fingerprint_of(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:32]


def _pair(key: str) -> tuple[str, str]:
    source, _, to = key.lower().partition("-")
    if not all(code in languages.english_names() or code in languages.spellings().values() for code in (source, to)):
        raise ProjectError(f"'{key}' under `pairs` is not two language codes, as de-en.")
    return source, to
