"""The commands and their flags."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from udf_registry.cli.common import project_command

if TYPE_CHECKING:
    from udf_registry.config import Config
    from udf_registry.runner.project import Project

_no_cache = click.option("--no-cache", is_flag=True, help="Neither read nor fill the inference cache.")
_yes = click.option("--yes", "-y", is_flag=True, help="Do not ask.")


@click.group()
@click.version_option(package_name="udf-registry")
def main() -> None:
    """NLP functions for dbt-style SQL models, on Spark and Delta."""


def _checked_project(config: "Config") -> "Project":
    """A mistake in the files, or a model that does not exist, shows before Spark starts."""
    from udf_registry.runner.project import Project

    project = Project(config)
    for name in sorted(project.functions):
        project.models.resolve(name)
    return project


@main.command()
@click.option("--full-refresh", is_flag=True, expose_value=False, help="Rebuild each table whole, as every build does.")
@_no_cache
@project_command
def build(config: "Config", no_cache: bool) -> None:
    """Load the seeds and build every model."""
    project = _checked_project(config)

    from udf_registry.cli.building import run_build

    sys.exit(0 if run_build(project, not no_cache) else 1)


@main.command()
@click.argument("sql", required=False)
@click.option("-f", "--file", type=click.Path(dir_okay=False), help="Read the SQL from a file.")
@click.option("--format", "form", type=click.Choice(["table", "csv", "json"]), default="table", show_default=True)
@_no_cache
@project_command
def query(config: "Config", sql: str | None, file: str | None, form: str, no_cache: bool) -> None:
    """Run one SQL statement, with Jinja, in the project's schema."""
    if (sql is None) == (file is None):
        raise click.UsageError("Give either SQL or -f FILE.")

    from udf_registry.files import read_text
    from udf_registry.runner.project import Project

    project = Project(config)
    statement = project.templates.render(file or "query", read_text(Path(file), file) if file else sql or "").sql

    from udf_registry.cli.querying import run_query

    run_query(project, statement, file, form, not no_cache)


@main.command()
@_no_cache
@project_command
def plan(config: "Config", no_cache: bool) -> None:
    """Show what a build would infer, and how long that would take."""
    project = _checked_project(config)

    from udf_registry.bootstrap import Workspace
    from udf_registry.cli.planning import show_plan

    show_plan(Workspace(config, project.models), not no_cache)


@main.group()
def cache() -> None:
    """Look at the inference cache, or remove results from it."""


@cache.command()
@project_command
def stats(config: "Config") -> None:
    """Show the results that are cached for each function and model version."""
    from udf_registry.cli import caching

    caching.stats(config)


@cache.command()
@_yes
@project_command
def prune(config: "Config", yes: bool) -> None:
    """Remove for good the results that no target's full refresh would need."""
    from udf_registry.cli import caching

    caching.prune(config, yes)


@cache.command()
@_yes
@project_command
def clear(config: "Config", yes: bool) -> None:
    """Remove every result for good."""
    from udf_registry.cli import caching

    caching.clear(config, yes)
