"""How much of a function's inference was done, and what it used."""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

from udf_registry.inference.meter import Usage

# Given a title and a total, it shows progress for the length of a block, which tells it of rows as they are done.
Progress = Callable[[str, int], AbstractContextManager[Callable[[float], None]]]


@dataclass
class Count:
    inferred: int = 0
    failures: Counter[str] = field(default_factory=Counter)  # By cause.
    seconds: float = 0  # During which at least one worker was inferring.
    usage: Usage = field(default_factory=Usage)
    _until: float = 0

    def add(self, inferred: int, failures: dict[str, int], seconds: float, usage: dict[str, Any]) -> None:
        """A batch that has just ended."""
        now = time.monotonic()
        self.include(Count(inferred, Counter(failures), min(seconds, now - self._until), Usage(**usage)))
        self._until = now

    def include(self, other: "Count") -> None:
        self.inferred += other.inferred
        self.failures.update(other.failures)
        self.seconds += other.seconds
        self.usage.include(other.usage)
