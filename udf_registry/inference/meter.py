"""What a stretch of inference used. Whoever wants to know sets a meter; the code around the model fills it in."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Usage:
    tokens: int = 0  # Of the inputs.
    padding: int = 0
    peak_bytes: int = 0  # Of the largest worker.
    gpu_peak_bytes: int = 0
    gpu_busy: int = 0  # The sum of the samples, each in percent.
    gpu_samples: int = 0
    devices: list[str] = field(default_factory=list)
    precisions: list[str] = field(default_factory=list)

    def include(self, other: "Usage") -> None:
        for name in ("tokens", "padding", "gpu_busy", "gpu_samples"):
            setattr(self, name, getattr(self, name) + getattr(other, name))
        self.peak_bytes = max(self.peak_bytes, other.peak_bytes)
        self.gpu_peak_bytes = max(self.gpu_peak_bytes, other.gpu_peak_bytes)
        self.devices = sorted({*self.devices, *other.devices})
        self.precisions = sorted({*self.precisions, *other.precisions})

    def as_json(self, seconds: float) -> dict[str, Any]:
        """None stands for what was not measured, as in someone else's MLflow model."""
        return {
            "device": ", ".join(self.devices) or None,
            "precision": ", ".join(self.precisions) or None,
            "tokens_per_second": round(self.tokens / seconds) if self.tokens and seconds else None,
            "padding": round(self.padding / (self.tokens + self.padding), 3) if self.tokens else None,
            "peak_memory_mb": round(self.peak_bytes / 1e6) or None,
            "gpu_peak_memory_mb": round(self.gpu_peak_bytes / 1e6) or None,
            "gpu_utilization": round(self.gpu_busy / self.gpu_samples / 100, 2) if self.gpu_samples else None,
        }


@dataclass
class Meter:
    usage: Usage = field(default_factory=Usage)
    progress: Callable[[float], None] = lambda fraction: None


METER: ContextVar[Meter] = ContextVar("meter")


def current() -> Meter:
    return METER.get(None) or Meter()
