"""What is inferred again, what a plan foresees, and what pruning removes."""

import json

import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from tests.helpers import results, write
from tests.spark.conftest import Echo
from udf_registry.cli.main import main
from udf_registry.planner import cache as cache_module
from udf_registry.planner.cache import Cache
from udf_registry.planner.keys import key_of
from udf_registry.planner.slices import _dealt

FINGERPRINTS = {
    "translate": "66bacb71a37b178847f71f1685f1a443",
    "summarize": "063e1950b8b9cbb37f85b3aa027240ef",
    "ner": "cdff665c5c5985be8af1696e8c28be3b",
    "classify": "fe3d3397a0a5552194968afd7bf6bbe4",
}
MODEL = "select id, shout(body) as loud from {{ ref('notes') }}"


def notes(numbers):
    return {"sql/seeds/notes.csv": "id,body\n" + "".join(f"{number},secret{number}\n" for number in numbers)}


def counts(result):
    assert result.status == "success", result.message
    return [(each.inferred, each.cached) for each in result.inference]


def command(site, *arguments, answer=None):
    site.open()
    return CliRunner().invoke(main, [*arguments, "--project-dir", str(site.root)], input=answer)


def table(done):
    assert done.exit_code == 0, done.stderr
    return [line.split() for line in done.stdout.splitlines()[2:] if line.strip()]


def test_no_text_is_inferred_twice(site, echo):
    site.configure(
        {"shout": {"task": "classify", "model": echo.folder}}, targets={"prod": {"schema": f"{site.schema}_p"}}
    )
    assert counts(site.build(notes(range(20)) | {"sql/a.sql": MODEL})["a"]) == [(20, 0)]
    assert len(echo.take()) == 20
    assert counts(site.build(target="prod")["a"]) == [(0, 20)]
    built = site.build({"sql/a.sql": MODEL.replace("id,", "id, length(body) as size,"), "sql/b.sql": MODEL})
    assert counts(built["a"]) == counts(built["b"]) == [(0, 20)]
    assert command(site, "build", "--full-refresh").exit_code == 0
    assert echo.take() == []
    built = site.build(notes(range(30)))
    assert sorted(counts(built["a"]) + counts(built["b"])) == [(0, 30), (10, 20)]
    assert echo.take() == [f"secret{number}" for number in range(20, 30)]
    assert {results(site.root)[name]["inference"][0]["cached"] for name in "ab"} == {20, 30}


def test_another_version_or_option_infers_all_again(site, checkpoint, tmp_path):
    def inferred(name, **config):
        site.configure({name: config})
        site.planned(f"select {name}(concat('nice lamp ', id)) from range(3)")
        return site.account[0].inferred

    t5 = checkpoint("t5")
    assert inferred("translate", model=t5, generation={"num_beams": 1}) == 3
    assert inferred("renamed", task="translate", model=t5, generation={"num_beams": 1}, batch_tokens=99) == 0
    assert inferred("translate", model=t5, generation={"num_beams": 2}) == 3
    assert [inferred("ner", model=checkpoint("bert", "tokens", seed)) for seed in (0, 5, 0)] == [3, 3, 0]


def test_a_moved_alias_infers_all_again_and_the_table_can_say_so(site, tmp_path):
    import mlflow

    from udf_registry.functions.mlflow_store import Store

    Store(site.root / "warehouse")
    client = mlflow.MlflowClient(f"sqlite:///{site.root}/warehouse/mlflow/mlflow.db")
    client.create_registered_model("tickets")
    site.configure({"classify": {"model": "models:/tickets@live"}})
    for version in ("1", "2"):
        client.create_model_version("tickets", str(Echo(tmp_path / version, version).folder))
        client.set_registered_model_alias("tickets", "live", version)
        built = site.build({"sql/a.sql": "select classify('x') as c, '{{ model_version('classify') }}' as v"})
        assert counts(built["a"]) == [(1, 0)]
        assert site.plain("select * from a") == [(f"{version}X", version)]


def test_the_cache_can_be_turned_off(site, echo):
    sql = "select shout('a') from range(3)"
    site.planned(sql, use_cache=False)
    site.configure({"shout": {"task": "classify", "model": echo.folder, "cache": False}})
    site.planned(sql)
    assert echo.take() == ["a", "a"]
    assert Cache.of(site.workspace).shelves() == []


def test_a_key_written_twice_gives_one_row_and_small_files_are_merged(site, monkeypatch):
    monkeypatch.setattr(cache_module, "_COMMITS_A_COMPACTION", 2)
    site.planned("select shout('a')")
    (shelf,) = Cache.of(site.workspace).shelves()
    for _ in range(2):
        shelf.append(shelf.read(site.spark).limit(1), site.workspace.models.resolve("shout"))
    assert (shelf.read(site.spark).count(), len(shelf.read(site.spark).inputFiles())) == (3, 1)
    assert site.planned("select shout('a')") == [("A",)]


