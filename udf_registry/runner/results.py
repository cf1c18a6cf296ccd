"""What happened to each node, and target/run_results.json in dbt's shape."""

import json
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from udf_registry import redaction
from udf_registry.files import write_atomically
from udf_registry.functions.counts import Count
from udf_registry.functions.models import Resolved

FILE = "run_results.json"
_MOST_CAUSES = 20


@dataclass(frozen=True)
class Inference:
    model: Resolved
    count: Count
    cached: int

    @property
    def function(self) -> str:
        return self.model.name

    @property
    def inferred(self) -> int:
        return self.count.inferred

    @property
    def failed(self) -> int:
        return self.count.failures.total()

    def as_json(self) -> dict[str, Any]:
        count = self.count
        return {
            "function": self.function,
            "model": self.model.model,
            "version": self.model.version,
            "inferred": count.inferred,
            "cached": self.cached,
            "failed": self.failed,
            "seconds": round(count.seconds, 3),
            "failures": dict(count.failures.most_common(_MOST_CAUSES)),
            **count.usage.as_json(count.seconds),
        }


def summed(account: list[Inference]) -> list[Inference]:
    """One entry a function."""
    counts: dict[str, Count] = {}
    cached = Counter[str]()
    for each in account:
        counts.setdefault(each.function, Count()).include(each.count)
        cached[each.function] += each.cached
    models = {each.function: each.model for each in account}
    return [Inference(models[name], counts[name], cached[name]) for name in sorted(counts)]


@dataclass
class Result:
    unique_id: str
    status: Literal["success", "error", "skipped", "pass", "warn", "fail"]
    message: str = ""
    execution_time: float = 0
    failures: int | None = None  # Of a test.
    rows: int | None = None  # That were written.
    columns: dict[str, str] | None = None  # Of what was published, with their types.
    inference: list[Inference] = field(default_factory=list)

    @property
    def failed(self) -> bool:
        return self.status in ("error", "fail")


def write_results(folder: Path, results: list[Result], elapsed: float) -> None:
    document = {
        "metadata": {"generated_at": datetime.now(UTC).isoformat()},
        "results": [vars(each) | {"inference": [one.as_json() for one in summed(each.inference)]} for each in results],
        "elapsed_time": round(elapsed, 3),
    }
    write_atomically(folder / FILE, json.dumps(redaction.scrubbed(document), indent=2) + "\n")
