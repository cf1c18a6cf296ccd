"""The type of a seed's column. It gets one only if no cell loses by it, and is refused where it is ambiguous."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date, datetime

from udf_registry.errors import ProjectError
from udf_registry.runner.configs import SeedConfig

_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(?:\.([0-9]+))?")
_DATE = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
_TIME = r"[ T][0-9]{2}:[0-9]{2}(:[0-9]{2}(\.[0-9]{1,6})?(Z|[+-][0-9]{2}:[0-9]{2})?)?"

_DAY = r"(0?[1-9]|[12]\d|3[01])"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_LOCAL_DATE = re.compile(
    rf"({_DAY}([/.-]){_DAY}\3(19|20)\d\d|{_DAY}/{_DAY}/\d\d|(19|20)\d\d[/.]{_DAY}[/.]{_DAY}"
    rf"|{_DAY}[ -]{_MONTH}[ -](19|20)?\d\d|{_MONTH} {_DAY},? (19|20)\d\d)(,? \d\d?:\d\d(:\d\d)?( ?[ap]m)?)?",
    re.IGNORECASE,
)
_GROUPING = " '’\xa0\u202f"
_LOCAL_NUMBERS = {
    ".": re.compile(rf"-?([1-9]\d{{0,2}}([,{_GROUPING}]\d{{3}})+|0|[1-9]\d*)(\.\d+)?"),
    ",": re.compile(rf"-?([1-9]\d{{0,2}}([.{_GROUPING}]\d{{3}})+|0|[1-9]\d*)(,\d+)?"),
}
_SCIENTIFIC = re.compile(r"-?\d(\.\d{1,14})?E(-\d\d|\+0\d)")
_FAILED = re.compile(r"#(#+|N/A|[A-Z/0]+[!?])")
_WITH_UNIT = re.compile(r"-?[$€£¥] ?-?\d[\d.,]*|-?\d[\d.,]*[ \xa0]?[$€£¥%]")
_SHORTENED = re.compile(r"-?\d([.,]\d{1,5})?E\+[1-9]\d")  # How Excel saves a number of 12 digits or more.


def in_plain_form(cells: list[str | None], config: SeedConfig) -> list[str | None]:
    """Dates and numbers that the seed's `date_format` or `decimal` explain, as ISO 8601 and SQL write them."""
    filled = {cell for cell in cells if cell}
    plain: dict[str, str] = {}
    if config.decimal and all(map(_LOCAL_NUMBERS[config.decimal].fullmatch, filled)):
        plain = {cell: re.sub(rf"[^-\d{config.decimal}]", "", cell).replace(",", ".") for cell in filled}
    elif form := config.date_format:
        with suppress(ValueError):
            times = {cell: datetime.strptime(cell, form) for cell in filled}
            plain = {cell: (time if "%M" in form else time.date()).isoformat() for cell, time in times.items()}
    return [cell and plain.get(cell, cell) for cell in cells]


def refuse_if_ambiguous(name: str, cells: list[tuple[int, str]]) -> None:
    """For a column that would be text. Each cell comes with its line."""
    keep = f"To keep text, set the seed's `column_types: {{{name}: string}}`."
    if not (odd := [(line, cell) for line, cell in cells if not _NUMBER.fullmatch(cell)]):
        return
    place = "line {}: '{}' in the column '{}'".format(*odd[0], name)
    if all(_LOCAL_DATE.fullmatch(cell) for _, cell in cells):
        raise ProjectError(f"{place} is a date in a local style. Set the seed's `date_format`, as '%d/%m/%Y'. {keep}")
    if all(_SHORTENED.fullmatch(cell) for _, cell in odd):
        raise ProjectError(f"{place} is a number whose digits a spreadsheet has cut. Save it as text there. {keep}")
    if all(_FAILED.fullmatch(cell) for _, cell in odd) and len(odd) < len(cells):
        raise ProjectError(f"{place} is a spreadsheet's error among numbers. Mend it, or leave it empty. {keep}")
    if all(_WITH_UNIT.fullmatch(cell) for _, cell in odd):
        raise ProjectError(f"{place} is a number with a unit. Save the column as plain numbers. {keep}")
    for mark, pattern in _LOCAL_NUMBERS.items():
        if all(pattern.fullmatch(cell) for _, cell in cells) and not all(
            " " in cell and len(cell) > 10 for _, cell in odd
        ):
            raise ProjectError(f"{place} is a number in a local style. Set the seed's `decimal`, as '{mark}'. {keep}")


def type_of(cells: Sequence[str]) -> str:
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
    if all(_SCIENTIFIC.fullmatch(cell) or (len(cell) < 16 and _NUMBER.fullmatch(cell)) for cell in cells):
        return "double"
    if _all_parse(cells, _DATE, date.fromisoformat):
        return "date"
    return "timestamp" if _all_parse(cells, f"{_DATE}({_TIME})?", datetime.fromisoformat) else "string"


def _all_parse(cells: Sequence[str], pattern: str, parse: Callable[[str], object]) -> bool:
    try:
        return all(re.fullmatch(pattern, cell) and parse(cell) for cell in cells)
    except ValueError:
        return False
