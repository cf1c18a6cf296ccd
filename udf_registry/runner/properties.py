"""The keys of the *.yml files among the models."""

from typing import Any, Literal

from pydantic import Field

from udf_registry.config.sections import SparkOptions
from udf_registry.files import Section
from udf_registry.runner.configs import Names


class Described(Section):
    name: str
    description: str = ""
    config: dict[str, Any] = {}
    meta: dict[str, Any] = {}
    tags: Names = ()


class _Tested(Described):
    tests: list[str | dict[str, Any]] = []
    data_tests: list[str | dict[str, Any]] = []


class ColumnProperties(_Tested):
    data_type: str | None = None
    quote: bool = False


class RelationProperties(_Tested):
    columns: list[ColumnProperties] = []
    docs: dict[str, Any] = {}


class SourceTable(RelationProperties):
    identifier: str | None = None
    location: str | None = None
    format: Literal["delta", "parquet", "csv", "json", "text"] | None = None
    options: SparkOptions = {}


class SourceProperties(Described):
    schema_: str | None = Field(default=None, alias="schema")
    loader: str = ""
    tables: list[SourceTable] = []


class _Macro(Described):
    arguments: list[dict[str, Any]] = []


class Properties(Section):
    version: int = 2
    models: list[RelationProperties] = []
    seeds: list[RelationProperties] = []
    sources: list[SourceProperties] = []
    macros: list[_Macro] = []
    data_tests: list[Described] = []
