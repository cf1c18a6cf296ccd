"""The functions in SQL."""

import os
import shutil

import pytest
from pyspark.errors import AnalysisException, PythonException
from pyspark.sql.functions import udf

import udf_registry
from tests.spark.conftest import Echo, Site
from udf_registry.errors import ProjectError
from udf_registry.spark.errors import explain


def test_null_blank_and_text_stay_in_their_rows(site):
    rows = site.plain("""
        select t, translate(t), summarize(t), ner(t), classify(t)
        from values ('Nice lamp'), (null), (''), ('  '), ('nan') as v(t)""")
    assert rows[1:4] == [(None,) * 5, ("", "", "", [], None), ("  ", "  ", "  ", [], None)]
    for text, translation, summary, entities, label in (rows[0], rows[4]):
        assert (summary, type(translation), type(entities)) == (text, str, list)
        assert label.label in "ABC"
    calls = "translate(t), summarize(t), ner(t), classify(t)"
    assert site.plain(f"select {calls} from (select null as t from range(2))") == [(None,) * 4] * 2
    assert site.plain(f"select {calls} from (select 'a' as t from range(0))") == []


def test_types(site):
    site.workspace.make_ready(sql := "select translate('a'), summarize('a'), ner('a'), classify('a'), shout('a')")
    assert [kind for _, kind in site.spark.sql(sql).dtypes] == [
        "string",
        "string",
        "array<struct<word:string,entity_group:string,score:float,start:int,end:int>>",
        "struct<label:string,score:float>",
        "string",
    ]


def test_the_other_functions_through_the_planner_and_without(site):
    sql = """select sentiment(t), zero_shot(t, array('a, b', 'c')), answer(context => t, question => 'it'), embed(t),
        similarity(t, embed('Nice lamp')), try_similarity(array(1, 0), array(0.0, 2.0)), chunks(t), detect_language(t)
        from values (0, 'Nice lamp'), (1, null), (2, ' ') as v(id, t) order by id"""
    rows = site.planned(sql)
    label = "struct<label:string,score:float>"
    assert [kind for _, kind in site.columns] == [
        label, label, "struct<answer:string,score:float,start:int,end:int>", "array<float>", "float", "float",
        "array<struct<text:string,start:int,end:int>>", "string",
    ]  # fmt: skip
    assert (rows[0][1].label in ("a, b", "c"), rows[0][2].answer in "Nice lamp", rows[0][4]) == (
        True,
        True,
        pytest.approx(1),
    )
    assert rows[1:] == [(*[None] * 5, 0, None, None), (*[None] * 5, 0, [], None)]
    assert {each.function: each.inferred for each in site.account}["embed"] == 1
    # zero_shot's labels share a batch or not, as cores are free, and that changes the rounding.
    mood, (best, score), *others = rows[0]
    assert site.plain(sql) == [(mood, (best, pytest.approx(score, abs=1e-5)), *others), *rows[1:]]
    site.planned("select classify('Nice lamp')")
    assert (site.account[0].inferred, site.account[0].cached) == (0, 1)


def test_offsets_agree_with_substring(site):
    rows = site.plain(r"""
        select substring(t, e.start + 1, e.end - e.start), e.word
        from values ('  🧵🧵 𠮷 Nadia Brell\r\nvisited Oslo and the nice lamp') as v(t) lateral view explode(ner(t)) as e""")
    assert rows
    assert all(cut == word for cut, word in rows)


def test_arguments_go_by_name_or_position_and_are_cast(site):
    assert site.plain("""
        select summarize(max_words => '9', text => 12.50), translate('Hallo', source => lang, to => 'German'),
               shout(text => date '2026-01-02'), summarize('a', null), translate('a', 'fr', source => null)
        from values ('DE') as v(lang)""") == [("12.50", "Hallo", "2026-01-02", None, None)]


def test_three_positional_arguments_are_sparks_translate(site):
    assert site.plain("select translate('abc', 'ab', 'xy'), char_translate('deed', 'de', 'en')") == [("xyc", "enne")]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("translate(body, lang, 'en')", "source => 'de'.*char_translate"),
        ("translate(body, 'German', lang)", "source => 'de'.*char_translate"),
        ("translate(body, 'en')", "source => 'de'"),
        ("translate(body, 'klingon')", "unsupported language 'klingon'"),
        ("translate(body, into => 'de')", "no argument is named 'into'"),
        ("ner(body, 1)", r"ner\(text\): too many arguments"),
        ("summarize(max_words => 3)", "'text' is missing"),
        ("summarize(ner(body))", "cannot be of type array"),
        ("zero_shot(body, 'a')", "must be an array"),
        ("answer(body)", "'context' is missing"),
    ],
)
def test_a_wrong_call_is_refused_before_any_row_runs(site, call, message):
    with pytest.raises(AnalysisException, match=message):
        site.plain(f"select {call} from values ('a', 'de') as v(body, lang)")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("translate(body, lang)", "translate: unsupported language 'xx'."),
        ("shout(body)", "shout: the MLflow model raised ValueError: cannot stomach it"),
    ],
)
def test_a_row_that_cannot_be_done_fails_the_query(site, call, message):
    with pytest.raises(PythonException) as caught:
        site.plain(f"select {call} from values ('fine', 'fr'), (repeat('poison ', 99), 'xx') as v(body, lang)")
    assert explain(caught.value).startswith(message)
    assert "The text begins 'poison poison" in explain(caught.value)
    assert len(explain(caught.value)) < 250


