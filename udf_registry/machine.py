"""What this machine offers: cores, memory and the cache folder that all projects share."""

import os
from pathlib import Path

import platformdirs
import psutil

WORKER_BYTES = 2 * 2**30  # A Python worker with every default model loaded.


def cache_folder() -> Path:
    return Path(os.environ.get("UDF_REGISTRY_CACHE") or platformdirs.user_cache_dir("udf-registry"))


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def memory() -> int:
    return int(psutil.virtual_memory().total)


def workers() -> int:
    """How many processes may hold models at once: one a core, within half of the memory."""
    return max(1, min(cores(), memory() // 2 // WORKER_BYTES))


def turn_telemetry_off() -> None:
    """MLflow and the hub's client read these when imported, here and in every process started from here."""
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
