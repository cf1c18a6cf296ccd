"""Secret environment variables, and keeping their values out of all that is shown or written."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

PREFIX = "DBT_ENV_SECRET"
PASSWORD = "RUNNER_PASSWORD"


@cache
def _values() -> list[str]:
    found = (value for name, value in os.environ.items() if name.startswith(PREFIX) and value.strip())
    return sorted(found, key=len, reverse=True)


def scrub(text: str) -> str:
    for value in _values():
        text = text.replace(value, "*****")
    return text


def scrubbed(document: Any) -> Any:
    """Each string of a JSON document."""
    if isinstance(document, dict):
        return {scrub(key): scrubbed(value) for key, value in document.items()}
    if isinstance(document, list):
        return [scrubbed(value) for value in document]
    return scrub(document) if isinstance(document, str) else document


@contextmanager
def withheld() -> Iterator[None]:
    """A process started within the block inherits no secret. Spark would give it to any SQL, as ${env:NAME}."""
    _values.cache_clear()
    _values()  # They are needed while they are gone, too.
    secrets = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith(PREFIX) or name == PASSWORD}
    try:
        yield
    finally:
        os.environ.update(secrets)
