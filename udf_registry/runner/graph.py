"""Every enabled node of a project, joined to its parents."""

import graphlib
import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from itertools import count
from typing import TypeVar

from udf_registry.errors import ProjectError
from udf_registry.functions.calls import called
from udf_registry.functions.declarations import strict_name
from udf_registry.names import Relation
from udf_registry.runner.configs import unused_levels
from udf_registry.runner.declared_tests import generic_tests, singular_tests
from udf_registry.runner.nodes import Model, Node, Source, Stored, is_built, is_classifier, is_ephemeral
from udf_registry.runner.project import Project

log = logging.getLogger(__name__)
N = TypeVar("N", bound=Node)


class Graph:
    def __init__(self, project: Project) -> None:
        if not project.paths:
            raise ProjectError("no models or seeds were found.", project.config.root / project.config.layout.models[0])
        self.project = project
        project.templates.compile_all({path: project.text(path) for path in project.files.models})
        every = [*project.sources.values(), *(project.find("ref", name) for name in sorted(project.paths))]
        _warn_of_unused_configs(project, every)
        stored = [node for node in every if node.config.enabled]
        _require_own_tables(stored)
        self._classifiers = {node.name: node for node in stored if is_classifier(node)}
        for node in self._classifiers.values():
            project.models.expect_classifier(node.name, node.path)
        for node in stored:
            self._link(node)
            for parent in node.parents:
                if not parent.config.enabled:
                    raise ProjectError(f"it reads {parent.name}, which is disabled.", node.path)
        self.stored = in_order({node: node.parents for node in stored})  # Parents first.
        for node in self.stored:
            self._spread_functions(node)
        checks = [*singular_tests(project), *(check for node in self.stored for check in generic_tests(project, node))]
        seen = Counter[str]()
        for check in checks:
            self._link(check)
            seen[check.name] += 1
            check.name += f"_{seen[check.name]}" if seen[check.name] > 1 else ""
        self.checks = [each for each in checks if all(node.config.enabled for node in (each, *each.parents))]
        self.nodes: list[Node] = [*self.stored, *self.checks]
        self.children: dict[Node, list[Node]] = defaultdict(list)
        for child in self.nodes:
            for parent in child.parents:
                self.children[parent].append(child)

    def _link(self, node: Node) -> None:
        """Calling a classifier makes it a parent."""
        if (reading := self.project.readings.get(node)) is None:
            return
        node.functions = called(reading.sql, self.project.models.declared)
        named = [strict_name(name) for kind, name in reading.named if kind == "function"]
        trained = [self._classifiers[name] for name in (*sorted(node.functions), *named) if name in self._classifiers]
        read = [self.project.find(kind, name) for kind, name in reading.named if kind != "function"]
        node.parents = list(dict.fromkeys([*read, *trained]))

    def _spread_functions(self, node: Stored) -> None:
        """A view would run its models again at each read, so it becomes a table unless its own file insists."""
        node.functions.update(*(parent.functions for parent in node.parents if is_ephemeral(parent)))
        insists = isinstance(node, Model) and "materialized" in self.project.readings[node].config
        if isinstance(node, Model) and node.functions and node.config.materialized == "view" and not insists:
            node.config = node.config.model_copy(update={"materialized": "table"})


def reach(start: Iterable[N], neighbours: Callable[[N], Iterable[N]], depth: int | None = None) -> set[N]:
    """These nodes, and those within `depth` steps of them, or at any distance."""
    found = set(start)
    edge = set(found)
    for _ in count() if depth is None else range(depth):
        if not (edge := {other for node in edge for other in neighbours(node)} - found):
            break
        found |= edge
    return found


def in_order(parents: Mapping[Stored, Iterable[Stored]]) -> list[Stored]:
    try:
        return list(graphlib.TopologicalSorter(parents).static_order())
    except graphlib.CycleError as error:
        cycle = error.args[1][::-1]
        names = " -> ".join(node.name for node in cycle)
        raise ProjectError(f"models refer to each other in a cycle: {names}", cycle[0].path) from None


def _require_own_tables(nodes: list[Stored]) -> None:
    owners: dict[Relation, Stored] = {}
    for node in nodes:
        is_ours = is_built(node) or (isinstance(node, Source) and node.properties.location)
        if is_ours and (owner := owners.setdefault(node.relation, node)) is not node:
            raise ProjectError(f"{node.name} and {owner.name} would both be {node.relation}.", node.path)


def _warn_of_unused_configs(project: Project, nodes: list[Stored]) -> None:
    for kind in ("model", "seed"):
        paths = [node.fqn[1:] for node in nodes if node.kind == kind]
        for file, tree in project.config.trees[f"{kind}s"]:
            for level in unused_levels(tree, list(paths)):
                log.warning("%s: %ss.%s applies to no %s.", file, kind, level, kind)
