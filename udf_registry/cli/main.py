"""The commands."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from udf_registry.cli.common import handled, project_command
from udf_registry.cli.options import Choice, Selecting, full_refresh, no_cache, selectors, yes

if TYPE_CHECKING:
    from udf_registry.config import Config


@click.group()
@click.version_option(package_name="udf-registry")
def main() -> None:
    """NLP functions for dbt-style SQL models, on Spark and Delta."""


def _add_builder(name: str, kinds: tuple[str, ...], summary: str) -> None:
    @main.command(name, cls=Selecting, help=summary)
    @selectors
    @full_refresh
    @no_cache
    @click.option("--threads", type=click.IntRange(1), help="How many nodes run side by side.")
    @project_command
    def command(config: "Config", choice: Choice, full_refresh: bool, no_cache: bool, threads: int | None) -> None:
        from dataclasses import replace

        graph, chosen = choice.resolved(replace(config, threads=threads or config.threads), kinds)

        from udf_registry.cli.building import run_build

        sys.exit(0 if run_build(graph, chosen, full_refresh, not no_cache) else 1)


_add_builder("build", ("seed", "model", "test"), "Load seeds and build models, testing each before it is published.")
_add_builder("run", ("model",), "Build models, with no seeds and no tests.")
_add_builder("test", ("test",), "Test what is published.")
_add_builder("seed", ("seed",), "Load seeds.")


@main.command("compile", cls=Selecting)
@selectors
@full_refresh
@project_command
def compile_(config: "Config", choice: Choice, full_refresh: bool) -> None:
    """Write each model's and test's SQL to target/compiled."""
    from udf_registry.cli.listing import compile_nodes

    compile_nodes(*choice.of(config), full_refresh, show=bool(choice.selected))


@main.command(cls=Selecting)
@selectors
@click.option("--resource-type", "kinds", multiple=True, type=click.Choice(["model", "seed", "source", "test"]))
@click.option(
    "--output", type=click.Choice(["selector", "name", "path", "json"]), default="selector", show_default=True
)
@project_command
def ls(config: "Config", choice: Choice, kinds: tuple[str, ...], output: str) -> None:
    """List the project's nodes."""
    from udf_registry.cli.listing import list_nodes

    list_nodes(choice.of(config, kinds)[1], output)


@main.command()
@click.argument("sql", required=False)
@click.option("-f", "--file", type=click.Path(dir_okay=False), help="Read the SQL from a file.")
@click.option("--format", "form", type=click.Choice(["table", "csv", "json"]), default="table", show_default=True)
@no_cache
@project_command
def query(config: "Config", sql: str | None, file: str | None, form: str, no_cache: bool) -> None:
    """Run one SQL statement, with Jinja, in the project's schema."""
    if (sql is None) == (file is None):
        raise click.UsageError("Give either SQL or -f FILE.")

    from udf_registry.files import read_text
    from udf_registry.runner.project import Project, Reading

    project, text = Project(config, names_only=True), read_text(Path(file), file) if file else sql or ""
    project.templates.render(file or "query", text, project.names.of(Reading(project)))  # Before Spark starts.

    from udf_registry.cli.querying import run_query

    run_query(project, text, file, form, not no_cache)


@main.command(cls=Selecting)
@selectors
@full_refresh
@no_cache
@project_command
def plan(config: "Config", choice: Choice, full_refresh: bool, no_cache: bool) -> None:
    """Show what a build would infer, and how long that would take."""
    graph, chosen = choice.resolved(config)

    from udf_registry.cli.planning import show_plan

    show_plan(graph.project, chosen, full_refresh, not no_cache)


@main.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="Any other than loopback needs TLS.")
@click.option("--port", default=10000, show_default=True, type=click.IntRange(1, 65535))
@project_command
def serve(config: "Config", host: str, port: int) -> None:
    """Serve the tables and functions to BI tools, over Thrift."""
    from udf_registry.cli.serving import run_server

    run_server(config, host, port)


@main.command()
@click.option("--output", "-o", type=click.Path(dir_okay=False), help="[default: target/index.html]")
@project_command
def docs(config: "Config", output: str | None) -> None:
    """Write the project and its last run as one HTML file."""
    from udf_registry.files import write_atomically
    from udf_registry.report.page import render_page

    path = Path(output) if output else config.output / "index.html"
    write_atomically(path, render_page(Choice().of(config)[0]))
    click.echo(path)


@main.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def init(folder: Path) -> None:
    """Start a project from the example."""
    from udf_registry.cli.starting import start_project

    with handled(debug=False):
        start_project(folder)


@main.command()
@project_command
def debug(config: "Config") -> None:
    """Check Java, Delta, the device, the models and MLflow."""
    from udf_registry.cli.diagnosing import diagnose

    sys.exit(0 if diagnose(config) else 2)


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
@yes
@project_command
def prune(config: "Config", yes: bool) -> None:
    """Remove for good the results that no target's full refresh would need."""
    from udf_registry.cli import caching

    caching.prune(config, yes)


@cache.command()
@yes
@project_command
def clear(config: "Config", yes: bool) -> None:
    """Remove every result for good."""
    from udf_registry.cli import caching

    caching.clear(config, yes)
