"""The project's data tests: files of their own, and entries in properties."""

import re
from collections.abc import Iterator
from typing import Any

from udf_registry.config.rendering import is_template
from udf_registry.errors import ProjectError, nearest
from udf_registry.names import identifier
from udf_registry.runner.configs import CheckConfig, by_folder, combine
from udf_registry.runner.jinja_names import Scope
from udf_registry.runner.nodes import Check, Source, Stored
from udf_registry.runner.project import Project, Reading
from udf_registry.runner.properties import ColumnProperties

_CALL = re.compile(r"\s*(ref|source|var|env_var)\s*\(.*\)\s*", re.DOTALL)  # dbt takes these without braces.


def singular_tests(project: Project) -> Iterator[Check]:
    described = {
        each.name: (path, each.config) for path, file in project.files.properties.items() for each in file.data_tests
    }
    for path, fqn in project.files.tests.items():
        check = Check(name=fqn[-1], path=path, fqn=fqn, config=CheckConfig())
        reading = _read(project, check)
        stated = [described[check.name]] if check.name in described else []
        layers = [*by_folder(project.config.trees["tests"], fqn[1:]), *stated, (path, reading.config)]
        check.config = combine(CheckConfig, layers)
        yield check


def generic_tests(project: Project, subject: Stored) -> Iterator[Check]:
    properties = subject.properties
    for of in (properties, *properties.columns):
        for entry in (*of.tests, *of.data_tests):
            yield _generic(project, subject, of if isinstance(of, ColumnProperties) else None, entry)


def _generic(project: Project, subject: Stored, column: ColumnProperties | None, entry: str | dict[str, Any]) -> Check:
    path = subject.path if isinstance(subject, Source) else project.described[subject.name][0]
    test, given = _name_and_keys(entry, path)
    macro = "test_" + test.removeprefix("dbt_utils.").removeprefix(f"{project.config.layout.name}.")
    if not project.templates.has(macro):
        known = [name.removeprefix("test_") for name in project.templates.macros if name.startswith("test_")]
        raise ProjectError(
            f"{subject.name}: the test '{test}' is not supported or not defined. {nearest(test, known)}", path
        )
    given.pop("description", None)
    own_name = given.pop("name", None)
    stated = {key: given.pop(key) for key in CheckConfig.model_fields if key in given} | (
        given.pop("config", None) or {}
    )
    arguments = (given.pop("arguments", None) or {}) | given
    if column:
        arguments["column_name"] = identifier(column.name) if column.quote else column.name
    words = [test, subject.name, column.name if column else arguments.get("column_name", "")]
    name = own_name or re.sub(r"\W+", "_", "_".join(["source"] * isinstance(subject, Source) + words)).strip("_")
    fqn = (*project.files.yaml[path][:-1], name)
    stated = _rendered(project, path, stated, project.names.of(Scope()))
    check = Check(
        name=name, path=path, fqn=fqn, config=CheckConfig(), subject=subject, macro=macro, arguments=arguments
    )
    tags = {"tags": (*column.tags, *combine(CheckConfig, [(path, column.config)]).tags) if column else ()}
    layers = [*by_folder(project.config.trees["tests"], fqn[1:]), (path, _read(project, check).config)]
    check.config = combine(CheckConfig, [*layers, (path, tags), (path, stated)])
    return check


def _name_and_keys(entry: str | dict[str, Any], path: str) -> tuple[str, dict[str, Any]]:
    if isinstance(entry, str):
        return entry, {}
    if "test_name" in entry:
        return str(entry["test_name"]), {key: value for key, value in entry.items() if key != "test_name"}
    test, given = next(iter(entry.items()), ("", None))
    if len(entry) != 1 or not isinstance(given, dict | None):
        raise ProjectError(f"a test's settings belong under its name, further indented: {entry}", path)
    return test, dict(given or {})


def _read(project: Project, check: Check) -> Reading:
    reading = project.readings[check] = Reading(project)
    reading.sql = render_test(project, check, reading)
    return reading


def render_test(project: Project, check: Check, scope: Scope) -> str:
    if check.subject is None:
        return project.templates.render(check.path, project.text(check.path), project.names.of(scope))
    names = project.names.of(scope)
    model = scope.relation("source" if isinstance(check.subject, Source) else "ref", check.subject.name)
    if check.config.where:
        model = f"(select * from {model} where {check.config.where}\n) as dbt_subquery"
    arguments = _rendered(project, check.path, check.arguments, names)
    return str(project.templates.call(f"{check.path}: {check.name}", check.macro, names, **arguments, model=model))


def _rendered(project: Project, path: str, value: Any, names: dict[str, Any]) -> Any:
    if isinstance(value, dict):
        return {key: _rendered(project, path, each, names) for key, each in value.items()}
    if isinstance(value, list):
        return [_rendered(project, path, each, names) for each in value]
    if isinstance(value, str) and _CALL.fullmatch(value):
        value = f"{{{{ {value} }}}}"
    if not is_template(value):
        return value
    if not (lone := re.fullmatch(r"\s*{{((?:(?!}}).)*)}}\s*", value, re.DOTALL)):
        return project.templates.render(path, value, names)
    kept: list[Any] = []  # A lone expression keeps its type, so that it can give a list.
    project.templates.render(path, f"{{{{ keep({lone[1]}) }}}}", names | {"keep": kept.append})
    return kept[0]
