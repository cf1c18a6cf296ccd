"""Writing a result to stdout as a table, CSV or JSON lines."""

import csv
import re
import sys

from pyspark.sql import DataFrame
from pyspark.sql import functions as sf
from pyspark.sql.types import ArrayType, BinaryType, MapType, StructType
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from udf_registry.cli.common import printable, say

TABLE_ROWS = 1000
_FORMULA = re.compile(r"(?![-+]?[\d.]+(E-?\d+)?$)[-+=@\t\r]")


def show(frame: DataFrame, form: str) -> None:
    if not frame.columns:  # A command, which has already run.
        return
    {"table": show_table, "csv": _show_csv, "json": _show_json}[form](frame)


def show_table(frame: DataFrame, longest: int | None = None) -> None:
    rows = _as_text(frame).limit(TABLE_ROWS + 1).collect()
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, leading=bool(longest))
    for name in frame.columns:
        table.add_column(Text(printable(name)), overflow="fold")
    for row in rows[:TABLE_ROWS]:
        cells = ("NULL" if cell is None else printable(cell.replace("\r\n", "\n")) for cell in row)
        table.add_row(*(Text(cell[:longest] + "…" if longest and len(cell) > longest else cell) for cell in cells))
    Console(width=None if sys.stdout.isatty() else max(160, 24 * len(frame.columns))).print(table)
    if len(rows) > TABLE_ROWS:
        say(f"These are the first {TABLE_ROWS:,} rows. --format csv or json gives them all.")


def _show_csv(frame: DataFrame) -> None:
    rows = _as_text(frame).collect()
    writer = csv.writer(sys.stdout, lineterminator="\r\n")
    for row in (frame.columns, *rows):
        # The apostrophe keeps a spreadsheet from running the text as a formula.
        cells = [f"'{cell}" if cell and _FORMULA.match(cell) else cell or "" for cell in row]
        writer.writerow(map(printable, cells) if sys.stdout.isatty() else cells)


def _show_json(frame: DataFrame) -> None:
    numbered = _numbered(frame)
    fields = (numbered[index].alias(name) for index, name in enumerate(frame.columns))
    for (line,) in numbered.select(sf.to_json(sf.struct(*fields), {"ignoreNullFields": "false"})).collect():
        sys.stdout.write((printable(line) if sys.stdout.isatty() else line) + "\n")


def _as_text(frame: DataFrame) -> DataFrame:
    numbered = _numbered(frame)
    columns = []
    for index, field in enumerate(frame.schema):
        if isinstance(field.dataType, ArrayType | MapType | StructType):
            columns.append(sf.to_json(numbered[index], {"ignoreNullFields": "false"}))
        else:
            columns.append((sf.hex(numbered[index]) if field.dataType == BinaryType() else numbered[index]).cast("string"))
    return numbered.select(columns)


def _numbered(frame: DataFrame) -> DataFrame:
    """Columns may share a name, or have dots in it."""
    return frame.toDF(*(f"c{index}" for index in range(len(frame.columns))))
