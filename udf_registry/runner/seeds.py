"""Reading a CSV seed exactly. Only an empty cell is NULL."""

import re
from dataclasses import dataclass
from pathlib import Path

from udf_registry import limits
from udf_registry.errors import ProjectError, nearest
from udf_registry.files import read_text
from udf_registry.runner.configs import SeedConfig
from udf_registry.runner.csv_rows import Table, read_rows
from udf_registry.runner.seed_types import in_plain_form, refuse_if_ambiguous, type_of

_TOTAL = re.compile(r"\s*((grand|sub) ?)?(totals?|sum|summe|gesamt):?\s*", re.IGNORECASE)
_UNIT = re.compile(r"\s*([(\[].*[)\]])?\s*")


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    cells: list[str | None]


def load_seed(path: Path, config: SeedConfig, label: object) -> list[Column]:
    if (size := path.stat().st_size) > limits.SEED_BYTES:
        cause = f"it has {size / 1e6:,.0f} MB, and the limit for a seed is {limits.SEED_BYTES / 1e6:.0f} MB."
        raise ProjectError(f"{cause} Declare it as a source with a `location`.", label)
    return read_seed(read_text(path, label), config, label)


def read_seed(text: str, config: SeedConfig, label: object) -> list[Column]:
    table = read_rows(text, config.delimiter, label)
    names = [name for name in table.header if name]
    for name in sorted(config.column_types.keys() - names):
        raise ProjectError(f"column_types names no column '{name}'. {nearest(name, names)}", label)
    try:
        _refuse_rows_that_are_no_data(table, config)
        return [_column(table, index, config) for index, name in enumerate(table.header) if name]
    except ProjectError as error:
        raise ProjectError(str(error), label) from None


def _column(table: Table, index: int, config: SeedConfig) -> Column:
    name, cells = table.header[index], [row[index] or None for _, row in table.body]
    stated = config.column_types.get(name)
    if not re.match(r"string|text|(var)?char", stated or "", re.IGNORECASE):
        cells = in_plain_form(cells, config)
    kind = stated or type_of([cell for cell in cells if cell])
    if kind == "string" and not stated:
        refuse_if_ambiguous(name, [(line, cell) for (line, _), cell in zip(table.body, cells, strict=True) if cell])
    return Column(name, "string" if kind.lower() in ("text", "varchar") else kind, cells)


def _refuse_rows_that_are_no_data(table: Table, config: SeedConfig) -> None:
    """A row of totals at the end, or one of units under the header. Stating a column's type accepts it."""
    if len(table.body) < 3 or len(table.header) < 2:
        return
    (first_line, first), (last_line, last) = table.body[0], table.body[-1]
    columns = [index for index, name in enumerate(table.header) if name not in config.column_types]
    for index in columns:
        if _TOTAL.fullmatch(last[index]) and not any(last[:index]) and _is_alone(table, index):
            keep = f"If it is data, set the seed's `column_types: {{{table.header[index]}: string}}`."
            raise ProjectError(f"line {last_line} looks like a row of totals. Remove it. {keep}")
    typed = [index for index in columns if type_of([row[index] for _, row in table.body[1:] if row[index]]) != "string"]
    spoiled = [index for index in typed if first[index] and type_of([first[index]]) == "string"]
    no_values = all(index in spoiled or not first[index] for index in typed)
    others = (cell for index, cell in enumerate(first) if index not in spoiled)
    if spoiled and no_values and (len(spoiled) > 1 or all(map(_UNIT.fullmatch, others))):
        keep = f"If it is data, set the seed's `column_types: {{{table.header[spoiled[0]]}: string}}`."
        raise ProjectError(f"line {first_line} looks like a second header or a row of units. Remove it. {keep}")


def _is_alone(table: Table, index: int) -> bool:
    """Whether the last row has only numbers beside its word, which no other row has."""
    last = table.body[-1][1]
    numbers = all(re.fullmatch(r"[-\d., ]*", cell) for cell in last[index + 1 :])
    return numbers and not any(_TOTAL.fullmatch(row[index]) for _, row in table.body[:-1])
