"""What this machine offers: cores, memory and the cache folder that all projects share."""

import os
import resource
import sys
from pathlib import Path

import platformdirs
import psutil

WORKER_BYTES = 2 * 2**30  # A Python worker with every default model loaded.


def cache_folder() -> Path:
    return Path(os.environ.get("UDF_REGISTRY_CACHE") or platformdirs.user_cache_dir("udf-registry"))


def cache_environment(folder: Path | None) -> dict[str, str]:
    """The variables with which a process keeps its downloads and conversions in a folder that machines share."""
    return {"UDF_REGISTRY_MODELS": str(folder)} if folder else {}


def model_folder() -> Path:
    return Path(os.environ.get("UDF_REGISTRY_MODELS") or cache_folder() / "models")


def hub_folder() -> Path | None:
    """None for Hugging Face's own."""
    return model_folder() / "hub" if os.environ.get("UDF_REGISTRY_MODELS") else None


def peak_memory() -> int:
    """Of this process."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def has_instructions(flag: str) -> bool:
    """Whether Linux lists this flag for the processor."""
    info = Path("/proc/cpuinfo")
    return info.exists() and flag in info.read_text().split()


def memory() -> int:
    return int(psutil.virtual_memory().total)


def workers() -> int:
    """How many processes may hold models at once: one a core, within half of the memory."""
    return max(1, min(cores(), memory() // 2 // WORKER_BYTES))


def turn_telemetry_off() -> None:
    """MLflow and the hub's client read these when imported, here and in every process started from here."""
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
