"""Writing a classifier, or any configured function, as an MLflow model's folder."""

import hashlib
import shutil
from importlib import metadata
from pathlib import Path
from typing import Any

import mlflow
from mlflow.types import ColSpec, Schema
from mlflow.types.schema import Array, Object, Property

from udf_registry.functions.declarations import Task
from udf_registry.inference import standalone
from udf_registry.inference.spec import Checkpoint, TaskSpec
from udf_registry.packaging import package_zip

_CLASSIFIER, _FUNCTION = (Path(__file__).with_name(name) for name in ("mlflow_loader.py", "function_loader.py"))
_ENGINE_NEEDS = """babel cachetools ctranslate2 filelock huggingface-hub lingua-language-detector numpy
platformdirs psutil pydantic pyyaml regex scipy sentencepiece sentencex threadpoolctl tokenizers torch
transformers""".split()
_TYPES = {"string": "string", "language": "string", "int": "long", "labels": Array("string")}


def classifier_tags(checkpoint: Checkpoint) -> dict[str, str]:
    return {"checkpoint": checkpoint.version, "loader": hashlib.sha256(_CLASSIFIER.read_bytes()).hexdigest()[:12]}


def save_classifier(checkpoint: Checkpoint, precision: str, folder: Path) -> None:
    standalone.copy_checkpoint(checkpoint, folder.parent / "checkpoint", lambda file, link: link.symlink_to(file))
    config = {"name": checkpoint.name, "version": checkpoint.version}
    config |= {"precision": precision, "device": "auto"}
    signature = Schema([ColSpec("string", "text")]), Schema([ColSpec("string", "label"), ColSpec("float", "score")])
    loader = (_CLASSIFIER, "udf_registry_loader")
    _save(folder, loader, "checkpoint", config | {"batch_tokens": 0}, signature, ["transformers", "torch"])


def save_function(task: Task, spec: TaskSpec | None, folder: Path) -> None:
    data = folder.parent / "function"
    data.mkdir()
    standalone.save(data, task.code, spec, task.on_blank(""))
    shutil.copyfile(package_zip(), data / "udf_registry.zip")
    inputs = Schema([ColSpec(_TYPES[each.type], each.name, required=each.required) for each in task.parameters])
    fields = [field.split() for field in task.returns.rpartition("<")[2].rstrip(">").split(", ")]
    if task.returns.startswith("struct"):
        outputs = [ColSpec(_type(kind), name) for name, kind in fields]
    elif task.returns.startswith("array<struct"):
        outputs = [ColSpec(Array(Object([Property(name, _type(kind)) for name, kind in fields])), "result")]
    else:
        outputs = [ColSpec(Array("float") if task.returns.startswith("array") else "string", "result")]
    config = {
        "arguments": [[each.name, each.default] for each in task.arguments],
        "fields": [column.name for column in outputs] if task.returns.startswith("struct") else [],
    }
    loader = (_FUNCTION, "udf_registry_function_loader")
    _save(folder, loader, "function", config, (inputs, Schema(outputs)), _ENGINE_NEEDS)


def _type(sql: str) -> str:
    return "integer" if sql == "int" else sql


def _save(
    folder: Path, loader: tuple[Path, str], data: str, config: dict[str, Any], signature: Any, needs: list[str]
) -> None:
    """The loader is copied alone: a copy of the package among the code would shadow the installed one."""
    source, module = loader
    mlflow.pyfunc.save_model(
        str(folder),
        loader_module=module,
        code_paths=[str(shutil.copyfile(source, folder.parent / f"{module}.py"))],
        data_path=str(folder.parent / data),
        model_config=config,
        signature=mlflow.models.ModelSignature(*signature),
        # Stated, not inferred: inference needs the network, and would name this package, which PyPI lacks.
        pip_requirements=[f"{name}=={metadata.version(name).split('+')[0]}" for name in needs],
    )
