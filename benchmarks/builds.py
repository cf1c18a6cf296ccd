"""Whole `runner build` commands, from start to exit: on a cold cache and on a full one."""

import json
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks import contenders
from benchmarks.measuring import command, isolated, settle_in
from benchmarks.workloads import short_texts

_WORK_SECONDS = 300
_WARM_UP = [("Warm up.",)]


def _build(root: Path, columns: str) -> tuple[float, float, list[dict]]:
    """Seconds, peak GB, and the model's inference."""
    (root / "sql").mkdir(exist_ok=True)
    (root / "sql/m.sql").write_text(
        f"{{{{ config(materialized='table') }}}} select id, {columns} from parquet.`{root}/in`"
    )
    seconds, peak = isolated(command, root, "build")
    return seconds, peak, json.loads((root / "target/run_results.json").read_text())["results"][0]["inference"]


def cold_build(function: str, texts: list[str], spark: dict) -> tuple[float, float, dict]:
    """In a new project with these Spark settings."""
    with tempfile.TemporaryDirectory() as folder:
        pq.write_table(pa.table({"id": range(len(texts)), "text": texts}), f"{folder}/in")
        Path(folder, "runner.yml").write_text(json.dumps({"spark": spark}))
        seconds, peak, (inference,) = _build(Path(folder), f"{function}(text) as result")
    return seconds, peak, inference


def cold(data: Path, scale: float) -> None:
    """About five minutes of ner on distinct rows, beside the engine on the same rows."""
    settle_in()
    texts = short_texts(data, 300)
    trial = isolated(contenders.engine, "ner", [(text,) for text in texts[:300]], _WARM_UP)[0]
    rows = int(_WORK_SECONDS * scale * 300 / trial.seconds)
    texts = short_texts(data, rows)
    engine = isolated(contenders.engine, "ner", [(text,) for text in texts], _WARM_UP)[0].seconds
    seconds, peak, inference = cold_build("ner", texts, {})
    print(f"\nCold build of ner: {inference['inferred']:,} of {rows:,} rows inferred, peak {peak:.1f} GB.")
    print(f"{seconds:.0f} s, {inference['seconds']:.0f} s of it in the model. The engine alone: {engine:.0f} s.")
    print(f"The build runs at {engine / seconds:.0%} of the engine's rate.", flush=True)


def _fill(root: Path, rows: int) -> None:
    """Writes the table, and a made-up result for each row straight into the cache: inferring them would take days."""
    from pyspark.sql import functions as sf

    from udf_registry.bootstrap import Workspace
    from udf_registry.config import load_config
    from udf_registry.planner.cache import Cache
    from udf_registry.planner.keys import key_of

    workspace = Workspace(load_config(root))
    text = "concat('Order ', id, ' came late, and the parcel marked ', left(md5(string(id)), 12), ' was open.')"
    workspace.spark.range(rows).selectExpr("id", f"{text} as text").write.parquet(f"{root}/in")
    results = workspace.spark.read.parquet(f"{root}/in").select(
        key_of([sf.col("text"), sf.lit("fr")]).alias("key"), sf.reverse("text").alias("result")
    )
    model = workspace.models.resolve("translate")
    Cache.of(workspace).shelf(model.fingerprint).append(results, model)


def warm(data: Path, scale: float) -> None:
    print(
        f"\nFull cache\n{'rows':>12}{'no call, s':>12}{'translate, s':>14}{'peak GB':>9}{'inferred':>10}{'cached':>12}"
    )
    for rows in (int(1_000_000 * scale), int(10_000_000 * scale)):
        with tempfile.TemporaryDirectory() as folder:
            isolated(_fill, Path(folder), rows)
            _build(Path(folder), "text")  # So that both timed builds replace a table.
            plain = _build(Path(folder), "text, reverse(text) as french")[0]
            seconds, peak, (inference,) = _build(Path(folder), "text, translate(text) as french")
        print(
            f"{rows:12,}{plain:12.1f}{seconds:14.1f}{peak:9.1f}{inference['inferred']:10,}{inference['cached']:12,}",
            flush=True,
        )
