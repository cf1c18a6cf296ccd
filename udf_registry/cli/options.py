"""The flags that several commands share, and their completion in a shell."""

import functools
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import click

from udf_registry.errors import RunnerError

if TYPE_CHECKING:
    from udf_registry.config import Config
    from udf_registry.runner.graph import Graph
    from udf_registry.runner.nodes import Node

no_cache = click.option("--no-cache", is_flag=True, help="Neither read nor fill the inference cache.")
full_refresh = click.option("--full-refresh", "-f", is_flag=True, help="Build incremental models from scratch.")
yes = click.option("--yes", "-y", is_flag=True, help="Do not ask.")
_SELECT, _EXCLUDE = ("--select", "-s", "--models", "-m"), ("--exclude",)


class Selecting(click.Command):
    """`-s a b` selects both, as in dbt."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spelled: list[str] = []
        for word in args:
            if len(spelled) > 1 and spelled[-2] in (*_SELECT, *_EXCLUDE) and not word.startswith("-"):
                spelled.append(spelled[-2])
            spelled.append(word)
        return super().parse_args(ctx, spelled)


@dataclass(frozen=True)
class Choice:
    selected: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()

    def of(self, config: "Config", kinds: tuple[str, ...] = ()) -> tuple["Graph", list["Node"]]:
        from udf_registry.runner.graph import Graph
        from udf_registry.runner.project import Project
        from udf_registry.runner.selection import select

        graph = Graph(Project(config))
        return graph, [node for node in select(graph, self.selected, self.excluded) if not kinds or node.kind in kinds]

    def resolved(self, config: "Config", kinds: tuple[str, ...] = ()) -> tuple["Graph", list["Node"]]:
        """A model that does not exist shows before Spark starts."""
        graph, chosen = self.of(config, kinds)
        models = graph.project.models
        for name in sorted({name for node in chosen for name in node.functions} - models.expected.keys()):
            models.resolve(name)
        return graph, chosen


def selectors(command: Callable[..., None]) -> Callable[..., None]:
    completed: dict[str, Any] = {"multiple": True, "metavar": "SELECTOR", "shell_complete": _complete_node}

    @click.option(*_SELECT, "selected", help="As in dbt: orders+, tag:daily, path:sql/marts, source:crm.", **completed)
    @click.option(*_EXCLUDE, "excluded", help="Leave these out.", **completed)
    @functools.wraps(command)
    def run(selected: tuple[str, ...], excluded: tuple[str, ...], **options: Any) -> None:
        command(choice=Choice(selected, excluded), **options)

    return run


def _completer(find: Callable[["Config"], Any]) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    def complete(context: click.Context, _: click.Parameter, start: str) -> list[str]:
        from udf_registry.config import load_config

        with suppress(RunnerError):
            names = find(load_config(context.params.get("project_dir") or "."))
            return sorted(name for name in names if name.startswith(start))
        return []

    return complete


@_completer
def _complete_node(config: "Config") -> list[str]:
    from udf_registry.runner.discovery import Files

    files = Files(config)
    return [fqn[-1] for fqn in (files.models | files.seeds).values()]


complete_target = _completer(lambda config: config.targets)
