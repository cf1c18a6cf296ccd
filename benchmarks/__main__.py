"""python -m benchmarks --data DIR [NAME ...]"""

import platform
from functools import partial
from pathlib import Path

import click

from benchmarks import builds, functions, interfaces, projects, scaling, server, summaries, training
from benchmarks.workloads import WORKLOADS
from udf_registry import machine

BENCHMARKS = {name: partial(functions.compare, name) for name in WORKLOADS} | {
    "articles": functions.articles,
    "summaries": summaries.compare,
    "cold": builds.cold,
    "cached": builds.warm,
    "executors": scaling.executors,
    "memory": scaling.memory,
    "interfaces": interfaces.compare,
    "dbt": projects.beside_dbt,
    "compile": projects.compiling,
    "server": server.load,
    **{name: partial(training.train, name) for name in training.CASES},
}


@click.command()
@click.option("--data", required=True, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--scale", default=1.0, help="Multiplies the number of rows.")
@click.argument("names", nargs=-1, type=click.Choice(list(BENCHMARKS)))
def main(data: Path, scale: float, names: tuple[str, ...]) -> None:
    """Runs the benchmarks named, or all. docs/performance.md describes the data and the method."""
    print(f"{platform.machine()}, {machine.cores()} cores, {machine.memory() / 2**30:.0f} GiB")
    for name in names or BENCHMARKS:
        BENCHMARKS[name](data, scale)


if __name__ == "__main__":
    main()
