"""Whether summarize is as good as transformers. Single summaries differ widely, so this takes every document."""

from bisect import bisect
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean, stdev

from benchmarks import contenders, peers
from benchmarks.measuring import isolated
from benchmarks.workloads import WORKLOADS, read
from udf_registry import machine
from udf_registry.inference.segmenting import sentences
from udf_registry.inference.tasks.summarize import trim

_WORDS = 80


def within_window(text: str) -> str:
    """As many of its sentences as the peer can read."""
    ends = [end for _, end in sentences(text)]
    fitting = bisect(ends, False, key=lambda end: not peers.fits_bart(text[:end]))
    return text[: ends[fitting - 1]]


def compare(data: Path, scale: float) -> None:
    workload = WORKLOADS["summarize"]
    records = read(data / workload.file)
    records = records[: max(2, int(len(records) * scale))]
    rows = [(within_window(record["text"]), _WORDS) for record in records]
    ours = isolated(contenders.engine, "summarize", rows, rows[:1])[0].outputs
    peer = partial(peers.sorted_batches, "summarize", batch_size=1, precision="float32")
    with ProcessPoolExecutor(machine.workers(), get_context("spawn")) as pool:
        theirs = [trim(text, _WORDS) for (text,) in pool.map(peer, [[row] for row in rows])]
    print(report(ours, theirs, records), flush=True)


def report(ours: list[str], theirs: list[str], records: list[dict]) -> str:
    mine, other = (
        [WORKLOADS["summarize"].quality([text], [record]) for text, record in zip(each, records, strict=True)]
        for each in (ours, theirs)
    )
    gaps = [a - b for a, b in zip(mine, other, strict=True)]
    return (
        f"\nROUGE-L on {len(gaps)} documents: {fmean(mine):.1f} against transformers' {fmean(other):.1f}, a difference "
        f"of {fmean(gaps):+.1f} ± {1.96 * stdev(gaps) / len(gaps) ** 0.5:.1f} (95%). "
        f"Ours is higher on {sum(gap > 0 for gap in gaps)} and lower on {sum(gap < 0 for gap in gaps)}."
    )
