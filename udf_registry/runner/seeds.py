"""Reading a CSV seed exactly. Only an empty cell is NULL, and a column gets a type only if no cell loses by it."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime

from udf_registry.errors import ProjectError, nearest
from udf_registry.runner.properties import SeedConfig

_DELIMITERS = ",;\t|"
_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(?:\.([0-9]+))?")
_DATE = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
_TIME = r"[ T][0-9]{2}:[0-9]{2}(:[0-9]{2}(\.[0-9]{1,6})?(Z|[+-][0-9]{2}:[0-9]{2})?)?"


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    cells: list[str | None]


def read_seed(text: str, config: SeedConfig, label: object) -> list[Column]:
    csv.field_size_limit(2**31 - 1)
    hint = re.match(r"sep=(.)\r?\n", text)  # Excel's way to state the delimiter.
    if hint:
        text = "\n" + text[hint.end() :]
    delimiter = config.delimiter or (hint[1] if hint else _delimiter(text, label))
    rows = _rows(text, delimiter, label)
    if not rows:
        raise ProjectError("the file is empty. Its first line must name the columns.", label)
    (header_line, header), body = rows[0], rows[1:]
    for line, row in body:
        if len(row) != len(header):
            raise ProjectError(
                f"line {line} has {len(row)} fields, but the header on line {header_line} has {len(header)}. "
                f"Put quotes around a value that holds {delimiter!r}, and remove any title above the header.",
                label,
            )
    columns: dict[str, Column] = {}
    for index, title in enumerate(header):
        name, cells = title.strip(), [row[index] or None for _, row in body]
        if not name and any(cells):
            cause = (
                f"column {index + 1} has no name on line {header_line}. Name it, or remove any title above the header."
            )
            raise ProjectError(cause, label)
        if name.lower() in columns:
            raise ProjectError(f"line {header_line} names the column '{name}' twice.", label)
        if name:
            columns[name.lower()] = Column(name, config.column_types.get(name) or _type([c for c in cells if c]), cells)
    names = [column.name for column in columns.values()]
    for name in sorted(config.column_types.keys() - names):
        raise ProjectError(f"column_types names no column '{name}'. {nearest(name, names)}", label)
    for line, row in body:
        if row == header and len(header) > 1:
            raise ProjectError(f"line {line} repeats the header. Remove it.", label)
    return list(columns.values())


def _rows(text: str, delimiter: str, label: object) -> list[tuple[int, list[str]]]:
    """The rows that hold anything, each with the line on which it starts."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True)
    rows, line = [], 1
    try:
        for row in reader:
            if any(cell.strip() for cell in row):
                rows.append((line, row))
            line = reader.line_num + 1
    except csv.Error as error:
        raise ProjectError(f"line {line}: a quoted value is not closed properly ({error}).", label) from None
    return rows


def _delimiter(text: str, label: object) -> str:
    """The one that the header uses most. A header with none is a single column, or a title."""
    lines = (line for line in re.sub(r'"[^"]*"', "x", text[:100_000]).splitlines() if line.strip(f" {_DELIMITERS}"))
    header, *others = [*lines] or [""]
    if used := [delimiter for delimiter in _DELIMITERS if delimiter in header]:
        steady = [
            each for each in used if all(line.count(each) == header.count(each) for line in others[:-1] or others)
        ]
        return max(steady or used, key=header.count)
    for delimiter in _DELIMITERS[1:]:
        if len(others) > 1 and len({line.count(delimiter) for line in others[:20]}) == 1 and delimiter in others[0]:
            raise ProjectError(
                f"the first line holds no {delimiter!r}, but the lines below it do. Remove any title above the header. "
                "If this is one column, set the seed's `delimiter` to ','.",
                label,
            )
    return ","


def _type(cells: Sequence[str]) -> str:
    if not cells:
        return "string"
    if all(cell.lower() in ("true", "false") for cell in cells):
        return "boolean"
    numbers = [number for cell in cells if (number := _NUMBER.fullmatch(cell))]
    if len(numbers) == len(cells):
        whole, scale = (max(len(number[part] or "") for number in numbers) for part in (1, 2))
        if not scale and all(abs(int(cell[:21])) < 2**63 for cell in cells):
            return "int" if all(abs(int(cell)) < 2**31 for cell in cells) else "bigint"
        if whole + scale <= 15:  # A double keeps 15 digits.
            return "double"
        return f"decimal(38,{scale})" if whole + scale <= 38 else "string"
    if _all_parse(cells, _DATE, date.fromisoformat):
        return "date"
    return "timestamp" if _all_parse(cells, f"{_DATE}({_TIME})?", datetime.fromisoformat) else "string"


def _all_parse(cells: Sequence[str], pattern: str, parse: Callable[[str], object]) -> bool:
    try:
        return all(re.fullmatch(pattern, cell) and parse(cell) for cell in cells)
    except ValueError:
        return False
