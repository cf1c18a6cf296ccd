"""Incremental models."""

import pytest

from udf_registry.names import Relation
from udf_registry.places import last_commit


def model(sql, **config):
    settings = "".join(f", {key}={value!r}" for key, value in config.items())
    return {"sql/m.sql": f"{{{{ config(materialized='incremental'{settings}) }}}}\n{sql}"}


def version(site):
    return last_commit(site.workspace.warehouse.store.table(Relation(site.schema, "m")))


def test_a_merge_takes_null_keys_as_equal(site):
    for count in (4, 5):
        built = site.built(
            model(f"select 'north' as shop, string(null) as sku, {count} as n", unique_key=["shop", "sku"])
        )
    assert (built["m"].message, site.rows("m")) == ("merge, 1 row", [("north", None, 5)])


def test_duplicate_keys_are_refused_on_the_first_run_and_later(site):
    twice = model("select * from values (7, 'old'), (7, 'new') as v(id, s)", unique_key="id")
    assert 'unique_key (id) is not unique: {"id":7} comes 2 times' in site.build(twice)["m"].message
    assert version(site) is None
    site.built(model("select 7 as id, 'first' as s", unique_key="id"))
    assert site.build(twice)["m"].status == "error"
    assert site.rows("m") == [(7, "first")]


def test_an_empty_table_counts_as_a_first_run(site):
    sql = "select id as ts from range({}) {{% if is_incremental() %}} where id > (select max(ts) from {{{{ this }}}}) {{% endif %}}"
    messages = [site.built(model(sql.format(rows)))["m"].message for rows in (0, 1, 3, 3)]
    assert messages == ["table, 0 rows", "table, 1 row", "append, 2 rows", "append, 0 rows"]
    assert site.built(model(sql.format(2)), full_refresh=True)["m"].message == "table, 2 rows"


@pytest.mark.parametrize(
    ("policy", "key", "columns", "expected"),
    [
        ("ignore", [], "id body", [(1, "a"), (2, "b"), (2, None)]),
        ("append_new_columns", ["id"], "id body lang", [(1, "a", None), (2, "b", "fr")]),
        ("sync_all_columns", ["id"], "id lang", [(1, None), (2, "fr")]),
    ],
)
def test_columns_are_matched_by_name_and_tests_see_what_is_then_published(site, policy, key, columns, expected):
    selects = ["1 as id, 'a' as body", "2 as id, 'de' as lang, 'b' as body", "2 as ID, 'fr' as lang"]
    for select in selects[:2]:
        site.built(model(f"select {select}", on_schema_change=policy, unique_key=key))
    before = version(site)
    shown = {"sql/tests/all.sql": "{{ config(severity='warn') }} select concat_ws(' ', *) as r from {{ ref('m') }}"}
    built = site.built(model(f"select {selects[2]}", on_schema_change=policy, unique_key=key) | shown)
    assert (site.rows("m"), site.spark.table("m").columns, version(site)) == (expected, columns.split(), before + 1)
    seen = sorted(line.split('"')[3] for line in built["all"].message.splitlines()[1:])
    assert seen == sorted(" ".join(str(cell) for cell in row if cell) for row in expected)


def test_by_default_a_change_of_columns_fails_and_names_the_choices(site):
    site.built(model("select 1 as id, 'a' as body, 1 as n"))
    message = site.build(model("select 2 as id, 'de' as lang, 1.5 as n"))["m"].message
    assert "(new: lang; gone: body; of another type: n)" in message
    assert "append_new_columns" in message


def test_insert_overwrite_replaces_only_the_partitions_given(site):
    settings = {"incremental_strategy": "insert_overwrite", "partition_by": "day"}
    site.built(model("select * from values (1, 'a'), (2, 'b'), (null, 'c') as v(day, s)", **settings))
    count = {"sql/tests/three.sql": "select 1 from {{ ref('m') }} having count(*) <> 3"}
    site.built(model("select * from values (2, 'x'), (null, 'y') as v(day, s)", **settings) | count)
    assert site.rows("m") == [(1, "a"), (2, "x"), (None, "y")]


def test_a_model_switches_between_all_kinds(site):
    site.built({"sql/m.sql": "{{ config(materialized='table') }} select 1 as a"})
    site.built(model("select 2 as a"))
    assert site.rows("m") == [(1,), (2,)]
    site.built({"sql/m.sql": "select 3 as a"})
    assert site.build(model("select oops"))["m"].status == "error"
    assert site.rows("m") == [(3,)]
    site.built(model("select 4 as a"))
    assert site.rows("m") == [(4,)]


def test_a_merge_infers_each_new_text_once(site, echo):
    sql = "select id, shout(concat('t', id)) as s from range({})"
    site.built(model(sql.format(2), unique_key="id"))
    site.built(model(sql.format(3), unique_key="id"))
    assert (echo.take(), site.rows("m")) == (["t0", "t1", "t2"], [(0, "T0"), (1, "T1"), (2, "T2")])
