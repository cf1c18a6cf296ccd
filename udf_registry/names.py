"""Writing names and text into SQL, and into a spreadsheet."""

import re
from typing import NamedTuple


def identifier(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def literal(text: object) -> str:
    # Spark substitutes ${...} before it parses, in literals too.
    return "'" + str(text).replace("\\", "\\\\").replace("'", "\\'").replace("$", "\\u0024") + "'"


def as_cell(text: str) -> str:
    """The apostrophe keeps a spreadsheet from running the text as a formula."""
    return f"'{text}" if re.match(r"(?![-+]?[\d.]+(E-?\d+)?$)[-+=@\t\r]", text) else text


class Relation(NamedTuple):
    schema: str
    name: str

    def __str__(self) -> str:
        """Plain names are bare, so that a template can write `{{ this }}_backup` as under dbt."""
        return ".".join(part if re.fullmatch(r"[A-Za-z_]\w*", part, re.ASCII) else identifier(part) for part in self)

    @property
    def identifier(self) -> str:
        return self.name
