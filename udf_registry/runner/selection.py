"""dbt's selectors."""

import logging
import re
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from udf_registry.errors import ProjectError, nearest
from udf_registry.runner.graph import Graph, reach
from udf_registry.runner.nodes import Check, Node, Source

log = logging.getLogger(__name__)

_SELECTOR = re.compile(
    r"(?P<around>@)?(?P<up>\d*\+)?(?:(?P<method>[\w.]+):)?(?P<value>[^+@]+)(?P<down>\+\d*)?",
)


def select(graph: Graph, selected: Sequence[str], excluded: Sequence[str]) -> list[Node]:
    """In the graph's order. A test goes with any node that it reads."""
    chosen = (_union(graph, selected) if selected else set(graph.nodes)) - _union(graph, excluded)
    return [node for node in graph.nodes if node in chosen]


def _union(graph: Graph, arguments: Sequence[str]) -> set[Node]:
    words = (word for argument in arguments for word in argument.split())
    return set().union(*(set.intersection(*(_one(graph, part) for part in word.split(","))) for word in words))


def _one(graph: Graph, text: str) -> set[Node]:
    if (parts := _SELECTOR.fullmatch(text)) is None:
        raise ProjectError(f"'{text}' is not a selector.")
    value = parts["value"]
    method = parts["method"] or ("path" if "/" in value else "file" if value.endswith((".sql", ".csv")) else "fqn")
    matches = _method(method)
    found = {node for node in graph.nodes if matches(node, value)}
    if not found:
        hint = nearest(value, (node.name for node in graph.stored)) if method == "fqn" else ""
        log.warning("The selector '%s' matches nothing. %s", text, hint)
    below = _along(found, graph.children.__getitem__, parts["down"] or (parts["around"] and "+"))
    above = _along(
        below if parts["around"] else found, lambda node: node.parents, parts["up"] or (parts["around"] and "+")
    )
    found = above | below
    return found | {check for check in graph.checks if not found.isdisjoint(check.parents)}


def _along(start: set[Node], neighbours: Callable[[Node], Iterable[Node]], operator: str | None) -> set[Node]:
    depth = (operator or "0").replace("+", "")
    return reach(start, neighbours, int(depth) if depth else None)


def _by_name(node: Node, value: str) -> bool:
    """A name, or folders and a name joined by dots, with or without the project's name before them."""
    wanted, fqn = value.lower(), [part.lower() for part in node.fqn]
    names = (".".join(fqn[start:stop]) for start in (0, 1) for stop in range(start + 1, len(fqn) + 1))
    return not isinstance(node, Source) and any(fnmatchcase(name, wanted) for name in (node.name.lower(), *names))


def _by_path(node: Node, value: str) -> bool:
    path = PurePosixPath(node.path)
    return any(fnmatchcase(str(each), str(PurePosixPath(value))) for each in (path, *path.parents))


def _by_source(node: Node, value: str) -> bool:
    names = (node.name, node.name.split(".")[0], f"{node.fqn[0]}.{node.name}")
    return isinstance(node, Source) and any(fnmatchcase(name, value) for name in names)


_METHODS: dict[str, Callable[[Node, str], bool]] = {
    "fqn": _by_name,
    "path": _by_path,
    "source": _by_source,
    "file": lambda node, value: fnmatchcase(PurePosixPath(node.path).name, value),
    "tag": lambda node, value: any(fnmatchcase(tag, value) for tag in node.config.tags),
    "resource_type": lambda node, value: node.kind == value,
    "test_name": lambda node, value: isinstance(node, Check) and fnmatchcase(node.macro, f"test_{value}"),
    "test_type": lambda node, value: (
        isinstance(node, Check) and value in ("data", "generic" if node.subject else "singular")
    ),
}


def _method(name: str) -> Callable[[Node, str], bool]:
    def by_config(node: Node, value: str) -> bool:
        stated = node.config.model_dump(by_alias=True).get(name.removeprefix("config."))
        return value.lower() in (str(each).lower() for each in (stated if isinstance(stated, tuple) else [stated]))

    if name.startswith("config."):
        return by_config
    if name not in _METHODS:
        raise ProjectError(f"the selector method '{name}' is not supported. {nearest(name, [*_METHODS, 'config'])}")
    return _METHODS[name]
