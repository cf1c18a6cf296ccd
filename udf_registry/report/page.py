"""Gathering what the page shows. It starts no Spark, and reads no table."""

import json
from collections import defaultdict
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2

from udf_registry import redaction
from udf_registry.functions import trained
from udf_registry.report.drawing import HEIGHT, lay_out
from udf_registry.runner import results
from udf_registry.runner.graph import Graph
from udf_registry.runner.nodes import Check, Model, Node, Stored
from udf_registry.runner.properties import ColumnProperties

_CONFUSIONS = 8


def render_page(graph: Graph) -> str:
    config = graph.project.config
    path = config.output / results.FILE
    run = json.loads(path.read_bytes()) if path.exists() else {"results": []}
    last = {result["unique_id"]: result for result in run["results"]}
    checks: dict[Node, list[Check]] = defaultdict(list)
    for check in graph.checks:
        for node in [check.subject] if check.subject else check.parents:
            checks[node].append(check)
    inference = [
        each | {"node": node} for node in graph.nodes for each in last.get(node.unique_id, {}).get("inference", [])
    ]
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    page = environment.from_string(
        resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    ).render(
        config=config,
        graph=graph,
        boxes=lay_out(graph.stored),
        box_height=HEIGHT,
        run=run,
        last=last,
        checks=checks,
        inference=sorted(inference, key=lambda each: -each["seconds"]),
        classifiers={name: _scores(note) for name, note in trained.notes(config).items()},
        kind_of=lambda node: node.config.materialized if isinstance(node, Model) else node.kind,
        columns_of=lambda node: _columns(node, last.get(node.unique_id, {}).get("columns") or {}),
        compiled=lambda node: _read(config.output / "compiled" / node.path),
    )
    return redaction.scrub(page)


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8") if path.is_file() else ""


def _columns(node: Stored, built: dict[str, str]) -> list[ColumnProperties]:
    """Those of the last run with their types, and then any others that are described."""
    described = {column.name.lower(): column for column in node.properties.columns}
    known = [
        described.pop(name.lower(), ColumnProperties(name=name)).model_copy(update={"data_type": kind})
        for name, kind in built.items()
    ]
    return [*known, *described.values()]


def _scores(note: dict[str, Any]) -> dict[str, Any]:
    labels = note["labels"]
    wrong = sorted((cell for cell in note["confusion"] if cell[0] != cell[1]), key=lambda cell: -cell[2])
    return note | {"mistakes": [(labels[true], labels[guess], count) for true, guess, count in wrong[:_CONFUSIONS]]}
