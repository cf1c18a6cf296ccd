"""`runner ls` and `runner compile`, which start no Spark."""

import json

import click

from udf_registry import redaction
from udf_registry.cli.common import printable, say
from udf_registry.runner.compiling import Compiler
from udf_registry.runner.graph import Graph
from udf_registry.runner.nodes import Check, Model, Node, Source
from udf_registry.runner.offline import Offline


def list_nodes(nodes: list[Node], output: str) -> None:
    for node in sorted(nodes, key=lambda node: node.unique_id):
        selector = (
            f"source:{node.fqn[0]}.{node.name}" if isinstance(node, Source) else ".".join((*node.fqn[:-1], node.name))
        )
        line = {"selector": selector, "name": node.name, "path": node.path}.get(output) or _as_json(node)
        click.echo(printable(line))


def _as_json(node: Node) -> str:
    about = {"name": node.name, "resource_type": node.kind, "unique_id": node.unique_id}
    more = {"original_file_path": node.path, "tags": node.config.tags, "config": node.config.model_dump(by_alias=True)}
    return json.dumps(about | more | {"depends_on": {"nodes": [each.unique_id for each in node.parents]}}, default=str)


def compile_nodes(graph: Graph, chosen: list[Node], full_refresh: bool, show: bool) -> None:
    """With `show`, a lone model's SQL also goes to stdout."""
    config = graph.project.config
    compiler = Compiler(graph.project, Offline(config), full_refresh)
    compiled = {node: compiler.sql(node) for node in chosen if isinstance(node, Model | Check)}
    for node, sql in compiled.items():
        compiler.save(node, sql)
    models = [sql for node, sql in compiled.items() if isinstance(node, Model)]
    if show and len(models) == 1:
        click.echo(printable(redaction.scrub(models[0].replace("\r\n", "\n").strip())))
    say(f"Compiled {len(models):,} models and {len(compiled) - len(models):,} tests into {config.output / 'compiled'}")
