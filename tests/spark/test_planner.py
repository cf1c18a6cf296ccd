"""Each shape of query sends the model exactly the distinct inputs whose results it needs."""

import re

import pytest

from tests.helpers import eventually
from udf_registry.errors import RunnerError
from udf_registry.runner.execution import Executor
from udf_registry.spark.internals import scratch_folders

ALL = range(100)


@pytest.fixture(autouse=True)
def tables(site):
    """t has 1,000 rows with 100 distinct texts; ten has the ids 0 to 9."""
    site.spark.sql("""create or replace temp view t as
        select id, concat('w', id % 100) as body, if(id % 20 = 0, 'en', 'de') as lang from range(0, 1000, 1, 3)""")
    site.spark.sql("create or replace temp view ten as select id as k, concat('W', id) as loud from range(10)")


def words(numbers):
    return sorted(f"w{number}" for number in numbers)


SHAPES = {
    "select": ("select id, shout(body) from t", ALL),
    "filter on it": ("select shout(body) from t where shout(body) = 'W7'", ALL),
    "cheap filter after": ("select id from t where shout(body) like 'W%' and id < 5", range(5)),
    "filter outside": ("select * from (select id, shout(body) as s from t where shout(body) > '') where id < 5", range(5)),
    "sort by it": ("select id, shout(body) as s from t order by s, id", ALL),
    "explode": ("select c from (select split(shout(body), '') as s from t) lateral view explode(s) as c", ALL),
    "cte twice": ("with c as (select id, shout(body) s from t) select a.s, b.s from c a join c b on a.id = b.id + 1", ALL),
    "case": ("select case when lang = 'en' then shout(body) else body end from t", range(0, 100, 20)),
    "case on a column": ("select if(id < 3, s, '') from (select id, shout(body) s from t)", range(3)),
    "coalesce": ("select coalesce(nullif(id, 4)::string, shout(body)) from t", [4]),
    "or": ("select id from t where id > 2 or shout(body) = 'W1'", range(3)),
    "join": ("select s from (select id, shout(body) s from t) join ten on id = k", range(10)),
    "outer join": ("select k, s from ten left join (select id, nvl(shout(body), '') s from t) on id = k - 5", range(5)),
    "filter under an outer join": ("select k, id from ten left join (select id from t where shout(body) > 'W3') on id = k", range(10)),
    "call in on": ("select id from t join ten on id = k and shout(body) = loud", range(10)),
    "join on it": ("select id, k from t join ten on shout(body) = loud", ALL),
    "order and limit": ("select shout(body) from t order by id desc limit 5", range(95, 100)),
    "offset": ("select shout(body) from t order by id limit 2 offset 3", [3, 4]),
    "limit": ("select shout(body) from t limit 2", range(2)),
    "group by it": ("select shout(body) as s, count(*) from t where id < 30 group by s", range(30)),
    "aggregate of it": ("select lang, max(shout(body)) filter (where id < 3) from t group by lang", range(3)),
    "it of an aggregate": ("select lang, shout(max(body)) from t group by lang having lang = 'en'", [80]),
    "rollup": ("select shout(body), count(*) from t where id < 3 group by rollup(1)", range(3)),
    "distinct": ("select distinct shout(body) from t where id < 9", range(9)),
    "unread": ("select count(*) from (select shout(body) from t)", []),
    "window": ("select s from (select shout(body) s, rank() over (partition by lang order by id) r from t) where r = 1", [0, 1]),
    "window over it": ("select id, lag(shout(body)) over (partition by lang order by id) from t where id < 6", range(6)),
    "union": ("select shout(body) from t where id < 2 union select shout(body) from t where id = 50", [0, 1, 50]),
    "union and limit": ("select * from (select id, shout(body) from t union all select k + 5000, shout(loud) from ten) order by id limit 3", range(3)),
    "except": ("select loud from ten except select shout(body) from t where id < 4", range(4)),
    "scalar subquery": ("select k, (select max(shout(body)) from t where id < 3) from ten", range(3)),
    "in": ("select k from ten where loud in (select shout(body) from t where id < 4)", range(4)),
    "constant call in a join's side": ("select k from ten where k = 0 or loud in (select if(id < 3, shout(body), shout('w9')) from t)", [0, 1, 2, 9]),
    "exists": ("select k from ten where exists (select 1 from t where id = k and shout(body) > 'W4')", range(10)),
    "star": ("select * from (select *, shout(body) from t) where id = 7", [7]),
    "in a lambda": ("select transform(array(1), n -> concat(s, n)) from (select shout(body) s from t where id = 1)", [1]),
    "no table": ("select shout('w3')", [3]),
}  # fmt: skip


@pytest.mark.parametrize("shape", SHAPES)
def test_only_what_is_needed_is_inferred(site, echo, caplog, shape):
    sql, needed = SHAPES[shape]
    rows = site.planned(sql, use_cache=False)
    assert not caplog.messages
    assert echo.take() == words(needed)
    assert sum(each.inferred for each in site.account) == len(needed)
    expected = [tuple(row) for row in site.spark.sql(sql.replace("shout(", "upper(")).collect()]
    assert (
        rows == expected if "order by" in sql.rpartition(")")[2] else sorted(rows, key=str) == sorted(expected, key=str)
    )


def test_a_nested_call_gets_the_inner_results(site, echo):
    assert site.planned("select shout(concat(shout(body), 'x')) from t where id % 100 = 1") == [("W1X",)] * 10
    assert echo.take() == ["W1x", "w1"]


