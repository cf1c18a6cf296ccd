"""The names that a template can use, as dbt has them. Those that depend on the graph come from a `Scope`."""

import datetime
import itertools
import json
import logging
import re
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, NamedTuple, NoReturn

import jinja2
import yaml

from udf_registry.config import Config
from udf_registry.config.rendering import REQUIRED, is_template, variable
from udf_registry.errors import ProjectError
from udf_registry.names import Relation, identifier
from udf_registry.runner.templating import Templates

log = logging.getLogger(__name__)


class Column(NamedTuple):
    name: str
    data_type: str

    @property
    def quoted(self) -> str:
        return identifier(self.name)


class _Values(tuple[Any, ...]):
    def values(self) -> tuple[Any, ...]:
        return tuple(self)


@dataclass(frozen=True)
class Rows:
    """What `run_query` returns, read as dbt's result is. A row or a column is found by its number or its name."""

    column_names: Sequence[str]
    rows: Sequence[Any]

    @property
    def columns(self) -> "_Columns":
        return _Columns(self)

    def __getitem__(self, index: int) -> Any:
        return self.rows[index]

    def __len__(self) -> int:
        return len(self.rows)


@dataclass(frozen=True)
class _Columns:
    _of: Rows

    def __getitem__(self, key: int | str) -> _Values:
        index = key if isinstance(key, int) else {name: i for i, name in enumerate(self._of.column_names)}[key]
        return _Values(row[index] for row in self._of.rows)

    def __iter__(self) -> Iterator[_Values]:
        return map(self.__getitem__, range(len(self._of.column_names)))


class Scope:
    """A first reading of a template, which notes what it names and asks nothing of the warehouse."""

    execute = False

    def __init__(self) -> None:
        self.named: dict[tuple[str, str], None] = {}  # Each "ref", "source" or "function", with its name.
        self.config: dict[str, Any] = {}

    def relation(self, kind: str, name: str) -> Relation | str:
        self.named[kind, name] = None
        return Relation("", name)

    def model_version(self, function: str) -> str:
        self.named["function", function.lower()] = None
        return ""

    def is_incremental(self) -> bool:
        return False

    def run_query(self, sql: str) -> Rows | None:
        return None

    def columns(self, relation: object) -> list[Column]:
        return []


class _Config:
    def __init__(self, stated: dict[str, Any]) -> None:
        self._stated = stated

    def __call__(self, *mappings: dict[str, Any], **options: Any) -> str:
        self._stated.update(*mappings, **options)
        return ""

    def get(self, name: str, default: Any = None) -> Any:
        return default if self._stated.get(name) in (None, ()) else self._stated[name]


class _Package:
    def __init__(self, name: str, find: Callable[[str], Any]) -> None:
        self._name, self._find = name, find

    def __getitem__(self, macro: str) -> Any:
        return self._find(macro) or jinja2.StrictUndefined(f"dbt's `{self._name}.{macro}` is not supported.")


def _refuse(message: str, *_: Any) -> NoReturn:
    raise ProjectError(str(message).strip())


class Names:
    def __init__(self, config: Config, templates: Templates, doc: Callable[..., str]) -> None:
        self._config, self._templates = config, templates
        self._fixed = {
            config.layout.name: _Package(config.layout.name, templates.macro),  # First, so that it hides no other name.
            **config.jinja,
            "doc": doc,
            "dbt_utils": _Package("dbt_utils", lambda name: None),
            "run_started_at": datetime.datetime.now(datetime.UTC),
            "invocation_id": str(uuid.uuid4()),
            "modules": {
                "datetime": {name: getattr(datetime, name) for name in ("date", "datetime", "time", "timedelta")},
                "re": {name: getattr(re, name) for name in re.__all__},
                "itertools": itertools,
            },
            "tojson": json.dumps,
            "fromjson": json.loads,
            "toyaml": yaml.safe_dump,
            "fromyaml": yaml.safe_load,
            "zip": zip,
            "set": set,
        }

    def of(self, scope: Scope, **more: Any) -> dict[str, Any]:
        def say(level: int, message: object) -> str:
            if scope.execute:  # Or else each would be said twice.
                log.log(level, "%s", message)
            return ""

        def var(name: str, default: Any = REQUIRED) -> Any:
            value = variable(self._config.vars, name, default)
            return self._templates.render(f"var('{name}')", value, names) if is_template(value) else value

        names = self._fixed | more
        names |= {
            "execute": scope.execute,
            "ref": lambda *parts: scope.relation("ref", parts[-1].lower()),
            "source": lambda source, table: scope.relation("source", f"{source}.{table}"),
            "config": _Config(scope.config),
            "var": var,
            "model_version": scope.model_version,
            "is_incremental": scope.is_incremental,
            "run_query": scope.run_query,
            "log": lambda message, info=False: say(logging.INFO if info else logging.DEBUG, message),
            "print": lambda message: say(logging.INFO, message),
            "exceptions": SimpleNamespace(raise_compiler_error=_refuse, warn=lambda text: say(logging.WARNING, text)),
            "adapter": _Package(
                "adapter",
                {"dispatch": self._dispatch, "quote": identifier, "get_columns_in_relation": scope.columns}.get,
            ),
        }
        return names

    def _dispatch(self, macro_name: str, macro_namespace: str | None = None) -> Any:
        found = self._templates.macro(f"spark__{macro_name}") or self._templates.macro(f"default__{macro_name}")
        return found or _refuse(f"there is no macro spark__{macro_name} or default__{macro_name}.")