def test_keys_are_those_that_earlier_releases_stored(site):
    import hashlib

    from pyspark.sql.functions import lit

    (row,) = site.spark.range(1).select(key_of([lit("é")]), key_of([lit("a"), lit("fr"), lit(80)])).collect()
    assert [bytes(key) for key in row] == [hashlib.sha256(text.encode()).digest() for text in (":é", "6672,3830,:a")]


def test_fingerprints_are_those_that_earlier_releases_stored(tmp_path):
    from udf_registry.config import load_config
    from udf_registry.functions.models import Models

    write(tmp_path, {"runner.yml": json.dumps({"functions": {name: {"device": "cpu"} for name in FINGERPRINTS}})})
    models = Models(load_config(tmp_path))
    assert {name: models.resolve(name).fingerprint for name in FINGERPRINTS} == FINGERPRINTS


def test_a_plan_counts_through_unbuilt_parents_and_writes_no_table(site, echo):
    write(site.root, notes(range(12)) | {
        "sql/stage.sql": "select * from {{ ref('notes') }} where id < 10",
        "sql/a.sql": "select id, body, shout(body) as loud from {{ ref('stage') }}",
        "sql/b_same.sql": "select shout(body) as s from {{ ref('a') }}",
        "sql/c_after.sql": "select shout(concat(loud, '!')) as s from {{ ref('a') }}",
    })  # fmt: skip
    rows = {row[0]: row[1:] for row in table(command(site, "plan"))}
    assert rows["a"][:4] == ["shout", "10", "0", "10"]
    assert rows["b_same"][:4] == ["shout", "10", "10", "0"]
    assert [name for name, row in rows.items() if "depend" in row] == ["c_after"]
    assert not list(site.root.glob("warehouse/**/_delta_log"))
    site.build()
    write(site.root, notes(range(-1, 12)))
    rows = {row[0]: row[1:] for row in table(command(site, "plan"))}
    assert (rows["a"][:4], rows["c_after"][:4]) == (["shout", "11", "10", "1"], ["shout", "10", "10", "0"])


def on_disk(site):
    """Every result in any file of the cache, whether or not Delta still lists the file."""
    files = [path for path in (site.root / "warehouse/cache").rglob("*") if path.is_file()]
    assert not any(b"SECRET" in path.read_bytes() for path in files if "_delta_log" in path.parts)
    data = [path for path in files if path.suffix == ".parquet" and "_delta_log" not in path.parts]
    return sorted(result for path in data for result in pq.read_table(path)["result"].to_pylist())


def test_prune_removes_for_good_what_no_target_needs(site, echo, tmp_path):
    functions = {
        "shout": {"task": "classify", "model": echo.folder},
        "old": {"task": "classify", "model": Echo(tmp_path).folder},
    }
    site.configure(functions, vars={"top": 2}, targets={"prod": {"schema": f"{site.schema}_p", "vars": {"top": 3}}})
    site.build(notes(range(5)) | {"sql/a.sql": MODEL})
    site.planned("select old('secret9')")
    write(site.root, notes(range(1, 5)) | {"sql/a.sql": MODEL + " where id <= {{ var('top') }}"})
    everything = on_disk(site)
    assert sorted((row[0], row[-1]) for row in table(command(site, "cache", "stats"))) == [("old", "1"), ("shout", "5")]

    declined = command(site, "cache", "prune", answer="n\n")
    assert sorted((row[0], row[-1]) for row in table(declined)) == [("old", "1"), ("shout", "2")]
    assert "Remove 3 results for good?" in declined.stderr
    assert on_disk(site) == everything

    assert command(site, "cache", "prune", answer="y\n").exit_code == 0
    assert on_disk(site) == ["SECRET1", "SECRET2", "SECRET3"]
    assert counts(site.build(target="prod")["a"]) == [(0, 3)]


def test_prune_keeps_what_a_refresh_may_need_once_other_inference_is_done(site, echo, tmp_path):
    def configure(mark):
        first = {"task": "classify", "model": Echo(tmp_path / mark, mark).folder}
        site.configure({"shout": {"task": "classify", "model": echo.folder}, "judge": first})

    configure("x")
    site.build(notes(range(2)) | {"sql/a.sql": MODEL + " where judge(body) > ''"})
    configure("y")
    assert "kept whole" in command(site, "cache", "prune", "--yes").stdout
    assert on_disk(site) == ["SECRET0", "SECRET1"]


@pytest.mark.parametrize(("answer", "code", "left"), [("", 2, ["A"]), ("y\n", 0, [])])
def test_clear_asks_first(site, answer, code, left):
    site.planned("select shout('a')")
    done = command(site, "cache", "clear", answer=answer)
    assert (done.exit_code, on_disk(site)) == (code, left)
    assert "shout" in done.stdout


def test_a_slice_is_dealt_evenly_over_the_partitions(site):
    inputs = site.spark.range(0, 90, 1, 1).selectExpr("binary(string(id)) as key", "repeat('x', int(id)) as argument0")
    sizes = _dealt(inputs, 3).selectExpr("spark_partition_id() as p", "length(argument0) as n").groupBy("p").sum("n")
    assert sorted(total for _, total in sizes.collect()) == [1305, 1335, 1365]
