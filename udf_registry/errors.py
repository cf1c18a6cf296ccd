"""The errors that users see. Each message stands alone, with no stack trace."""

import difflib
from collections.abc import Iterable


class RunnerError(Exception):
    """A model or a query failed."""

    exit_code = 1

    def __init__(self, cause: str, file: object = None) -> None:
        super().__init__(cause if file is None else f"{file}: {cause}")


class ProjectError(RunnerError):
    """The project, the call or the machine is set up wrongly."""

    exit_code = 2


class RowError(Exception):
    """One row cannot be done. Tasks return it in the place of that row's result."""


def nearest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the closest known name, or else lists a few."""
    names = sorted(known)
    if close := difflib.get_close_matches(name, names, n=1):
        return f"Did you mean '{close[0]}'?"
    if not names:
        return "There are none."
    return f"Choose from: {', '.join(names[:12])}{', ...' if len(names) > 12 else ''}."


def brief(error: BaseException) -> str:
    """The first line of another library's error."""
    lines = str(error).strip().splitlines()
    return lines[0][:400] if lines else type(error).__name__
