"""From each declaration to an immutable version of a model. It needs no Spark."""

import hashlib
import json
import re
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from udf_registry import machine
from udf_registry.config import FILE, Config
from udf_registry.errors import ProjectError, nearest
from udf_registry.functions.declarations import Declaration, declarations, strict_name
from udf_registry.functions.lockfile import locked
from udf_registry.functions.stored import StoredModel
from udf_registry.inference import checkpoints, languages
from udf_registry.inference.defaults import PINNED, choose_model
from udf_registry.inference.spec import Checkpoint, ModelSpec, TaskSpec

_MLFLOW_URI = re.compile(r"[a-z][\w+\-]+:/")
_COMMON_KEYS = ("task", "model", "cache")
_ENGINE_KEYS = ("revision", "precision", "device", "batch_tokens")
_MLFLOW_KEYS = ("returns", "env_manager")


@dataclass(frozen=True)
class Resolved:
    name: str
    model: str
    version: str
    fingerprint: str  # Of all that decides the results, and nothing else.
    cached: bool
    spec: TaskSpec | None = None  # A checkpoint that our engine runs,
    stored: StoredModel | None = None  # or someone else's MLflow model.


class Models:
    """Each function is resolved once, so that one command sees one version even if an alias moves meanwhile."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.declared = declarations(config)
        self._resolved: dict[str, Resolved] = {}

    def resolve(self, name: str) -> Resolved:
        name = strict_name(name.lower())
        if name not in self.declared:
            raise ProjectError(f"no function '{name}'. {nearest(name, self.declared)}")
        if name not in self._resolved:
            try:
                self._resolved[name] = self._resolve(self.declared[name])
            except ProjectError as error:
                raise self.blame(name, error) from error
        return self._resolved[name]

    def blame(self, name: str, error: ProjectError) -> ProjectError:
        if name in self.config.functions:
            return ProjectError(f"functions.{name}: {error}", FILE)
        return ProjectError(f"{name}: {error}")

    def _resolve(self, declaration: Declaration) -> Resolved:
        task, given = declaration.task, declaration.config
        model = given.model or task.checkpoint.name
        foreign = _MLFLOW_URI.match(model) or (self._folder(model) / "MLmodel").is_file()
        allowed = (*_COMMON_KEYS, *(_MLFLOW_KEYS if foreign else (*_ENGINE_KEYS, *task.options)))
        for key in sorted(given.model_fields_set.difference(allowed)):
            raise ProjectError(f"'{key}' does not apply to this function's model. {nearest('', allowed)}")
        if foreign:
            machine.turn_telemetry_off()
            from udf_registry.functions import mlflow_store

            if _MLFLOW_URI.match(model):
                stored = mlflow_store.Store(self.config.warehouse).find(model)
            else:
                stored = mlflow_store.from_folder(self._folder(model))
            fingerprint = _digest(stored.identity, given.returns, given.env_manager)
            return Resolved(declaration.name, model, stored.version, fingerprint, given.cache, stored=stored)
        spec = self._task_spec(declaration, model)
        # Where a model lies, what it is called and how it is batched change no result.
        unimportant = ("name", "folder", "batch_tokens", "device")
        decisive = asdict(
            spec, dict_factory=lambda pairs: {key: value for key, value in pairs if key not in unimportant}
        )
        fingerprint = _digest(task.name, task.revision, decisive)
        return Resolved(declaration.name, model, spec.model.checkpoint.version, fingerprint, given.cache, spec)

    def _task_spec(self, declaration: Declaration, name: str) -> TaskSpec:
        task, given = declaration.task, declaration.config
        exact = given.precision == "full"

        def model(checkpoint: Checkpoint) -> ModelSpec:
            chosen = choose_model(checkpoint, task.kind, given.precision, given.device, given.batch_tokens)
            return replace(chosen, force_torch=True) if exact and task.full_needs_torch else chosen

        return TaskSpec(
            model=model(self._checkpoint(name, given.revision)),
            generation=tuple(given.generation.model_dump(exclude_none=True).items()),
            pairs=tuple((_pair(pair), model(self._checkpoint(named))) for pair, named in sorted(given.pairs.items())),
            fallback=model(task.fallback) if task.fallback else None,
            exact=exact,
        )

    def _folder(self, name: str) -> Path:
        return self.config.root / Path(name).expanduser()

    def _checkpoint(self, name: str, revision: str | None = None) -> Checkpoint:
        if self._folder(name).is_dir():
            return checkpoints.from_folder(self._folder(name), name)
        if name.startswith((".", "/", "~")):
            raise ProjectError(f"the model's folder '{name}' does not exist.")
        return PINNED[name] if name in PINNED and revision is None else locked(self.config.root, name, revision)


def _digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def _pair(key: str) -> tuple[str, str]:
    source, _, to = key.lower().partition("-")
    if not all(code in languages.english_names() or code in languages.spellings().values() for code in (source, to)):
        raise ProjectError(f"'{key}' under `pairs` is not two language codes, as de-en.")
    return source, to
