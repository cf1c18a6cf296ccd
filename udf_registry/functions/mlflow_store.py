"""MLflow's store: SQLite under the warehouse, unless MLFLOW_TRACKING_URI names another."""

import hashlib
import logging
import os
import re
import sqlite3
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib import metadata
from pathlib import Path
from urllib.parse import quote

import mlflow
from filelock import FileLock
from mlflow.exceptions import MlflowException
from mlflow.types import ColSpec, Schema
from mlflow.utils._spark_utils import modified_environ

from udf_registry.errors import ProjectError, brief
from udf_registry.functions.stored import StoredModel
from udf_registry.inference.checkpoints import fetch, hash_files
from udf_registry.inference.spec import Checkpoint

log = logging.getLogger(__name__)

_EXPERIMENT = "udf-registry"
_LOADER = Path(__file__).with_name("mlflow_loader.py")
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
            version = None
            if (named := _REGISTERED.fullmatch(uri)) is not None:
                version = self._version(**named.groupdict())
                uri = self._client.get_model_version_download_uri(named["name"], version)
            folder = Path(mlflow.artifacts.download_artifacts(uri, tracking_uri=self._uri, registry_uri=self._uri))
            identity = hashlib.sha256((folder / "MLmodel").read_bytes()).hexdigest()[:40]  # It holds a UUID.
        except (MlflowException, OSError) as error:
            raise ProjectError(f"MLflow model '{uri}' was not found: {brief(error)}") from error
        return StoredModel(str(folder), version or identity, identity)

    @quietly()
    def log_classifier(self, name: str, checkpoint: Checkpoint) -> StoredModel:
        """The registered version that holds this checkpoint, logged now if there is none."""
        tags = {"checkpoint": checkpoint.version, "loader": hashlib.sha256(_LOADER.read_bytes()).hexdigest()[:12]}
        with self._lock:
            versions = self._client.search_model_versions(f"name = '{name}'")
            version = next((each.version for each in versions if tags.items() <= each.tags.items()), None)
            if version is None:
                log.info("Logging %s to MLflow as %s", checkpoint.name, name)
                version = self._log(name, checkpoint, tags)
        return self.find(f"models:/{name}/{version}")

    def _log(self, name: str, checkpoint: Checkpoint, tags: dict[str, str]) -> str:
        with tempfile.TemporaryDirectory() as scratch:
            mlflow.pyfunc.save_model(
                f"{scratch}/model",
                loader_module="udf_registry_loader",
                code_paths=[_copy_loader(Path(scratch))],
                data_path=_link(fetch(checkpoint), Path(scratch)),
                model_config={"name": checkpoint.name, "version": checkpoint.version}
                | {"precision": "auto", "device": "auto", "batch_tokens": 0},
                signature=mlflow.models.ModelSignature(
                    Schema([ColSpec("string", "text")]), Schema([ColSpec("string", "label"), ColSpec("float", "score")])
                ),
                # Stated, not inferred: inference needs the network, and would name this package, which PyPI lacks.
                pip_requirements=[
                    f"{name}=={metadata.version(name).split('+')[0]}" for name in ("transformers", "torch")
                ],
            )
            run = self._client.create_run(self._experiment(), run_name=name).info
            self._client.log_artifacts(run.run_id, f"{scratch}/model", "model")
        self._client.set_terminated(run.run_id)
        if not self._client.search_registered_models(f"name = '{name}'"):
            self._client.create_registered_model(name)
        return str(self._client.create_model_version(name, f"{run.artifact_uri}/model", run.run_id, tags).version)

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


def _copy_loader(scratch: Path) -> str:
    copy = scratch / "udf_registry_loader.py"
    copy.write_bytes(_LOADER.read_bytes())
    return str(copy)


def _link(checkpoint: Path, scratch: Path) -> str:
    """A folder with only the checkpoint's own files: no training checkpoints, no .git."""
    folder = scratch / "checkpoint"
    folder.mkdir()
    for path in checkpoint.iterdir():
        if path.is_file():
            (folder / path.name).symlink_to(path)
    return str(folder)
