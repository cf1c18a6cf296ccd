"""Jinja, with dbt's `ref`, `source`, `config`, `var` and `this`, our `model_version`, and the project's macros."""

import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import jinja2
import jinja2.nodes
from jinja2.sandbox import SandboxedEnvironment

from udf_registry.errors import ProjectError, brief, nearest
from udf_registry.names import Relation

_REQUIRED: Any = object()


@dataclass
class Rendered:
    sql: str = ""
    refs: set[str] = field(default_factory=set)
    config: dict[str, Any] = field(default_factory=dict)


_CURRENT: ContextVar[Rendered] = ContextVar("rendering")


class Templates:
    def __init__(
        self,
        macros: Mapping[str, str],  # Each file's text, by its path.
        relations: Mapping[str, Relation],
        sources: Mapping[str, Relation],  # By "source.table".
        variables: Mapping[str, Any],
        model_version: Callable[[str], str],
    ) -> None:
        self._relations, self._sources, self._variables = relations, sources, variables
        self._texts = dict(macros)
        self._environment = SandboxedEnvironment(
            loader=jinja2.FunctionLoader(lambda path: (self._texts[path], path, None)),
            undefined=jinja2.StrictUndefined,
            extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"],
        )
        self._environment.globals |= {"ref": self._ref, "source": self._source, "config": _config, "var": self._var}
        self._environment.globals["model_version"] = model_version
        for path, text in macros.items():
            with self._blaming(path):
                tree = self._environment.parse(text, path, path)
            for macro in tree.body:
                if isinstance(macro, jinja2.nodes.Macro):
                    if macro.name in self._environment.globals:
                        raise ProjectError(f"line {macro.lineno}: the name '{macro.name}' is already taken.", path)
                    self._environment.globals[macro.name] = partial(self._call_macro, path, macro.name)

    def render(self, path: str, text: str, **names: Any) -> Rendered:
        rendered = Rendered()
        _CURRENT.set(rendered)
        self._texts[path] = text
        with self._blaming(path):
            template = self._environment.loader.load(self._environment, path, self._environment.globals)  # type: ignore[union-attr]
            rendered.sql = template.render(names).rstrip().removesuffix(";")
        return rendered

    def _call_macro(self, path: str, name: str, /, *args: Any, **kwargs: Any) -> Any:
        macro: Callable[..., Any] = getattr(self._environment.get_template(path).module, name)
        return macro(*args, **kwargs)

    def _ref(self, name: str) -> Relation:
        if name.lower() not in self._relations:
            raise ProjectError(f"ref('{name}') names no model or seed. {nearest(name, self._relations)}")
        _CURRENT.get().refs.add(name.lower())
        return self._relations[name.lower()]

    def _source(self, source: str, table: str) -> Relation:
        if (key := f"{source}.{table}") not in self._sources:
            raise ProjectError(f"source('{source}', '{table}') is not declared. {nearest(key, self._sources)}")
        return self._sources[key]

    def _var(self, name: str, default: Any = _REQUIRED) -> Any:
        if (value := self._variables.get(name, default)) is _REQUIRED:
            raise ProjectError(
                f"var('{name}') is not set, in runner.yml or by --vars. {nearest(name, self._variables)}"
            )
        return value

    @contextmanager
    def _blaming(self, path: str) -> Iterator[None]:
        """Turns any failure into one that names the file and line, and the macro's if it lies in one."""
        try:
            yield
        except Exception as error:
            frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in self._texts]
            place = f"line {frames[0].lineno}: " if frames else ""
            if frames and frames[-1].filename != path:
                place += f"in {frames[-1].filename}, line {frames[-1].lineno}: "
            cause = "macros call each other without end." if isinstance(error, RecursionError) else brief(error)
            raise ProjectError(place + cause, path) from error


def _config(**options: Any) -> str:
    _CURRENT.get().config.update(options)
    return ""
