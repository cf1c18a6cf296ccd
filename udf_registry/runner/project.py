"""Reading a project's files into nodes. It needs no JVM, and reads a model only when asked for it."""

import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, TypeVar

from udf_registry.config import Config
from udf_registry.config.layout import DBT_FILE
from udf_registry.errors import ProjectError, nearest
from udf_registry.functions.models import Models
from udf_registry.names import Relation
from udf_registry.runner.configs import Layer, ModelConfig, NodeConfig, RelationConfig, SeedConfig, by_folder, combine
from udf_registry.runner.discovery import Files
from udf_registry.runner.jinja_names import Names, Scope
from udf_registry.runner.nodes import Model, Node, Seed, Source, Stored
from udf_registry.runner.properties import RelationProperties
from udf_registry.runner.templating import Templates

log = logging.getLogger(__name__)
C = TypeVar("C", bound=RelationConfig)
_PLAIN = re.compile(r"\w+", re.ASCII)


class Reading(Scope):
    """A first reading that refuses a name which the project lacks."""

    def __init__(self, project: "Project") -> None:
        super().__init__()
        self._project = project
        self.sql = ""

    def relation(self, kind: str, name: str) -> Relation | str:
        self._project.require(kind, name)
        return super().relation(kind, name)


class Project:
    def __init__(self, config: Config, models: Models | None = None, names_only: bool = False) -> None:
        """With `names_only`, a model that cannot be rendered to its end still has a name to be read by."""
        self._forgiven = [ProjectError] if names_only else []
        self.config, self.models = config, models or Models(config)
        self.files = Files(config)
        self.templates = Templates({path: self.files.read(path) for path in self.files.macros})
        self.names = Names(config, self.templates, self.files.doc)
        self.paths: dict[str, str] = {}  # Of each model and seed, by its name.
        self.texts: dict[str, str] = {}  # Of each file that was rendered, by its path.
        self.readings: dict[Node, Reading] = {}
        self._nodes: dict[str, Model | Seed] = {}
        for path, fqn in (self.files.seeds | self.files.models).items():
            name = fqn[-1].lower()
            if not _PLAIN.fullmatch(name):
                raise ProjectError("a table's name may hold only ASCII letters, digits and underscores.", path)
            if self.paths.setdefault(name, path) != path:
                raise ProjectError(f"{self.paths[name]} has the same name.", path)

    def require(self, kind: str, name: str) -> None:
        if kind == "ref" and name not in self.paths:
            raise ProjectError(f"ref('{name}') names no model or seed. {nearest(name, self.paths)}")
        if kind == "source" and name not in self.sources:
            call = "', '".join(name.split(".", 1))
            raise ProjectError(f"source('{call}') is not declared. {nearest(name, self.sources)}")

    def find(self, kind: str, name: str) -> Stored:
        """What `ref` or `source` names."""
        self.require(kind, name)
        if kind == "source":
            return self.sources[name]
        if name not in self._nodes:
            self._nodes[name] = self._seed(name) if self.paths[name] in self.files.seeds else self._model(name)
        return self._nodes[name]

    def text(self, path: str) -> str:
        if path not in self.texts:
            self.texts[path] = self.files.read(path)
        return self.texts[path]

    @cached_property
    def described(self) -> dict[str, tuple[str, RelationProperties]]:
        """The file that describes each model or seed, and what it says."""
        found: dict[str, tuple[str, RelationProperties]] = {}
        for path, file in self.files.properties.items():
            for each in (*file.models, *file.seeds):
                name = each.name.lower()
                if name in found:
                    raise ProjectError(f"'{each.name}' is described twice, also in {found[name][0]}.", path)
                if name in self.paths:
                    found[name] = path, each
                    continue
                stray = ProjectError(f"no model or seed '{each.name}'. {nearest(name, self.paths)}", path)
                if not (self.config.root / DBT_FILE).exists():
                    raise stray
                log.warning("%s", stray)  # As dbt does.
        return found

    @cached_property
    def sources(self) -> dict[str, Source]:
        found: dict[str, Source] = {}
        for source in self._sources():
            if found.setdefault(source.name, source) is not source:
                raise ProjectError(f"the source {source.name} is declared twice.", source.path)
        return found

    def _sources(self) -> Iterator[Source]:
        for path, file in self.files.properties.items():
            for source in file.sources:
                for table in source.tables:
                    fqn = (*self.files.yaml[path][:-1], source.name, table.name)
                    own = [(path, each) for of in (source, table) for each in ({"tags": of.tags}, of.config)]
                    config = combine(NodeConfig, [*by_folder(self.config.trees["sources"], fqn[1:]), *own])
                    schema, name = source.schema_ or source.name, table.identifier or table.name
                    relation = _relation(schema, name, path) if table.location else Relation(schema, name)
                    name = f"{source.name}.{table.name}"
                    yield Source(name=name, path=path, fqn=fqn, config=config, relation=relation, properties=table)

    def _seed(self, name: str) -> Seed:
        path, reading = self.paths[name], Reading(self)
        fqn = self.files.seeds[path]
        seed = Seed(**self._parts(SeedConfig, name, fqn, self._layers("seeds", name, fqn)))
        self._read_hooks(seed, reading)
        return seed

    def _model(self, name: str) -> Model:
        path, reading = self.paths[name], Reading(self)
        fqn = self.files.models[path]
        layers = self._layers("models", name, fqn)
        names = self.names.of(reading, this=Relation(self.config.schema, name), model={"name": name})
        with suppress(*self._forgiven):
            reading.sql = self.templates.render(path, self.text(path), names)
        model = Model(**self._parts(ModelConfig, name, fqn, [*layers, (path, reading.config)]))
        self._read_hooks(model, reading)
        return model

    def _layers(self, kind: str, name: str, fqn: tuple[str, ...]) -> list[Layer]:
        layers = list(by_folder(self.config.trees[kind], fqn[1:]))
        if name in self.described:
            path, described = self.described[name]
            layers += [(path, {"tags": described.tags}), (path, described.config)]
        return layers

    def _parts(self, kind: type[C], name: str, fqn: tuple[str, ...], layers: list[Layer]) -> dict[str, Any]:
        path, config = self.paths[name], combine(kind, layers)
        schema = f"{self.config.schema}_{config.schema_.strip()}" if config.schema_ else self.config.schema
        about = {"name": name, "fqn": fqn, "resource_type": "seed" if kind is SeedConfig else "model", "config": config}
        schema = self._by_macro("generate_schema_name", config.schema_, about, path) or schema
        alias = self._by_macro("generate_alias_name", config.alias, about, path) or config.alias or name
        properties = self.described[name][1] if name in self.described else RelationProperties(name=name)
        relation = _relation(schema, alias, path)
        return {
            "name": name,
            "path": path,
            "fqn": fqn,
            "config": config,
            "relation": relation,
            "properties": properties,
        }

    def _by_macro(self, macro: str, custom: str | None, node: dict[str, Any], path: str) -> str:
        if not self.templates.has(macro):
            return ""
        return str(self.templates.call(path, macro, self.names.of(Scope()), custom, node)).strip()

    def _read_hooks(self, node: Model | Seed, reading: Reading) -> None:
        """What a hook names is a parent too."""
        for hook in (*node.config.pre_hook, *node.config.post_hook):
            names = self.names.of(reading, this=node.relation, model={"name": node.name})
            with suppress(*self._forgiven):
                self.templates.render(f"{node.path}, in a hook", hook, names)
        self.readings[node] = reading


def _relation(schema: str, name: str, path: str) -> Relation:
    """The names become those of folders."""
    for part in (schema, name):
        if not _PLAIN.fullmatch(part):
            raise ProjectError(f"'{part}' may hold only ASCII letters, digits and underscores.", path)
    return Relation(schema.lower(), name.lower())
