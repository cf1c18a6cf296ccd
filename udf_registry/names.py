"""Writing names and text into SQL."""

from typing import NamedTuple


def identifier(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def literal(text: object) -> str:
    # Spark substitutes ${...} before it parses, in literals too.
    return "'" + str(text).replace("\\", "\\\\").replace("'", "\\'").replace("$", "\\u0024") + "'"


class Relation(NamedTuple):
    schema: str
    name: str

    def __str__(self) -> str:
        return f"{identifier(self.schema)}.{identifier(self.name)}"
