"""Column expressions that several layers use."""

from pyspark.sql import Column
from pyspark.sql import functions as sf

from udf_registry.inference.rows import BLANK
from udf_registry.names import identifier


def column(name: str, of: str = "") -> Column:
    """Dots and backticks in the name are part of it."""
    return sf.col(f"{of}.{identifier(name)}" if of else identifier(name))


def is_blank(text: Column) -> Column:
    return text.rlike(rf"\A{BLANK}\z")


def as_fraction(digest: Column) -> Column:
    """A binary hash as a number from 0 up to 1."""
    return sf.conv(sf.hex(sf.substring(digest, 1, 6)), 16, 10).cast("double") / 2**48


def as_json(value: Column) -> Column:
    return sf.to_json(value, {"ignoreNullFields": "false"})
