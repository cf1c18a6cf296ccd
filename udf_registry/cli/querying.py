"""`runner query`, and a frame on stdout as a table, CSV or JSON lines."""

import csv
import re
import sys

from pyspark.sql import DataFrame
from pyspark.sql import functions as sf
from pyspark.sql.types import ArrayType, BinaryType, MapType, StructType

from udf_registry.bootstrap import Workspace
from udf_registry.cli.common import printable, say
from udf_registry.cli.progress import describe, progress
from udf_registry.cli.tables import print_table
from udf_registry.errors import ProjectError, RunnerError
from udf_registry.runner.execution import Executor
from udf_registry.runner.project import Project
from udf_registry.runner.results import Inference
from udf_registry.spark.errors import explain
from udf_registry.spark.internals import Jvm

TABLE_ROWS = 1000
_FORGOTTEN = ("CreateView", "AlterViewAs", "DropView", "DropTable", "RenameTable")  # They touch only the catalog.
_FORMULA = re.compile(r"(?![-+]?[\d.]+(E-?\d+)?$)[-+=@\t\r]")


def run_query(project: Project, sql: str, file: str | None, form: str, use_cache: bool) -> None:
    executor = Executor(Workspace(project.config, project.models), use_cache, progress)
    account: list[Inference] = []
    try:
        if Jvm(executor.workspace.spark).parse(sql).nodeName() in _FORGOTTEN:
            cause = "the warehouse would not keep this change. Write a view as a model; to drop or rename a table or"
            raise ProjectError(f"{cause} a view, delete or rename its folder or file in the warehouse.", file)
        with executor.run(sql, account, most_rows=TABLE_ROWS + 1 if form == "table" else None) as frame:
            if frame.columns:  # Or else it was a command, which has run.
                {"table": show_table, "csv": _show_csv, "json": _show_json}[form](frame)
    except (RunnerError, BrokenPipeError):
        raise
    except Exception as error:
        raise RunnerError(explain(error, sql), file) from error
    for inference in account:
        say(describe(inference))


def show_table(frame: DataFrame, longest: int | None = None) -> None:
    def shown(cell: str | None) -> str:
        return "NULL" if cell is None else cell[:longest] + "…" if longest and len(cell) > longest else cell

    rows = _as_text(frame).collect()
    print_table(frame.columns, (map(shown, row) for row in rows[:TABLE_ROWS]), spaced=bool(longest))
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
            columns.append(
                (sf.hex(numbered[index]) if field.dataType == BinaryType() else numbered[index]).cast("string")
            )
    return numbered.select(columns)


def _numbered(frame: DataFrame) -> DataFrame:
    """Columns may share a name, or have dots in it."""
    return frame.toDF(*(f"c{index}" for index in range(len(frame.columns))))
