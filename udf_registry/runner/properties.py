"""The *.yml files among the models, and a model's configuration."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field, PositiveInt

from udf_registry.files import Section


class ModelConfig(Section):
    materialized: Literal["table", "view"] = "view"
    partitions: PositiveInt | None = None


class SeedConfig(Section):
    column_types: dict[str, str] = {}
    delimiter: str | None = Field(default=None, min_length=1, max_length=1)


class _Described(Section):
    name: str
    description: str = ""


class _Relation(_Described):
    columns: list[_Described] = []


class _Model(_Relation):
    config: ModelConfig = ModelConfig()


class _Seed(_Relation):
    config: SeedConfig = SeedConfig()


class _SourceTable(_Relation):
    identifier: str | None = None


class _Source(_Described):
    schema_: str | None = Field(default=None, alias="schema")
    tables: list[_SourceTable] = []


class Properties(Section):
    version: int = 2
    models: list[_Model] = []
    seeds: list[_Seed] = []
    sources: list[_Source] = []

    @property
    def configs(self) -> dict[str, ModelConfig | SeedConfig]:
        return {model.name: model.config for model in self.models} | {seed.name: seed.config for seed in self.seeds}


def folder_config(tree: dict[str, Any], path: Sequence[str]) -> dict[str, Any]:
    """What `models:` in runner.yml says along a model's folders and name. The deepest entry wins."""
    here = {key.removeprefix("+"): value for key, value in tree.items() if key.startswith("+") or not _is_level(value)}
    below = tree.get(path[0]) if path else None
    return here | (folder_config(below, path[1:]) if isinstance(below, dict) else {})


def _is_level(value: Any) -> bool:
    return value is None or isinstance(value, dict)
