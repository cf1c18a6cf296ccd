"""What happened to each node, and target/run_results.json in dbt's shape."""

import json
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from udf_registry.files import write_atomically


@dataclass(frozen=True)
class Inference:
    function: str
    model: str
    version: str
    inferred: int
    cached: int
    failed: int
    seconds: float
    failures: dict[str, int]  # The commonest causes, each with its count.


@dataclass
class Result:
    unique_id: str
    status: Literal["success", "error", "skipped"]
    message: str = ""
    execution_time: float = 0
    inference: list[Inference] = field(default_factory=list)


def write_results(folder: Path, results: list[Result], elapsed: float) -> None:
    document = {
        "metadata": {"generated_at": datetime.now(UTC).isoformat()},
        "results": [asdict(result) for result in results],
        "elapsed_time": round(elapsed, 3),
    }
    write_atomically(folder / "run_results.json", json.dumps(document, indent=2) + "\n")