def test_a_worker_loads_a_model_once_through_partitions_and_limits(tmp_path, tiny_functions):
    echo = Echo(tmp_path / "echo", mark="once")
    site = Site(tmp_path / "p", tiny_functions | {"classify": {"model": echo.folder}})
    texts = "(select concat('t', id) as t from range(0, 40, 1, 8))"
    for _ in range(3):
        assert len(site.plain(f"select classify(t) from {texts}")) == 40
        assert len(site.plain(f"select ner(t), summarize(t) from {texts}")) == 40
        assert len(site.plain(f"select classify(t) from {texts} limit 2")) == 2
    assert site.plain("select try_classify(concat('poison', id)) from range(0, 20, 1, 1)") == [(None,)] * 20
    loads = echo.take("load")
    assert 0 < len(loads) == len(set(loads)) <= 2 * os.cpu_count() + 1


def test_workers_outlive_a_limit(site):
    pid = udf(lambda _: os.getpid(), "int")
    seen = {
        site.spark.range(0, 50_000, 1, 1).select(pid("id")).filter("id % 1 = 0").limit(1).first()[0] for _ in range(8)
    }
    assert len(seen) <= 3


def test_register_adds_the_functions_to_any_session_and_to_stored_views(site):
    other = site.spark.newSession()
    udf_registry.register(other, site.root, functions=["shout"])
    other.sql(f"create view {site.schema}.loud as select shout('a') as x")
    assert site.spark.newSession().sql(f"select x from {site.schema}.loud").first().x == "A"
    assert "shout(text)" in str(other.sql("describe function shout").collect())


def test_session_has_the_tables_and_the_functions(site):
    site.build(
        {
            "sql/a.sql": "{{ config(materialized='table') }} select 'hi' as t",
            "sql/v.sql": "select * from {{ ref('a') }}",
        }
    )
    site.open()
    assert udf_registry.session(site.root).sql("select shout(t) from v").first()[0] == "HI"


@pytest.mark.parametrize(
    ("functions", "message"),
    [
        ({"length": {"task": "ner"}}, "functions.length: Spark has a function of that name"),
        ({"ner": {"model": "./nowhere"}}, "functions.ner: the model's folder './nowhere' does not exist"),
        ({"ner": {"model": "nobody/no-such-model"}}, "functions.ner: model 'nobody/no-such-model' is not a folder"),
        ({"ner": {"pairs": {"de-en": "x"}}}, "functions.ner: 'pairs' does not apply"),
        ({"ner": {"model": "models:/missing/1"}}, "functions.ner: MLflow model 'models:/missing/1' was not found"),
    ],
)
def test_a_wrong_declaration_names_runner_yml(tmp_path, functions, message):
    with pytest.raises(ProjectError, match=f"^runner.yml: {message}"):
        Site(tmp_path, functions).plain("select ner('a')")


def test_an_alias_is_followed_also_after_the_project_moves(tmp_path):
    import mlflow

    from udf_registry.functions.mlflow_store import Store

    Store(tmp_path / "p/warehouse")
    client = mlflow.MlflowClient(f"sqlite:///{tmp_path}/p/warehouse/mlflow/mlflow.db")
    client.create_registered_model("tickets")
    for mark in ("one:", "two:"):
        run = client.create_run("0").info
        client.log_artifacts(run.run_id, Echo(tmp_path / mark[:3], mark).folder, "model")
        client.create_model_version("tickets", f"{run.artifact_uri}/model")
    live = {"classify": {"model": "models:/tickets@live"}}
    for version, expected in ((1, "one:A"), (2, "two:A")):
        client.set_registered_model_alias("tickets", "live", version)
        assert Site(tmp_path / "p", live).plain("select classify('a')") == [(expected,)]
    shutil.move(tmp_path / "p", tmp_path / "móved here")
    assert Site(tmp_path / "móved here", live).plain("select classify('b')") == [("two:B",)]
    with pytest.raises(ProjectError, match="no alias 'typo'. Its aliases: live"):
        Site(tmp_path / "móved here", {"classify": {"model": "models:/tickets@typo"}}).plain("select classify('a')")


def test_the_logged_classifier_works_without_this_package(site, monkeypatch):
    import importlib.util

    import mlflow
    import pandas as pd

    from udf_registry.functions.mlflow_store import Store

    ((ours,),) = site.plain("select classify('nice lamp')")
    folder = Store(site.root / "warehouse").find(f"models:/{site.schema}.classify/1").folder
    find_spec = importlib.util.find_spec
    monkeypatch.setattr(
        importlib.util, "find_spec", lambda name, *rest: None if name == "udf_registry" else find_spec(name, *rest)
    )
    model = mlflow.pyfunc.load_model(folder)
    assert model._model_impl._classify.func.__name__ == "_in_windows"
    theirs = model.predict(pd.DataFrame({"text": ["nice lamp", "the hinge squeaks " * 100]}))
    assert (theirs.label[0], theirs.score[0]) == (ours.label, pytest.approx(ours.score, abs=1e-3))
    assert len(theirs) == 2
