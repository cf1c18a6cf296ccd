"""Seeds, tables and views in the warehouse."""

import datetime
from decimal import Decimal

import pytest

from tests.helpers import results

TABLE = "{{ config(materialized='table') }} "
SEED = {"sql/seeds/notes.csv": "id,body\n1,alpha\n2,beta\n3,\n"}


def test_seeds_keep_their_values_and_names(site):
    seed = "Order ID,zip,a.b,big,day,at,ok\n1,00420,1.5,12345678901234567890123,2026-01-02,2026-01-02T03:04,true\n"
    built = site.build({"sql/seeds/s.csv": seed, "sql/seeds/empty.csv": "a,b\n"})
    assert sorted(result.message for result in built.values()) == ["table, 0 rows", "table, 1 row"]
    day, at = datetime.date(2026, 1, 2), datetime.datetime(2026, 1, 2, 3, 4)
    assert site.plain("select * from s") == [(1, "00420", 1.5, Decimal("12345678901234567890123"), day, at, True)]
    assert site.spark.table("s").columns[:3] == ["Order ID", "zip", "a.b"]


def test_run_results_count_what_reached_the_model(site, echo):
    built = site.build(SEED | {"sql/loud.sql": "select id, shout(body) from {{ ref('notes') }} -- the end"})
    assert built["loud"].status == "success", built["loud"].message
    (inference,) = results(site.root)["loud"]["inference"]
    assert (inference["function"], inference["inferred"], inference["failed"]) == ("shout", 2, 0)
    assert echo.take() == ["alpha", "beta"]
    assert sorted(site.plain("select * from loud")) == [(1, "ALPHA"), (2, "BETA"), (3, None)]
    assert (site.root / "target/compiled/sql/loud.sql").read_text().startswith("select id, shout(body) from s")


def test_a_stored_view_that_calls_a_function_works_in_a_later_command(site):
    view = "{{ config(materialized='view') }} select shout(body) as x from {{ ref('notes') }} where id = 1"
    site.build(SEED | {"sql/v.sql": view, "sql/w.sql": "select * from {{ ref('v') }}"})
    site.open()
    assert site.plain("select * from w") == [("ALPHA",)]


def test_a_model_switches_between_table_and_view_and_changes_its_columns(site):
    for sql, expected in [
        (TABLE + "select 1 as a", [(1,)]),
        ("select 2 as a", [(2,)]),
        (TABLE + "select 'x' as b, 3 as a", [("x", 3)]),
        (TABLE + "select 4 as `c d`, null as nothing", [(4, None)]),
        (TABLE + "select 5 as e", [(5,)]),
    ]:
        result = site.build({"sql/m.sql": sql})["m"]
        assert result.status == "success", result.message
        site.open()
        assert site.plain("select * from m") == expected


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        (TABLE + "select 1 as a,\nfrom from where", "line 2: from from where"),
        (TABLE + "select\nbdy from {{ ref('notes') }}", "`bdy` cannot be resolved"),
        ("select 1 as a, 2 as a", "already exists"),
        (TABLE + "select 1 / (id - 2) as a from {{ ref('notes') }}", "DIVIDE_BY_ZERO"),
        ("select translate(body, 'elvish') as a from {{ ref('notes') }}", "unsupported language 'elvish'"),
        ("select translate(body, body) as a from {{ ref('notes') }}", "unsupported language '"),
        ("drop table {{ ref('notes') }}", "PARSE_SYNTAX_ERROR"),
    ],
)
def test_a_broken_model_leaves_its_table_and_skips_its_children(site, sql, message):
    site.build({"sql/m.sql": TABLE + "select 1 as a"})
    built = site.build(
        SEED | {"sql/m.sql": sql, "sql/child.sql": "select * from {{ ref('m') }}", "sql/z.sql": "select 1 as z"}
    )
    assert {name: result.status for name, result in built.items()} == {
        "notes": "success", "m": "error", "child": "skipped", "z": "success"
    }  # fmt: skip
    assert built["m"].message.startswith("sql/m.sql: ")
    assert message in built["m"].message
    assert len(built["m"].message) < 400
    site.open()
    assert site.plain("select * from m") == [(1,)]
