"""`runner cache`."""

import sys

import click
from pyspark.sql import SparkSession

from udf_registry.bootstrap import Workspace
from udf_registry.cli.common import say
from udf_registry.cli.tables import print_table
from udf_registry.config import Config, load_config
from udf_registry.errors import ProjectError
from udf_registry.planner.cache import Cache, Shelf
from udf_registry.runner.pruning import count, holdings

_COLUMNS = ["function", "model", "version", "size", "results"]


def stats(config: Config) -> None:
    workspace = Workspace(config)
    cache = Cache.of(workspace)
    with cache.held():
        _show(workspace.spark, cache)


def clear(config: Config, yes: bool) -> None:
    workspace = Workspace(config)
    cache = Cache.of(workspace)
    with cache.held(alone=True):
        total = _show(workspace.spark, cache)
        if cache.shelves():
            _confirm(total, yes)
            for shelf in cache.shelves():
                shelf.place.remove()
            say(f"Removed {total:,} results.")


def prune(config: Config, yes: bool) -> None:
    workspace = Workspace(config)
    cache = Cache.of(workspace)
    with cache.held(alone=True):
        if not cache.shelves():
            say("The cache is empty.")
            return
        # This call's --vars count for every target.
        every = [load_config(config.root, target, config.given_vars) for target in (None, *config.targets)]
        found = holdings(workspace.spark, cache, [each for each in every if each.storage == config.storage])
        waiting = "kept whole until a build has made the results that its inputs depend on"
        rows = [
            [*_cells(each.shelf, each.results), f"{each.unneeded:,}", waiting if each.unknown else ""] for each in found
        ]
        print_table([*_COLUMNS, "to remove", "note"], rows)
        if total := sum(each.unneeded for each in found):
            _confirm(total, yes)
        for each in found:
            if not each.unknown:
                each.remove_unneeded(workspace.spark)
        say(f"Removed {total:,} results.")


def _show(spark: SparkSession, cache: Cache) -> int:
    if not (shelves := cache.shelves()):
        say("The cache is empty.")
        return 0
    counts = {shelf: count(spark, shelf) for shelf in shelves}
    print_table(_COLUMNS, [_cells(shelf, results) for shelf, results in counts.items()])
    return sum(counts.values())


def _cells(shelf: Shelf, results: int) -> list[str]:
    about = shelf.about
    return [about["function"], about["model"], about["version"][:12], f"{shelf.size / 1e6:,.2f} MB", f"{results:,}"]


def _confirm(results: int, yes: bool) -> None:
    try:
        if not yes and not click.confirm(f"Remove {results:,} results for good?", err=True):
            say("Nothing was removed.")
            sys.exit(0)
    except click.Abort:
        raise ProjectError("nothing was removed. Answer y, or pass --yes.") from None
