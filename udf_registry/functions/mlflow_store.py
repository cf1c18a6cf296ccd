"""MLflow's store: SQLite under the warehouse, unless MLFLOW_TRACKING_URI names another."""

import hashlib
import json
import logging
import os
import re
import sqlite3
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlparse

import mlflow
from filelock import FileLock
from mlflow.exceptions import MlflowException
from mlflow.utils._spark_utils import modified_environ

from udf_registry import machine
from udf_registry.errors import ProjectError, brief
from udf_registry.functions.stored import StoredModel
from udf_registry.inference.checkpoints import hash_files

log = logging.getLogger(__name__)

Record = Callable[[Any, str], None]  # Adds to a run, given the client and the run's id.

_EXPERIMENT = "udf-registry"
_REGISTERED = re.compile(r"models:/(?P<name>[^/@]+)(?:@(?P<alias>.+)|/(?P<version>.+))")
_PATH_COLUMNS = [
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
]


def from_folder(folder: Path) -> StoredModel:
    """Unlike a model in a store, a folder can be edited. So all of it is hashed."""
    files = [path for path in folder.rglob("*") if "__pycache__" not in path.parts]
    identity = hash_files(folder, files)
    return StoredModel(str(folder), identity, identity)


@contextmanager
def quietly() -> Iterator[None]:
    """MLflow draws a bar for each local copy, and warns of choices that are made here on purpose."""
    notices = logging.getLogger("mlflow")
    level = notices.level
    notices.setLevel(logging.ERROR)
    try:
        with (
            modified_environ({"MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false"}),
            warnings.catch_warnings(action="ignore"),
        ):
            yield
    finally:
        notices.setLevel(level)


class Store:
    @quietly()
    def __init__(self, warehouse: Path) -> None:
        self._folder = warehouse / "mlflow"
        self._folder.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(self._folder / ".lock")
        own = os.environ.get("MLFLOW_TRACKING_URI")
        self._uri = own or f"sqlite:///{quote(str(self._folder / 'mlflow.db'))}"
        self._artifacts = None if own else (self._folder / "artifacts").as_uri()
        try:
            with self._lock:
                self._client = mlflow.MlflowClient(self._uri)
                if self._artifacts:
                    self._follow_move(self._artifacts)
        except MlflowException as error:
            raise ProjectError(f"MLflow's store cannot be opened: {brief(error)}") from error

    @quietly()
    def find(self, uri: str) -> StoredModel:
        try:
            version = stamp = None
            if (named := _REGISTERED.fullmatch(uri)) is not None:
                version = self._version(**named.groupdict())
                stamp = self._client.get_model_version(named["name"], version).creation_timestamp
                uri = self._client.get_model_version_download_uri(named["name"], version)
            folder = self._local_copy(uri, stamp)
            identity = _identity(folder)
        except (MlflowException, OSError) as error:
            raise ProjectError(f"MLflow model '{uri}' was not found: {brief(error)}") from error
        return StoredModel(str(folder), version or identity, identity)

    def tagged(self, name: str, tags: dict[str, str]) -> Any:
        """The newest registered version that has these tags, or None."""
        versions = self._client.search_model_versions(f"name = '{name}'")
        fitting = (each for each in versions if tags.items() <= each.tags.items())
        return max(fitting, key=lambda each: int(each.version), default=None)

    def log_once(self, name: str, tags: dict[str, str], save: Callable[[Path], None]) -> str:
        """The version that has these tags, logged now if there is none."""
        with self._lock:
            return str(found.version) if (found := self.tagged(name, tags)) else self.log(name, tags, save)

    @quietly()
    def log(self, name: str, tags: dict[str, str], save: Callable[[Path], None], record: Record | None = None) -> str:
        """A run with the model that `save` writes into a folder, and a registered version of it."""
        log.info("Logging %s to MLflow", name)
        client = self._client
        with tempfile.TemporaryDirectory() as scratch:
            save(Path(scratch, "model"))
            run = client.create_run(self._experiment(), run_name=name).info
            client.log_artifacts(run.run_id, f"{scratch}/model", "model")
        if record:
            record(client, run.run_id)
        client.set_terminated(run.run_id)
        with self._lock:
            if not client.search_registered_models(f"name = '{name}'"):
                client.create_registered_model(name)
            return str(client.create_model_version(name, f"{run.artifact_uri}/model", run.run_id, tags).version)

    def aliased(self, name: str, alias: str) -> str | None:
        found = self._client.search_registered_models(f"name = '{name}'")
        version = self._client.get_registered_model(name).aliases.get(alias) if found else None
        return None if version is None else str(version)

    def set_alias(self, name: str, alias: str, version: str) -> None:
        self._client.set_registered_model_alias(name, alias, version)

    def read_record(self, version: Any, file: str) -> Any:
        """A JSON artifact of the run that made a version."""
        with tempfile.TemporaryDirectory() as scratch, quietly():
            return json.loads(Path(self._client.download_artifacts(version.run_id, file, scratch)).read_bytes())

    def _local_copy(self, uri: str, stamp: int | None) -> Path:
        """A model on this machine's disk is used where it is. A registered version is downloaded only once."""
        fetch = partial(mlflow.artifacts.download_artifacts, uri, tracking_uri=self._uri, registry_uri=self._uri)
        if urlparse(uri).scheme in ("", "file"):
            return Path(fetch())
        copies = machine.cache_folder() / "mlflow"
        copies.mkdir(parents=True, exist_ok=True)
        kept = copies / hashlib.sha256(f"{self._uri} {uri} {stamp}".encode()).hexdigest()[:40]
        if stamp is None or not kept.exists():
            with tempfile.TemporaryDirectory(dir=copies) as scratch, FileLock(copies / ".lock"):
                (Path(scratch) / "copy").mkdir()
                folder = Path(fetch(dst_path=f"{scratch}/copy"))
                kept = kept if stamp else copies / _identity(folder)
                if not kept.exists():
                    folder.rename(kept)
        return kept

    def _version(self, name: str, alias: str | None, version: str | None) -> str:
        model = self._client.get_registered_model(name)
        if alias is not None and alias not in model.aliases:
            known = ", ".join(sorted(model.aliases)) or "none"
            raise ProjectError(f"MLflow model '{name}' has no alias '{alias}'. Its aliases: {known}.")
        if version == "latest":
            return str(max(int(each.version) for each in model.latest_versions))
        return str(version if alias is None else model.aliases[alias])

    def _experiment(self) -> str:
        found = self._client.get_experiment_by_name(_EXPERIMENT)
        return str(found.experiment_id if found else self._client.create_experiment(_EXPERIMENT, self._artifacts))

    def _follow_move(self, artifacts: str) -> None:
        """MLflow stores absolute paths. After the warehouse has moved, they are rewritten."""
        old = self._client.get_experiment(self._experiment()).artifact_location
        with closing(sqlite3.connect(self._folder / "mlflow.db", timeout=60)) as database, database:
            if old != artifacts:
                for table, column in _PATH_COLUMNS:
                    database.execute(f"update {table} set {column} = replace({column}, ?, ?)", (old, artifacts))
            # MLflow's default experiment would keep its artifacts under whichever folder first opened the store.
            database.execute(
                "update experiments set artifact_location = ?1 where experiment_id = 0 and artifact_location <> ?1",
                (f"{artifacts}/0",),
            )


def _identity(folder: Path) -> str:
    return hashlib.sha256((folder / "MLmodel").read_bytes()).hexdigest()[:40]  # It holds a UUID.
