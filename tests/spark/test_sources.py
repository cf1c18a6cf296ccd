"""Sources with a location."""

import json
import shutil

import pytest

from tests.helpers import write


def declare(**tables):
    listed = [{"name": name} | table for name, table in tables.items()]
    models = {f"sql/{name}.sql": f"select * from {{{{ source('own', '{name}') }}}}" for name in tables}
    return models | {"sql/s.yml": json.dumps({"sources": [{"name": "own", "tables": listed}]})}


def test_each_format_is_one_entry_away_and_survives_a_move(site):
    site.spark.range(1).write.format("delta").save(str(site.root / "data/d"))
    site.spark.range(1).write.parquet(str(site.root / "data/p"))
    write(site.root, {
        "data/a.csv": '\ufeffzip;n;body\r\n00420;1;"two\nlines, ""quoted"""\r\n',
        "data/b.jsonl": '{"a": 1}\n{"a": 2}\n',
        "data/c.json": '[\n{"a": 3}\n]',
        "data/notes/sub/it's 1.txt": "\ufeffone\r\ntwo",
    })  # fmt: skip
    site.built(declare(
        d={"location": "data/d"}, p={"location": "data/p"}, lines={"location": "data/*.jsonl"}, whole={"location": "data/c.json"},
        c={"location": "data/a.csv", "columns": [{"name": "n", "data_type": "int"}]}, t={"location": "data/notes"},
    ))  # fmt: skip
    site.root = shutil.move(site.root, site.root.with_name("it's moved"))
    assert site.rows("d") == site.rows("p") == [(0,)]
    assert (site.rows("lines"), site.rows("whole")) == ([(1,), (2,)], [(3,)])
    assert site.rows("c") == [("00420", 1, 'two\nlines, "quoted"')]
    assert [row[:2] for row in site.rows("own.t")] == [("sub/it's 1.txt", "one\r\ntwo")]
    assert site.spark.table("own.t").columns == ["path", "text", "modified_at"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"Tickets\nid,body\n1,x\n", "title above the header"),
        ("a.csv", b"id,body\n1,caf\xe9\n", "line 2 is not UTF-8"),
        ("a.csv", b"id,body\n" + b"1,x\n" * 70_000 + b"1,x,y\n", "1,x,y"),
        ("a.txt", b"caf\xe9", "a.txt is not UTF-8"),
        ("a.xlsx", b"", "Set `format`"),
    ],
    ids=range(5),
)
def test_a_file_that_would_be_misread_is_refused(site, name, content, message):
    files = declare(a={"location": "data"}) | {f"data/{name}": content}
    built = site.build(files | {"sql/a.sql": "{{ config(materialized='table') }}" + files["sql/a.sql"]})
    assert (built["a"].status, message in built["a"].message) == ("error", True), built["a"].message


def test_a_source_that_fails_its_test_skips_what_reads_it(site):
    built = site.build(
        declare(a={"location": "a.csv", "columns": [{"name": "id", "tests": ["unique"]}]}) | {"a.csv": "id\n1\n1\n"}
    )
    assert {name: each.status for name, each in built.items()} == {"source_unique_own_a_id": "fail", "a": "skipped"}
