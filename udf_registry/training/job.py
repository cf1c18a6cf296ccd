"""What the training process is told, and where it leaves its answers. Both sides import this, and nothing heavy."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BATCH_SIZE = 32
_FEWEST_STEPS = 120


@dataclass(frozen=True)
class Job:
    folder: Path
    base: Path
    labels: list[str]
    epochs: int
    training_args: dict[str, Any]
    parent: int  # The process stops when this one has gone.

    @property
    def data(self) -> Path:
        return self.folder / "data"

    @property
    def checkpoint(self) -> Path:
        return self.folder / "checkpoint"

    @property
    def progress(self) -> Path:
        """It holds the fraction done."""
        return self.folder / "progress"

    @property
    def report(self) -> Path:
        return self.folder / "report.json"

    @property
    def error(self) -> Path:
        return self.folder / "error"


def default_epochs(rows: int) -> int:
    """Three, and more where that would be too few steps to learn anything."""
    return max(3, min(20, math.ceil(_FEWEST_STEPS / math.ceil(rows / BATCH_SIZE))))
