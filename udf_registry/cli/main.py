"""The commands and their flags."""

import sys
from typing import TYPE_CHECKING

import click

from udf_registry.cli.common import project_command
from udf_registry.errors import RunnerError

if TYPE_CHECKING:
    from udf_registry.config import Config


@click.group()
@click.version_option(package_name="udf-registry")
def main() -> None:
    """NLP functions for dbt-style SQL models, on Spark and Delta."""


@main.command()
@project_command
def build(config: "Config") -> None:
    """Load the seeds and build every model."""
    from udf_registry.runner.project import Project

    project = Project(config)
    project.nodes  # noqa: B018  A mistake in the files shows before Spark starts.

    from udf_registry.cli.building import run_build

    sys.exit(0 if run_build(project) else 1)


@main.command()
@click.argument("sql", required=False)
@click.option("-f", "--file", type=click.Path(dir_okay=False), help="Read the SQL from a file.")
@click.option("--format", "form", type=click.Choice(["table", "csv", "json"]), default="table", show_default=True)
@project_command
def query(config: "Config", sql: str | None, file: str | None, form: str) -> None:
    """Run one SQL statement, with Jinja, in the project's schema."""
    if (sql is None) == (file is None):
        raise click.UsageError("Give either SQL or -f FILE.")

    from pathlib import Path

    from udf_registry.files import read_text
    from udf_registry.runner.project import Project

    text = read_text(Path(file), file) if file else sql or ""
    statement = Project(config).templates.render(file or "query", text).sql

    from udf_registry.bootstrap import Workspace
    from udf_registry.cli.rows import show
    from udf_registry.runner.execution import frame_for
    from udf_registry.spark.errors import explain

    workspace = Workspace(config)
    try:
        show(frame_for(workspace, statement), form)
    except (RunnerError, BrokenPipeError):
        raise
    except Exception as error:
        raise RunnerError(explain(error, statement), file) from error
