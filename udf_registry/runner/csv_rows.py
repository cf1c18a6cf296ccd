"""The header and rows of a CSV file as spreadsheets save it. What could be misread is refused, with its line."""

import csv
import io
import re
from contextlib import suppress
from typing import NamedTuple

from udf_registry.errors import ProjectError

_DELIMITERS = ",;\t|"
_QUOTED = re.compile(r'"[^"]*"')
_PADDED_NUMBER = re.compile(r"[,;\t|] (-?[1-9]|true|false)")


class Table(NamedTuple):
    delimiter: str
    header_line: int
    header: list[str]
    body: list[tuple[int, list[str]]]  # The rows that hold anything, each with the line on which it starts.


def read_rows(text: str, delimiter: str | None, label: object, whole: bool = True) -> Table:
    """Text that is not the `whole` file may end within a row."""
    csv.field_size_limit(2**31 - 1)
    if hint := re.match(r"sep=(.)\r?\n", text):  # Excel's way to state the delimiter.
        text = "\n" + text[hint.end() :]
    delimiter = delimiter or (hint[1] if hint else _delimiter(text, label))
    rows = _rows(text, delimiter, label, whole)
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
        if row == header and len(header) > 1:
            raise ProjectError(f"line {line} repeats the header. Remove it.", label)
    names = [title.strip() for title in header]
    for index, name in enumerate(names):
        if not name and any(row[index] for _, row in body):
            cause = f"column {index + 1} has no name on line {header_line}."
            raise ProjectError(f"{cause} Name it, or remove any title above the header.", label)
        if name and name.lower() in map(str.lower, names[:index]):
            raise ProjectError(f"line {header_line} names the column '{name}' twice.", label)
    return Table(delimiter, header_line, names, body)


def _is_padded(text: str, delimiter: str) -> bool:
    """Whether a space follows every delimiter, as in `a, b, c`. Where only text has one, it may be meant."""
    header, _, body = _QUOTED.sub('"', text[:100_000]).partition("\n")
    firsts = re.findall(rf'{re.escape(delimiter)}([^"\r\n{re.escape(delimiter)}])', body)
    return set(firsts) == {" "} and (f"{delimiter} " in header or _PADDED_NUMBER.search(body) is not None)


def _rows(text: str, delimiter: str, label: object, whole: bool) -> list[tuple[int, list[str]]]:
    padded = _is_padded(text, delimiter)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True, skipinitialspace=padded)
    rows, line = [], 1
    try:
        with suppress(*([] if whole else [csv.Error])):
            for row in reader:
                if any(cell.strip() for cell in row):
                    rows.append((line, row))
                line = reader.line_num + 1
    except csv.Error as error:
        raise ProjectError(f"line {line}: a quoted value is not closed properly ({error}).", label) from None
    return rows


def _delimiter(text: str, label: object) -> str:
    """The one that the header uses most. A header with none is a single column, or a title."""
    lines = (line for line in _QUOTED.sub("x", text[:100_000]).splitlines() if line.strip(f" {_DELIMITERS}"))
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