def test_a_call_in_where_narrows_the_others(site, echo):
    assert len(site.planned("select shout(concat(body, 'x')) from t where shout(body) = 'W7'")) == 10
    assert echo.take() == sorted([*words(ALL), "w7x"])


def test_a_limit_stops_looking_once_it_has_its_matches(site, echo):
    sql = "select id from range(50000) where shout(concat('w', id)) like '%7' order by id limit 40"
    assert site.planned(sql) == [(number,) for number in range(7, 400, 10)]
    assert echo.take() == words(range(1024))


@pytest.mark.parametrize("use_cache", [True, False])
def test_many_vectors_are_joined_without_a_broadcast(site, use_cache):
    def join_and_rows(count):
        sql = f"select id, embed(concat('lamp ', id)) from range({count})"
        with Executor(site.workspace, use_cache).run(sql, []) as frame:
            rows = dict(frame.collect())
            return re.search(r"(\w+Join) .*LeftOuter", frame._jdf.queryExecution().executedPlan().toString())[1], rows

    (small, few), (large, many) = join_and_rows(10), join_and_rows(5001)
    assert (small, large) == ("BroadcastHashJoin", "SortMergeJoin")
    assert len(many) == 5001
    assert None not in many.values()
    assert many[7] == pytest.approx(few[7], abs=1e-4)


def test_rows_in_sparks_scratch_folder_are_private_and_go_with_the_statement(site):
    def pinned():
        return {path for folder in scratch_folders(site.spark) for path in folder.glob("*/rdd_*")}

    before = pinned()
    with Executor(site.workspace).run("select shout(body) from t", []):
        ours = pinned() - before
        assert {path.parents[1].stat().st_mode & 0o077 for path in ours} == {0}
    eventually(lambda: not ours & pinned())


def test_a_stored_view_is_planned_through(site, echo):
    site.build(
        {"sql/v.sql": "{{ config(materialized='view') }} select id, shout(concat('w', id)) as s from range(100)"}
    )
    site.open()
    assert site.planned("select s from v where id = 3") == [("W3",)]
    assert echo.take() == ["w3"]


def test_statements_that_write(site, echo, caplog):
    site.planned("create table kept as select id, shout(body) as s from t where id < 2")
    site.planned("insert into kept select id, shout(body) from t where id between 2 and 3")
    site.planned("""merge into kept using (select id, shout(body) as s from t where id between 3 and 5) as new
        on kept.id = new.id when matched then update set s = new.s when not matched then insert *""")
    assert echo.take() == words(range(6))
    assert not caplog.messages
    assert sorted(site.plain("select * from kept")) == [(number, f"W{number}") for number in range(6)]
    site.planned("update kept set s = shout(s) where id = 0")
    assert "The cache is not used" in caplog.text
    assert site.account[0].inferred == len(echo.take()) > 0


def test_a_random_sample_is_drawn_once(site, echo, caplog):
    rows = site.planned(
        "select body, shout(body), uuid() from (select * from t where id < 100 order by rand() limit 7)"
    )
    assert echo.take() == sorted(body for body, _, _ in rows)
    assert all(loud == body.upper() for body, loud, _ in rows)
    assert not caplog.messages


@pytest.mark.parametrize(
    "sql",
    [
        "select shout(concat(body, rand(1))) from t where id < 3",
        "select input_file_name() from t where id < 3 and shout(body) > ''",
        "with recursive r(n, s) as (select 1, 'a' union all select n + 1, shout(n) from r where n < 4) select s from r",
    ],
)
def test_where_the_rewrite_does_not_apply_the_query_runs_and_says_so(site, echo, caplog, sql):
    rows = site.planned(sql)
    assert len(caplog.messages) == 1
    assert "The cache is not used, because" in caplog.text
    assert site.account[0].inferred == len(echo.take()) >= 3
    assert rows == site.plain(sql)


def test_a_cast_never_sees_the_rows_that_a_call_filters_out(site):
    sql = "select cast(x as int) from (select explode(array('1', 'a')) as x) where shout(x) = x"
    assert site.planned(sql) == [(1,)]


def test_a_failed_row_fails_the_query_after_the_others_are_cached(site, echo):
    sql = "select {}(x) from values ('a'), ('poison 1'), ('b'), ('poison 2') as v(x)"
    with pytest.raises(RunnerError, match="shout: the MLflow model raised ValueError.*begins 'poison.*try_shout"):
        site.planned(sql.format("shout"))
    assert echo.take() == ["a", "b"]
    for _ in range(2):  # A failure is never cached.
        assert site.planned(sql.format("try_shout")) == [("A",), (None,), ("B",), (None,)]
        (count,) = site.account
        assert (count.inferred, count.cached, count.failed) == (0, 2, 2)
        assert count.as_json()["failures"] == {"the MLflow model raised ValueError: cannot stomach it.": 2}
    assert site.plain(sql.format("try_shout")) == [("A",), (None,), ("B",), (None,)]


def test_a_row_that_nothing_needs_cannot_fail(site):
    sql = "select if(x = 'a', shout(x), x), translate(x, 'de', source => 'de') from values ('a'), ('poison') as v(x)"
    assert site.planned(sql) == [("A", "a"), ("poison", "poison")]


def test_try_translate_forgives_a_row_but_not_the_set_up(site, tiny_functions, tmp_path):
    sql = "select try_translate('42', x) from values ('de'), ('elvish') as v(x)"
    assert site.planned(sql) == [("42",), (None,)]
    (tmp_path / "config.json").write_text("{}")
    site.configure({"translate": tiny_functions["translate"] | {"pairs": {"en-de": tmp_path}}})
    with pytest.raises(Exception, match="cannot be used"):
        site.planned(sql)
