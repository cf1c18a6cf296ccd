"""Whether a second executor doubles the rate, and whether memory grows with the rows."""

from pathlib import Path

from benchmarks import contenders
from benchmarks.builds import cold_build
from benchmarks.measuring import isolated, settle_in
from benchmarks.workloads import short_texts
from udf_registry.inference.cores import CORES


def _engine_rate(texts: list[str], cores: int) -> float:
    CORES.total = cores
    rows = [(text,) for text in texts]
    return len(rows) / contenders.engine("ner", rows, rows[:10]).seconds


def executors(data: Path, scale: float) -> None:
    """A build of ten rows gives the cost of starting, which no executor lessens. The engine gives the cores' limit."""
    settle_in()
    texts, rates = short_texts(data, int(12_000 * scale)), []
    titles = ("build", "less the start", "inferring", "engine alone")
    print(f"\nner on {len(texts):,} rows, rows/s\n{'executors':10}" + "".join(f"{title:>16}" for title in titles))
    for count in (1, 2):
        spark = {"spark.master": f"local-cluster[{count},1,2048]", "spark.executor.cores": 1}
        start = cold_build("ner", texts[:10], spark)[0]
        whole, _, inference = cold_build("ner", texts, spark)
        engine = isolated(_engine_rate, texts[:1000], count)[0]
        rates.append([*(len(texts) / seconds for seconds in (whole, whole - start, inference["seconds"])), engine])
        figures = "".join(f"{rate:16.1f}" for rate in rates[-1])
        print(f"{count:<10}{figures}  {whole:.0f} s, and {start:.0f} s for ten rows", flush=True)
    print(f"{'gain':10}" + "".join(f"{two / one:15.2f}x" for one, two in zip(*rates, strict=True)), flush=True)


def memory(data: Path, scale: float) -> None:
    """embed has the largest results."""
    settle_in()
    print(f"\n{'function':10}{'rows':>8}{'build, s':>10}{'peak GB':>9}{'worker MB':>11}")
    for function, fewer in {"ner": 1000, "embed": 10_000}.items():
        for rows in (int(fewer * scale), int(10 * fewer * scale)):
            seconds, peak, inference = cold_build(function, short_texts(data, rows), {})
            print(f"{function:10}{rows:8,}{seconds:10.0f}{peak:9.2f}{inference['peak_memory_mb']:11}", flush=True)
