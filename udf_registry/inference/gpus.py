"""Which GPU this process is to use, and how busy it is."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from udf_registry.inference.meter import Usage


def has_driver() -> bool:
    return shutil.which("nvidia-smi") is not None


@cache
def count() -> int:
    if not has_driver():  # Spares machines without a GPU the seconds that importing torch takes.
        return 0
    import torch

    return int(torch.cuda.device_count()) if torch.cuda.is_available() else 0


def has_bf16() -> bool:
    import torch

    return bool(torch.cuda.is_bf16_supported(including_emulation=False))


@dataclass
class Assignment:
    given: int | None = None  # By Spark.
    turn: int = 0  # Where Spark gives none, tasks take the machine's GPUs in turn.

    def device(self, wanted: str = "cuda") -> str:
        """The CPU where this machine has no GPU."""
        if wanted == "cpu" or not count():
            return "cpu"
        if self.given is not None:
            return f"cuda:{self.given}"
        return f"cuda:{self.turn % count()}" if wanted == "cuda" else wanted


GPU = Assignment()  # A Spark worker sets it for each task.


def sample(usage: Usage) -> None:
    """Adds one reading of each GPU that the usage names."""
    for device in (each for each in usage.devices if each.startswith("cuda")):
        import pynvml
        import torch

        with suppress(pynvml.NVMLError, RuntimeError):  # A MIG slice, for one, has no such reading.
            usage.gpu_peak_bytes = max(usage.gpu_peak_bytes, torch.cuda.max_memory_reserved(device))
            usage.gpu_busy += torch.cuda.utilization(device)
            usage.gpu_samples += 1
