"""What every function does with a batch of rows before any model sees it."""

from collections.abc import Callable, Sequence
from typing import Any

import regex

from udf_registry import limits
from udf_registry.errors import RowError
from udf_registry.inference.windows import pack

Row = tuple[Any, ...]  # A call's arguments. The first is the text.
Infer = Callable[[list[Row]], Sequence[Any]]  # A result, or a RowError, for each row.

CHARACTERS_AT_ONCE = 400_000  # Tokens take tens of times the memory of their text, and Spark sends up to 10,000 rows.
BLANK = r"[\p{Z}\p{Cc}\p{Cf}]*+"  # Java reads this pattern too.
_BLANK = regex.compile(BLANK)
_TOO_LONG = RowError(f"the text is longer than the limit of {limits.TEXT_CHARACTERS:,} characters.")


def is_blank(text: str) -> bool:
    return _BLANK.fullmatch(text) is not None


def map_rows(rows: Sequence[Row], infer: Infer, on_blank: Callable[[str], Any]) -> list[Any]:
    """A result for each row. Only distinct rows with no NULL and some text are inferred."""
    distinct = [row for row in dict.fromkeys(rows) if None not in row]
    results = {row: on_blank(row[0]) for row in distinct if is_blank(row[0])}
    results |= {row: _TOO_LONG for row in distinct if len(row[0]) > limits.TEXT_CHARACTERS}
    work = [row for row in distinct if row not in results]
    for run in pack([len(row[0]) for row in work], CHARACTERS_AT_ONCE):
        portion = work[run.start : run.stop]
        results.update(zip(portion, infer(portion), strict=True))
    return [results.get(row) for row in rows]
