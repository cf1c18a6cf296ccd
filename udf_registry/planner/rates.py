"""How fast each function last ran on this machine, in characters a second."""

from contextlib import suppress
from pathlib import Path

from udf_registry import machine
from udf_registry.files import write_atomically
from udf_registry.functions.models import Resolved

_SHORTEST = 2.0  # Seconds. A shorter run says more of the model's loading than of its speed.


def recall(function: Resolved) -> float | None:
    with suppress(OSError, ValueError):
        return float(_path(function).read_text())
    return None


def remember(function: Resolved, characters: float, seconds: float) -> None:
    if seconds >= _SHORTEST and characters > 0:
        write_atomically(_path(function), str(characters / seconds))


def _path(function: Resolved) -> Path:
    return machine.cache_folder() / "rates" / function.fingerprint
