"""The classifiers that builds have trained. Each leaves a note in the warehouse, which makes it a function."""

import json
from pathlib import Path
from typing import Any

from udf_registry.config import Config
from udf_registry.files import write_atomically

ALIAS = "champion"
_SUFFIX = ".classifier"


def registered_name(config: Config, function: str) -> str:
    """With the schema in it, so that a build for development never moves production's alias."""
    return f"{config.schema}.{function}"


def notes(config: Config) -> dict[str, dict[str, Any]]:
    """By function: the version that was last promoted, and its scores."""
    return {path.stem: json.loads(path.read_bytes()) for path in sorted(_folder(config).glob(f"*{_SUFFIX}"))}


def write_note(config: Config, function: str, note: dict[str, Any]) -> None:
    write_atomically(_folder(config) / f"{function}{_SUFFIX}", json.dumps(note))


def _folder(config: Config) -> Path:
    return config.notes_folder(config.schema)
