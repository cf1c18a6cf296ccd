"""A table on stdout, in which text stays text."""

import sys
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from udf_registry.cli.common import printable


def print_table(names: Sequence[str], rows: Iterable[Iterable[str]], spaced: bool = False) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, leading=spaced)
    for name in names:
        table.add_column(Text(printable(name)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell.replace("\r\n", "\n"))) for cell in row))
    Console(width=None if sys.stdout.isatty() else max(160, 24 * len(names))).print(table)
