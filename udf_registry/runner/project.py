"""Reading a project's files into nodes, in the order in which to build them. It needs no JVM."""

import graphlib
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from udf_registry.config import FILE, Config
from udf_registry.errors import ProjectError, nearest
from udf_registry.files import parse_yaml, read_text, validate
from udf_registry.functions.calls import called
from udf_registry.functions.models import Models
from udf_registry.names import Relation
from udf_registry.runner.properties import ModelConfig, Properties, SeedConfig, folder_config
from udf_registry.runner.templating import Templates


@dataclass(frozen=True)
class Seed:
    relation: Relation
    path: str  # From the project's folder.
    config: SeedConfig
    parents: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Model:
    relation: Relation
    path: str
    config: ModelConfig
    parents: frozenset[str]
    sql: str
    functions: frozenset[str] = field(default_factory=frozenset)


Node = Seed | Model


class Project:
    def __init__(self, config: Config, models: Models | None = None) -> None:
        self.config = config
        self.name = re.sub(r"\W", "_", config.root.name)
        self.models = models or Models(config)
        self._properties = {
            path: validate(Properties, parse_yaml(self._read(path), path), path)
            for path in self._find("sql", "yml", "yaml")
        }
        self._paths: dict[str, str] = {}
        for path in self._find("sql/seeds", "csv") + self._find("sql", "sql"):
            name = Path(path).stem.lower()
            if path.startswith("sql/tests/"):
                raise ProjectError("data tests are not supported.", path)
            if not re.fullmatch(r"\w+", name, re.ASCII):
                raise ProjectError("a table's name may hold only ASCII letters, digits and underscores.", path)
            if self._paths.setdefault(name, path) != path:
                raise ProjectError(f"{self._paths[name]} has the same name.", path)
        self.templates = Templates(
            macros={path: self._read(path) for path in self._find("macros", "sql")},
            relations={name: Relation(config.schema, name) for name in self._paths},
            sources={
                f"{source.name}.{table.name}": Relation(source.schema_ or source.name, table.identifier or table.name)
                for file in self._properties.values()
                for source in file.sources
                for table in source.tables
            },
            variables=config.vars,
            model_version=lambda function: self.models.resolve(function).version,
        )

    @cached_property
    def nodes(self) -> list[Node]:
        """Every seed and model, parents first."""
        if not self._paths:
            raise ProjectError("no models or seeds were found.", self.config.root / "sql")
        configs: dict[str, ModelConfig | SeedConfig] = {}
        for path, file in self._properties.items():
            for name, stated in file.configs.items():
                if name.lower() not in self._paths:
                    raise ProjectError(f"no model or seed '{name}'. {nearest(name, self._paths)}", path)
                configs[name.lower()] = stated
        nodes = {name: self._node(name, path, configs.get(name)) for name, path in sorted(self._paths.items())}
        try:
            order = graphlib.TopologicalSorter({name: sorted(node.parents) for name, node in nodes.items()})
            return [nodes[name] for name in order.static_order()]
        except graphlib.CycleError as error:
            cycle = error.args[1][::-1]
            raise ProjectError(
                f"models refer to each other in a cycle: {' -> '.join(cycle)}", nodes[cycle[0]].path
            ) from None

    @property
    def functions(self) -> set[str]:
        return {name for node in self.nodes if isinstance(node, Model) for name in node.functions}

    def _node(self, name: str, path: str, stated: ModelConfig | SeedConfig | None) -> Node:
        relation = Relation(self.config.schema, name)
        options = stated.model_dump(exclude_unset=True) if stated else {}
        if path.lower().endswith(".csv"):
            return Seed(relation, path, validate(SeedConfig, options, path))
        rendered = self.templates.render(path, self._read(path), this=relation)
        by_folder = folder_config(self.config.models, Path(path).with_suffix("").parts[1:])
        validate(ModelConfig, by_folder, f"{FILE}: models")
        functions = frozenset(called(rendered.sql, self.models.declared))
        # A view would run its models again at each read.
        options = by_folder | options | ({"materialized": "table"} if functions else {}) | rendered.config
        return Model(
            relation, path, validate(ModelConfig, options, path), frozenset(rendered.refs), rendered.sql, functions
        )

    def _find(self, folder: str, *suffixes: str) -> list[str]:
        paths = (path.relative_to(self.config.root) for path in (self.config.root / folder).rglob("*.*"))
        visible = (path for path in paths if not any(part.startswith((".", "~$")) for part in path.parts))
        return sorted(path.as_posix() for path in visible if path.suffix[1:].lower() in suffixes)

    def _read(self, path: str) -> str:
        return read_text(self.config.root / path, path)
