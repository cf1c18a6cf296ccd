"""`runner query`, and a frame on stdout as a table, CSV or JSON lines."""

import csv
import sys
from collections.abc import Iterator
from itertools import chain, islice

from pyspark.sql import DataFrame, Row
from pyspark.sql import functions as sf
from pyspark.sql.types import ArrayType, BinaryType, MapType, StructType

from udf_registry.bootstrap import Workspace
from udf_registry.cli.common import printable, say
from udf_registry.cli.progress import describe, progress
from udf_registry.cli.tables import print_table
from udf_registry.errors import RunnerError
from udf_registry.names import as_cell
from udf_registry.planner.pins import pinning
from udf_registry.runner.blame import pointer
from udf_registry.runner.compiling import Compiler
from udf_registry.runner.connection import Live
from udf_registry.runner.execution import Executor
from udf_registry.runner.project import Project
from udf_registry.runner.results import summed
from udf_registry.spark.columns import as_json
from udf_registry.spark.errors import explain

TABLE_ROWS = 1000


def run_query(project: Project, text: str, file: str | None, form: str, use_cache: bool) -> None:
    executor = Executor(Workspace(project.config, project.models), use_cache, progress)
    connection = Live(executor)
    sql = Compiler(project, connection).statement(file or "query", text)
    try:
        with executor.run(sql, connection.account, most_rows=TABLE_ROWS + 1 if form == "table" else None) as frame:
            if frame.columns:  # Or else it was a command, which has run.
                {"table": show_table, "csv": _show_csv, "json": _show_json}[form](frame)
    except (RunnerError, BrokenPipeError):
        raise
    except Exception as error:
        raise RunnerError(explain(error) + pointer(error, sql, text), file) from error
    for inference in summed(connection.account):
        say(describe(inference))


def show_table(frame: DataFrame, longest: int | None = None) -> None:
    def shown(cell: str | None) -> str:
        return "NULL" if cell is None else cell[:longest] + "…" if longest and len(cell) > longest else cell

    rows = _as_text(frame).collect()
    print_table(frame.columns, (map(shown, row) for row in rows[:TABLE_ROWS]), spaced=bool(longest))
    if len(rows) > TABLE_ROWS:
        say(f"These are the first {TABLE_ROWS:,} rows. --format csv or json gives them all.")


def _show_csv(frame: DataFrame) -> None:
    rows = _streamed(_as_text(frame))
    first = list(islice(rows, 1))  # So that a query which fails prints no header.
    writer = csv.writer(sys.stdout, lineterminator="\r\n")
    for row in chain([frame.columns], first, rows):
        cells = [as_cell(cell or "") for cell in row]
        writer.writerow(map(printable, cells) if sys.stdout.isatty() else cells)


def _show_json(frame: DataFrame) -> None:
    numbered = _numbered(frame)
    fields = (numbered[index].alias(name) for index, name in enumerate(frame.columns))
    for (line,) in _streamed(numbered.select(as_json(sf.struct(*fields)))):
        sys.stdout.write((printable(line) if sys.stdout.isatty() else line) + "\n")


def _streamed(frame: DataFrame) -> Iterator[Row]:
    """All rows are made before the first is shown, but the driver holds one partition at a time."""
    with pinning(frame.sparkSession) as pins:
        yield from pins.pin(frame).toLocalIterator(prefetchPartitions=True)


def _as_text(frame: DataFrame) -> DataFrame:
    numbered = _numbered(frame)
    columns = []
    for index, field in enumerate(frame.schema):
        if isinstance(field.dataType, ArrayType | MapType | StructType):
            columns.append(as_json(numbered[index]))
        else:
            columns.append(
                (sf.hex(numbered[index]) if field.dataType == BinaryType() else numbered[index]).cast("string")
            )
    return numbered.select(columns)


def _numbered(frame: DataFrame) -> DataFrame:
    """Columns may share a name, or have dots in it."""
    return frame.toDF(*(f"c{index}" for index in range(len(frame.columns))))
