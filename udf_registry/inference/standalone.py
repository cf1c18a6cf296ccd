"""A function outside Spark, saved as a folder. MLflow models of `log_model` call `load`, so its signature stays."""

import json
import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from udf_registry.errors import RowError
from udf_registry.inference.checkpoints import fetch, own_files
from udf_registry.inference.defaults import choose_model
from udf_registry.inference.rows import Row, map_rows
from udf_registry.inference.spec import Checkpoint, ModelSpec, TaskSpec

_FILE = "function.json"


def run_task(task: str, spec: TaskSpec | None, rows: list[Row]) -> Sequence[Any]:
    results: Sequence[Any] = getattr(import_module(f"udf_registry.inference.tasks.{task}"), task)(spec, rows)
    return results


def copy_checkpoint(
    checkpoint: Checkpoint, folder: Path, copy: Callable[[Path, Path], object] = shutil.copyfile
) -> None:
    source = fetch(checkpoint)
    for path in own_files(source):
        (folder / path.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        copy(path, folder / path.relative_to(source))


def save(folder: Path, task: str, spec: TaskSpec | None, blank: Any) -> None:
    """The device is chosen where it is loaded. A fallback model is named, not copied."""

    def described(model: ModelSpec | None, copied: bool = True) -> dict[str, Any] | None:
        if model is None:
            return None
        if copied:
            copy_checkpoint(model.checkpoint, folder / model.checkpoint.version)
        return {"name": model.checkpoint.name, "version": model.checkpoint.version, "kind": model.kind}

    about: dict[str, Any] = {"task": task, "blank": blank, "model": described(spec.model if spec else None)}
    if spec:
        about |= {"generation": spec.generation, "exact": spec.exact, "fallback": described(spec.fallback, False)}
        about["pairs"] = [(pair, described(model)) for pair, model in spec.pairs]
        about["torch"] = spec.model.force_torch and spec.model.device == "cpu"
    (folder / _FILE).write_text(json.dumps(about), encoding="utf-8")


def load(folder: str) -> Callable[[list[Row]], list[Any]]:
    about = json.loads(Path(folder, _FILE).read_text(encoding="utf-8"))

    def model(stated: dict[str, Any]) -> ModelSpec:
        copy = Path(folder, stated["version"])
        checkpoint = Checkpoint(stated["name"], stated["version"], str(copy) if copy.is_dir() else None)
        chosen = choose_model(checkpoint, stated["kind"], "full" if about["exact"] else "auto")
        return replace(chosen, force_torch=True) if about["torch"] else chosen

    spec = about["model"] and TaskSpec(
        model=model(about["model"]),
        generation=tuple(map(tuple, about["generation"])),
        pairs=tuple((tuple(pair), model(stated)) for pair, stated in about["pairs"]),
        fallback=about["fallback"] and model(about["fallback"]),
        exact=about["exact"],
    )

    def predict(rows: list[Row]) -> list[Any]:
        blank = about["blank"]  # What an empty text gives.
        results = map_rows(
            rows, lambda work: run_task(about["task"], spec, work), str if blank == "" else lambda _: blank
        )
        for result in results:
            if isinstance(result, RowError):
                raise result
        return results

    return predict
