"""`runner serve`: how soon a small query answers, and eight clients during builds."""

import itertools
import statistics
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.measuring import command, timed
from benchmarks.workloads import short_texts
from tests.helpers import write
from tests.services.clients import PASSWORD, connect, rows, serve

_CLIENTS, _SECONDS = 8, 300
_QUERIES = [
    "select sentiment(body) from t where id >= {n} limit 10",
    "select id, to_json(ner(body)) from t where id >= {n} order by id limit 5",
    "select id % 7, count(*), avg(length(body)) from t group by 1",
    "select max(similarity(body, 'a late parcel')) from t where id between {n} and {n} + 20",
    "select * from moods",
    "select sentiment(body).label from t where id < 10",
]


def load(data: Path, scale: float) -> None:
    with tempfile.TemporaryDirectory() as folder:
        root, texts = Path(folder), short_texts(data, 9000)
        pq.write_table(pa.table({"id": range(len(texts)), "body": texts}), root / "in")
        write(root, {"sql/t.sql": f"{{{{ config(materialized='table') }}}} select * from parquet.`{root}/in`"})
        moods = (
            "select sentiment(body).label, count(*) as n from {{ ref('t') }} where id < {{ var('n', 50) }} group by 1"
        )
        command(write(root, {"sql/moods.sql": moods}), "build")
        with serve(root, RUNNER_PASSWORD=PASSWORD) as server:
            _latency(server)
            _soak(server, _SECONDS * scale)


def _latency(server: Any) -> None:
    with connect(server) as connection:

        def median(column: str, times: range) -> float:
            queries = (f"select {column} from t where id >= {10 * n} limit 10" for n in times)
            return statistics.median(timed(partial(rows, connection, sql))[1] for sql in queries)

        median("sentiment(body)", range(15))
        with_call, plain = median("sentiment(body)", range(15, 40)), median("body", range(15, 40))
        remembered = median("sentiment(body)", range(15, 40))
    print(
        f"\nTen new rows: {with_call:.2f} s. The same again: {remembered:.2f} s. With no function: {plain:.2f} s.",
        flush=True,
    )


def _soak(server: Any, seconds: float) -> None:
    stop, numbers = threading.Event(), itertools.count()

    def client(first: int) -> list[float]:
        times = []
        while not stop.is_set():
            with connect(server) as connection:
                for sql in _QUERIES[first % 6 :] + _QUERIES[: first % 6]:
                    times.append(timed(partial(rows, connection, sql.format(n=next(numbers) * 13 % 8900)))[1])
        return times

    def builder() -> int:
        builds = 0
        while not stop.is_set():
            builds += 1
            command(server.root, "build", "--vars", f"{{n: {200 * builds}}}")
        return builds

    with ThreadPoolExecutor(_CLIENTS + 1) as pool:
        clients, builds, memory = [pool.submit(client, n) for n in range(_CLIENTS)], pool.submit(builder), []
        for _ in range(10):
            time.sleep(seconds / 10)
            family = [server.process, *server.process.children(recursive=True)]
            memory.append(
                sum(usage.rss for usage in {each.memory_info() for each in family if each.is_running()}) / 1e9
            )
        stop.set()
        times = [each for done in clients for each in done.result()]  # A client's error is raised here.
    print(f"{_CLIENTS} clients ran {len(times):,} queries with no error during {builds.result()} builds.")
    print(
        f"Median {statistics.median(times):.1f} s. GB at each tenth: {' '.join(f'{each:.1f}' for each in memory)}",
        flush=True,
    )
