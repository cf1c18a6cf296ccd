"""python -m benchmarks.gpu DIR: the engine on one GPU, with no Spark, beside transformers at its best batch size.

Without a GPU it times only the work around the model, which bounds the rate on any GPU.
"""

import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

from benchmarks import peers
from benchmarks.workloads import WORKLOADS, read, same
from udf_registry.functions.declarations import TASKS
from udf_registry.inference import gpus
from udf_registry.inference.defaults import choose_model
from udf_registry.inference.model import load
from udf_registry.inference.spec import TaskSpec
from udf_registry.inference.standalone import run_task

_CASES = {"ner": (1000, (32, 128, 512)), "translate": (1997, (64, 128, 256)), "summarize": (64, (8, 16, 32))}
_AGREEMENT_ROWS = 16


def _spec(function: str, precision: str, device: str) -> TaskSpec:
    task = TASKS[function]
    model = choose_model(task.checkpoint, task.kind, precision, device)
    return TaskSpec(replace(model, force_torch=True))


def _rate(job: Callable[[], Any], rows: int) -> tuple[Any, float]:
    """The second of two runs. Results come back to the CPU, so the GPU has finished."""
    job()
    start = time.perf_counter()
    return job(), rows / (time.perf_counter() - start)


def compare(data: Path) -> None:
    for function, (count, batch_sizes) in _CASES.items():
        workload = WORKLOADS[function]
        records = [record for record in read(data / workload.file) if workload.keep(record)][:count]
        rows = [workload.row(record) for record in records]
        outputs, ours = _rate(partial(run_task, function, _spec(function, "auto", "cuda"), rows), len(rows))
        peer = partial(peers.sorted_batches, function, rows, precision="bfloat16", device="cuda")
        runs = [_rate(partial(peer, size), len(rows)) for size in batch_sizes]
        theirs, best = max(runs, key=lambda run: run[1])
        qualities = " against ".join(f"{workload.quality(each, records):.1f}" for each in (outputs, theirs))
        print(f"{function}: {ours:,.1f} rows/s, {ours / best:.1f}x the peer; {workload.measure} {qualities}")
        on_gpu, on_cpu = (
            run_task(function, _spec(function, "full", each), rows[:_AGREEMENT_ROWS]) for each in ("cuda", "cpu")
        )
        print(
            f"  At full precision, {sum(map(same, on_gpu, on_cpu))} of {len(on_cpu)} rows are as on the CPU.",
            flush=True,
        )


def around(data: Path) -> None:
    """The model's real outputs are recorded once, and then played back at no cost."""
    rows = [(record["text"],) for record in read(data / WORKLOADS["ner"].file)]
    spec = TaskSpec(choose_model(TASKS["ner"].checkpoint, "tokens", device="cpu", batch_tokens=16384))
    model, recorded = load(spec.model), {}
    real = model._backend.logits

    def replayed(batch: list[list[int]]) -> Any:
        if (key := (len(batch), *batch[0], *batch[-1])) not in recorded:
            recorded[key] = real(batch)
        return recorded[key]

    with mock.patch.object(model._backend, "logits", replayed), mock.patch.object(model._backend, "lanes", lambda: 1):
        rate = _rate(partial(run_task, "ner", spec, rows), len(rows))[1]
    tokenizer = _rate(partial(model.tokenizer.encode_with_offsets, [row[0] for row in rows]), len(rows))[1]
    print(f"ner with a model that takes no time: {rate:,.0f} rows/s. The tokenizer alone: {tokenizer:,.0f}.")


if __name__ == "__main__":
    (compare if gpus.count() else around)(Path(sys.argv[1]))
