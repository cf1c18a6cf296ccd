"""Data tests, hooks and comments."""

import json

from tests.helpers import results

TABLE = "{{ config(materialized='table') }} "


def properties(name, *tests, **more):
    return {
        "sql/p.yml": json.dumps({"models": [{"name": name, "columns": [{"name": "a", "data_tests": tests}]} | more]})
    }


def test_a_failed_test_leaves_yesterdays_table_and_skips_the_children(site):
    for kind in ("table", "incremental", "view"):
        config = f"{{{{ config(materialized='{kind}') }}}}"
        site.built({"sql/m.sql": f"{config} select 1 as a"} | properties("m", "unique"), full_refresh=True)
        rows = "1 as a" if kind == "incremental" else "explode(array(1, 1)) as a"
        built = site.build({"sql/m.sql": f"{config} select {rows}", "sql/c.sql": "select * from {{ ref('m') }}"})
        assert {name: each.status for name, each in built.items()} == {
            "m": "error",
            "unique_m_a": "fail",
            "c": "skipped",
        }
        assert built["unique_m_a"].message == '1 offending row\n  {"a":1,"times":2}'
        assert site.rows("m") == [(1,)]
    assert results(site.root)["unique_m_a"]["failures"] == 1


def test_each_kind_of_test_counts_its_offending_rows(site):
    warn = {"config": {"severity": "WARN"}}
    tests = [
        {"not_null": warn},
        {"accepted_values": {"values": ["it's", "${x}"]} | warn},
        {"relationships": {"to": "ref('known')", "field": "b"} | warn},
        {"dbt_utils.not_null_proportion": {"arguments": {"at_least": 0.9}} | warn},
        {"not_null_proportion": {"at_least": 0.75, "name": "enough"}},
        {"unique": {"config": {"where": "a <> 'z'"}}},
        {"shorter": {"than": "{{ var('n', 2) }}", "config": {"error_if": ">5"}}},
    ]
    built = site.built(properties("m", *tests) | {
        "sql/m.sql": TABLE + "select explode(array('it\\'s', 'z', 'z', null)) as a",
        "sql/known.sql": "{{ config(materialized='ephemeral') }} select 'z' as b",
        "macros/t.sql": "{% test shorter(model, column_name, than) %} select * from {{ model }} where length(a) > {{ than + 1 }} {% endtest %}",
    })  # fmt: skip
    assert [(each.status, each.failures) for name, each in built.items() if name != "m"] == [
        ("warn", 1), ("warn", 1), ("warn", 1), ("warn", 1), ("pass", 0), ("pass", 0), ("warn", 1)
    ]  # fmt: skip


def test_a_broken_test_is_told_from_the_others_and_run_skips_them(site):
    files = {"sql/m.sql": "select 1 as a", "sql/tests/odd.sql": "select *\nfrom {{ ref('m') }}\nwhere nope"}
    built = site.build(files | properties("m", "not_null"))
    assert {name: each.status for name, each in built.items()} == {"m": "error", "odd": "error", "not_null_m_a": "pass"}
    assert built["odd"].message.endswith("line 3: where nope")
    assert list(site.built(kinds=["model"])) == ["m"]
    assert list(site.built(select=["not_null_m_a"])) == ["not_null_m_a"]


def test_descriptions_become_comments_and_follow_changes(site):
    for kind, text in (("view", "it's ${x}"), ("incremental", "one"), ("incremental", "two\nlines")):
        described = {"name": "m", "description": text, "columns": [{"name": "A", "description": text.upper()}]}
        sql = f"{{{{ config(materialized='{kind}') }}}} select 1 as a, 2 as b"
        site.built({"sql/m.sql": sql, "sql/p.yml": json.dumps({"models": [described]})})
        site.rows("m")
        assert site.spark.catalog.getTable("m").description == text
        assert [column.description for column in site.spark.catalog.listColumns("m")] == [text.upper(), None]


def test_what_sql_does_to_views_and_tables_is_kept(site):
    site.built(
        {
            "sql/m.sql": "{{ config(post_hook='create view twice (b) as select 2 * a as c from {{ this }}') }} select 2 as a"
        }
    )
    assert (site.rows("twice"), site.spark.table("twice").columns) == ([(4,)], ["b"])
    for sql in ("create table made as select * from twice", "drop view twice", "alter table made rename to moved"):
        site.open()
        site.planned(sql)
    assert site.rows("moved") == [(4,)]
    site.planned("drop table moved")
    assert site.workspace.warehouse.store.relations() == [(site.schema, "m")]


def test_models_side_by_side_infer_a_text_once(site, echo):
    built = site.built({f"sql/m{n}.sql": "select shout(concat('t', id)) as s from range(5)" for n in range(3)})
    assert echo.take() == [f"t{n}" for n in range(5)]
    assert sorted((each.inference[0].inferred, each.inference[0].cached) for each in built.values()) == [
        (0, 5),
        (0, 5),
        (5, 0),
    ]
