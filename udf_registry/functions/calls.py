"""Which functions a piece of SQL calls, read without a JVM."""

import re
from collections.abc import Collection
from typing import Any

from udf_registry.functions.declarations import strict_name


def called(sql: str, names: Collection[str]) -> set[str]:
    """A call of a function's `try_` twin counts as one of the function."""
    mentioned = set(map(strict_name, re.findall(r"\w+", sql.lower()))).intersection(names)
    if not mentioned:
        return mentioned
    import sqlglot  # Most models mention no function, and need not wait for it.

    try:
        tokens = sqlglot.tokenize(sql, read="spark")
    except sqlglot.TokenError:  # Spark may still accept it.
        return mentioned
    return {
        name
        for index, token in enumerate(tokens[:-1])
        if (name := strict_name(token.text.lower())) in mentioned
        and tokens[index + 1].token_type.name == "L_PAREN"
        and not (token.text.lower() == "translate" and _three_positional(tokens, index + 1))
    }


def _three_positional(tokens: list[Any], opening: int) -> bool:
    """Such a call is to Spark's own `translate`."""
    depth = commas = 0
    for index in range(opening, len(tokens)):
        kind = tokens[index].token_type.name
        depth += (kind == "L_PAREN") - (kind == "R_PAREN")
        if depth == 0:
            break
        if depth == 1 and kind == "FARROW":
            return False
        commas += depth == 1 and kind == "COMMA"
    return commas == 2
