"""What `config` may say of each kind of node, and how the places that say it add up."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BeforeValidator, Field, PositiveInt

from udf_registry.config import Tree
from udf_registry.files import Section, validate
from udf_registry.inference.defaults import DISTILBERT


def _listed(given: Any) -> Any:
    return given if isinstance(given, list | tuple) else [given]


def _statements(given: Any) -> Any:
    return [hook.get("sql") if isinstance(hook, dict) else hook for hook in _listed(given)]


Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]
Hooks = Annotated[tuple[str, ...], BeforeValidator(_statements)]
Layer = tuple[str, dict[str, Any]]  # A file, and what it says.

_ACCUMULATED = ("tags", "pre_hook", "post_hook")
_MAPPINGS = ("column_types", "training_args", "meta", "docs", "persist_docs")


class NodeConfig(Section):
    enabled: bool = True
    tags: Names = ()
    meta: dict[str, Any] = {}


class RelationConfig(NodeConfig):
    schema_: str | None = Field(default=None, alias="schema")
    alias: str | None = None
    pre_hook: Hooks = ()
    post_hook: Hooks = ()
    full_refresh: bool | None = None
    file_format: Literal["delta"] = "delta"
    persist_docs: dict[str, bool] = {}  # Descriptions are always kept.
    docs: dict[str, Any] = {}


class ModelConfig(RelationConfig):
    materialized: Literal["view", "table", "incremental", "ephemeral", "classifier"] = "view"
    partitions: PositiveInt | None = None
    partition_by: Names = ()
    unique_key: Names = ()
    incremental_strategy: Literal["append", "merge", "insert_overwrite"] | None = None
    on_schema_change: Literal["fail", "ignore", "append_new_columns", "sync_all_columns"] = "fail"
    base_model: str = DISTILBERT.name
    epochs: PositiveInt | None = None
    eval_fraction: Annotated[float, Field(gt=0, lt=1)] = 0.2
    min_accuracy: Annotated[float, Field(ge=0, le=1)] | None = None
    training_args: dict[str, Any] = {}
    num_processes: PositiveInt = 1
    retrain: Literal["auto", "manual"] = "auto"

    @property
    def strategy(self) -> str:
        return self.incremental_strategy or ("merge" if self.unique_key else "append")


class SeedConfig(RelationConfig):
    column_types: dict[str, str] = {}
    delimiter: str | None = Field(default=None, min_length=1, max_length=1)
    date_format: str | None = None
    decimal: Literal[".", ","] | None = None
    quote_columns: bool = True  # Names are always quoted.


class CheckConfig(NodeConfig):
    severity: Annotated[Literal["error", "warn"], BeforeValidator(lambda given: str(given).lower())] = "error"
    where: str | None = None
    limit: PositiveInt | None = None
    fail_calc: str = "count(*)"
    warn_if: str = "!= 0"
    error_if: str = "!= 0"


C = TypeVar("C", bound=NodeConfig)


def combine(kind: type[C], layers: Iterable[Layer]) -> C:
    """A later layer wins, but tags, hooks and mappings add up, as in dbt."""
    merged: dict[str, Any] = {}
    for label, given in layers:
        stated = {key.replace("-hook", "_hook"): value for key, value in given.items()}
        for key, value in validate(kind, stated, label).model_dump(exclude_unset=True, by_alias=True).items():
            if key in merged and key in _ACCUMULATED:
                value = (*merged[key], *value)
            merged[key] = merged[key] | value if key in merged and key in _MAPPINGS else value
    return kind.model_validate(merged)


def by_folder(trees: list[Tree], path: Sequence[str]) -> Iterator[Layer]:
    """What each level says on the way to a node, outermost first."""
    for label, tree in trees:
        for step in (*path, None):
            if here := {key.removeprefix("+"): value for key, value in tree.items() if not _is_level(key, value)}:
                yield label, here
            if step not in tree or not _is_level(step, tree[step]):
                break
            tree = _named(tree[step])


def unused_levels(tree: dict[str, Any], paths: list[Sequence[str]]) -> Iterator[str]:
    for key, value in tree.items():
        if _is_level(key, value):
            if below := [path[1:] for path in paths if path and path[0] == key]:
                yield from (f"{key}.{level}" for level in unused_levels(_named(value), below))
            else:
                yield key


def _named(level: dict[Any, Any] | None) -> dict[str, Any]:
    return {str(key): value for key, value in (level or {}).items()}


def _is_level(key: str, value: Any) -> bool:
    if key.startswith("+") or not (value is None or isinstance(value, dict)):
        return False
    is_setting = key in _MAPPINGS or key.endswith("hook")
    return not is_setting or any(str(inner).startswith("+") or inner == "materialized" for inner in value or {})
