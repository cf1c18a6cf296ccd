"""Each function through each interface, on a few rows and on many: short, long and skewed."""

import tempfile
from bisect import bisect
from functools import partial
from itertools import accumulate
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.measuring import command, isolated, timed
from benchmarks.workloads import read, short_texts
from tests.helpers import results, write
from tests.services.clients import PASSWORD, connect, rows, serve

# Each call, and the characters that are about three seconds of its work on two cores.
_CALLS = {
    "translate(text)": 900,
    "summarize(text, 40)": 2500,
    "ner(text)": 14_000,
    "classify(text)": 30_000,
    "sentiment(text)": 30_000,
    "zero_shot(text, array('sport', 'money'))": 1500,
    "answer('Who?', text)": 25_000,
    "embed(text)": 120_000,
    "chunks(text)": 400_000,
    "detect_language(text)": 120_000,
}


def _shapes(data: Path, characters: float) -> dict[str, list[str]]:
    def filled(texts: list[str], room: float) -> list[str]:
        totals = list(accumulate(map(len, texts)))
        return texts[: max(1, bisect(totals, room))]

    short = short_texts(data, 30_000)
    long = [record["text"][: int(characters / 2)] for record in read(data / "gum_summaries.jsonl")]
    skewed = [" ".join(long[::-1])[: int(characters / 2)], *filled(short[::-1], characters / 2)]
    return {
        "warm-up": [long[50][:400]],
        "ten": short[:10],
        "short": filled(short[10:], characters),
        "long": filled(long, characters),
        "skewed": skewed,
    }


def compare(data: Path, scale: float) -> None:
    with tempfile.TemporaryDirectory() as folder:
        root, cases, sizes = Path(folder), {}, {}
        for number, (call, characters) in enumerate(_CALLS.items()):
            for shape, texts in _shapes(data, characters * scale).items():
                name = f"m{len(cases):02}_{call.partition('(')[0]}_{shape.replace('-', '_')}"
                # Spaces at the end, or two functions of one model would find each other's results in the cache.
                pq.write_table(pa.table({"text": [text + " " * number for text in texts]}), root / name)
                cases[name], sizes[name] = f"select {call} as result from parquet.`{root}/{name}`", len(texts)
        write(root, {f"sql/{name}.sql": sql for name, sql in cases.items()})
        command(root, "build", "--threads", "1", "--no-cache")
        built = results(root)
        columns = {"build": {name: each["execution_time"] for name, each in built.items()}}
        columns["model"] = {name: sum(used["seconds"] for used in each["inference"]) for name, each in built.items()}
        columns |= isolated(_in_process, root, cases)[0]
        with serve(root, RUNNER_PASSWORD=PASSWORD) as server, connect(server) as connection:
            columns["Thrift"] = {name: timed(partial(rows, connection, sql))[1] for name, sql in cases.items()}
    print(f"\nSeconds a statement\n{'':28}{'rows':>7}" + "".join(f"{title:>10}" for title in columns))
    for name in (name for name in cases if "warm_up" not in name):
        print(
            f"{name[4:]:28}{sizes[name]:7}" + "".join(f"{column[name]:10.2f}" for column in columns.values()),
            flush=True,
        )


def _in_process(root: Path, cases: dict[str, str]) -> dict[str, dict[str, float]]:
    """`query` is what that command runs once Spark has started."""
    from udf_registry.bootstrap import Workspace, register
    from udf_registry.config import load_config
    from udf_registry.runner.execution import Executor

    workspace = Workspace(load_config(root))

    def planned(sql: str) -> None:
        with Executor(workspace).run(sql, []) as frame:
            frame.toArrow()

    query = {name: timed(partial(planned, sql))[1] for name, sql in cases.items()}
    register(workspace.spark, root)
    return {
        "query": query,
        "register": {name: timed(workspace.spark.sql(sql).toArrow)[1] for name, sql in cases.items()},
    }
