"""Jinja as dbt has it: macros that are known everywhere, `return`, `{% test %}`, and errors that name the line."""

import marshal
import multiprocessing
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from importlib import resources
from types import CodeType
from typing import Any

import jinja2
import jinja2.ext
import jinja2.nodes
import jinja2.parser
from jinja2.runtime import Context, Macro
from jinja2.sandbox import SandboxedEnvironment
from jinja2.utils import missing

from udf_registry import limits, machine
from udf_registry.config.rendering import prepared
from udf_registry.errors import ProjectError, brief

_BUILT_IN = "<built in>"
_RESERVED = ("ref", "source", "config", "var", "model_version")
_LACKING = """api builtins dbt dbt_version graph load_relation load_result selected_resources statement
should_full_refresh""".split()
# Macros are loaded once, but what they call `this` or `execute` is that of whichever node is being rendered.
_NAMES: ContextVar[Callable[[str], Any]] = ContextVar("names")
_DEPTH: ContextVar[int] = ContextVar("depth", default=0)


class _Return(BaseException):
    pass


def _return(value: Any) -> None:
    raise _Return(value)


class _Context(Context):
    def resolve_or_missing(self, key: str) -> Any:
        found = super().resolve_or_missing(key)
        return _NAMES.get()(key) if found is missing else found


class _Environment(SandboxedEnvironment):
    context_class = _Context

    def call(self, context: Context, callee: Any, /, *args: Any, **kwargs: Any) -> Any:
        if not isinstance(callee, Macro) or callee.name is None:
            return super().call(context, callee, *args, **kwargs)
        return _call_macro(callee, *args, **kwargs)


def _call_macro(macro: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    if _DEPTH.get() >= limits.MACRO_DEPTH:
        raise ProjectError(f"macros call each other without end, or past the limit of {limits.MACRO_DEPTH} deep.")
    token = _DEPTH.set(_DEPTH.get() + 1)
    try:
        return macro(*args, **kwargs)
    except _Return as returned:
        return returned.args[0]
    finally:
        _DEPTH.reset(token)


class _TestTag(jinja2.ext.Extension):
    tags = {"test"}

    def parse(self, parser: jinja2.parser.Parser) -> jinja2.nodes.Node:
        macro = jinja2.nodes.Macro(lineno=next(parser.stream).lineno)
        macro.name = "test_" + parser.parse_assign_target(name_only=True).name
        parser.parse_signature(macro)
        macro.body = parser.parse_statements(("name:endtest",), drop_needle=True)
        return macro


_ENVIRONMENT = prepared(_Environment(extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols", _TestTag]))
_ENVIRONMENT.globals["return"] = _return
_ENVIRONMENT.optimized = False  # A template runs only twice.
_WORTH_PROCESSES = 200  # Templates.


def _marshalled(path: str, text: str) -> bytes | None:
    """None for a broken template, which is blamed when it is rendered."""
    with suppress(Exception):
        return marshal.dumps(_ENVIRONMENT.compile(text, path, path))
    return None


class Templates:
    def __init__(self, macros: Mapping[str, str]) -> None:
        """`macros` has each file's text, by its path."""
        self._compiled: dict[tuple[str, str], jinja2.Template] = {}
        self._paths: set[str] = set()
        self._macros: dict[str, tuple[str, str]] = {}
        own = resources.files(__package__).joinpath("macros.sql").read_text(encoding="utf-8")
        for path, text in {_BUILT_IN: own, **macros}.items():
            with self._rendering(path, {}):
                tree = _ENVIRONMENT.parse(text, path, path)
            for macro in (each for each in tree.body if isinstance(each, jinja2.nodes.Macro)):
                if macro.name in _RESERVED or self._macros.get(macro.name, (_BUILT_IN,))[0] != _BUILT_IN:
                    raise ProjectError(f"line {macro.lineno}: the name '{macro.name}' is already taken.", path)
                self._macros[macro.name] = path, text

    @property
    def macros(self) -> list[str]:
        return list(self._macros)

    def has(self, macro: str) -> bool:
        return macro in self._macros

    def macro(self, name: str) -> Any:
        """None if there is none. Call it only while rendering."""
        return getattr(self._template(*self._macros[name]).module, name, None) if name in self._macros else None

    def render(self, path: str, text: str, names: Mapping[str, Any]) -> str:
        with self._rendering(path, names):
            return self._template(path, text).render()

    def call(self, path: str, macro: str, names: Mapping[str, Any], /, *args: Any, **kwargs: Any) -> Any:
        """`path` is the file to blame."""
        with self._rendering(path, names):
            return _call_macro(self.macro(macro), *args, **kwargs)

    def compile_all(self, texts: Mapping[str, str]) -> None:
        """Compiling is most of the time that a large project takes to read, so it goes to every core."""
        if len(texts) >= _WORTH_PROCESSES and machine.cores() > 1:
            with multiprocessing.get_context("fork").Pool(min(8, machine.cores())) as pool:
                for (path, text), code in zip(texts.items(), pool.starmap(_marshalled, texts.items()), strict=True):
                    if code:
                        self._template(path, text, marshal.loads(code))

    def _template(self, path: str, text: str, code: CodeType | None = None) -> jinja2.Template:
        if (path, text) not in self._compiled:
            code = code or _ENVIRONMENT.compile(text, path, path)
            self._compiled[path, text] = jinja2.Template.from_code(_ENVIRONMENT, code, _ENVIRONMENT.globals)
            self._paths.add(path)
        return self._compiled[path, text]

    @contextmanager
    def _rendering(self, path: str, names: Mapping[str, Any]) -> Iterator[None]:
        """Turns any failure into one that names the file and line, and the macro's if it lies in one."""

        def look_up(name: str) -> Any:
            found = self.macro(name) or names.get(name, missing)
            if found is missing and name in _LACKING:
                return jinja2.StrictUndefined(f"dbt's `{name}` is not supported.")
            return found

        self._paths.add(path)
        token = _NAMES.set(look_up)
        try:
            yield
        except _Return:
            raise ProjectError("return() belongs in a macro.", path) from None
        except Exception as error:
            frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in self._paths]
            own = [frame for frame in frames if frame.filename != _BUILT_IN]
            place = f"line {own[0].lineno}: " if own and own[0].filename == path else ""
            if own and own[-1].filename != path:
                place += f"in {own[-1].filename}, line {own[-1].lineno}: "
            if isinstance(error, jinja2.TemplateSyntaxError) and not place:
                place = f"line {error.lineno}: "
            raise ProjectError(place + brief(error), path) from error
        finally:
            _NAMES.reset(token)
