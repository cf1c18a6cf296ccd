import subprocess
import sys

import pytest
from click.testing import CliRunner

from tests.helpers import runner, write
from udf_registry.cli.main import main
from udf_registry.config import load_config
from udf_registry.errors import ProjectError
from udf_registry.functions.calls import called
from udf_registry.runner.graph import Graph
from udf_registry.runner.project import Project


def graph(root, files, target=None):
    return Graph(Project(load_config(write(root, files), target)))


def nodes(root, files, target=None):
    return {node.name: node for node in graph(root, files, target).nodes}


def compiled(root, files, *arguments):
    """The SQL of the model m."""
    done = CliRunner().invoke(main, ["compile", "-s", "m", "--project-dir", str(write(root, files)), *arguments])
    assert done.exit_code == 0, done.stderr
    return done.stdout.strip()


def test_jinja_and_the_order_of_the_build(tmp_path):
    found = nodes(
        tmp_path,
        {
            "runner.yml": "vars: {n: 1}\ntargets: {prod: {schema: prod, vars: {n: 2}}}",
            "macros/a.sql": "{% macro outer(x) %}{{ inner(x) }} + {{ var('n') }}{% endmacro %}",
            "macros/b.sql": "{% macro inner(x) %}(select {{ x }} from {{ ref('z') }}){% endmacro %}",
            "sql/m.sql": b"\xef\xbb\xbfselect {{ outer('v') }}, {{ var('m', 7) }} from {{ source('crm', 'people') }};\r\n",
            "sql/seeds/z.csv": "v\n1",
            "sql/s.yml": "sources: [{name: crm, schema: raw, tables: [{name: people, identifier: p}]}]",
        },
        "prod",
    )
    assert list(found) == ["crm.people", "z", "m"]
    assert compiled(tmp_path, {}, "-t", "prod") == "select (select v from prod.z) + 2, 7 from raw.p"


def test_a_model_that_calls_a_function_is_a_table_unless_it_says_otherwise(tmp_path):
    found = nodes(
        tmp_path,
        {
            "runner.yml": "models: {+materialized: table, staging: {+materialized: view}}",
            "sql/mart.sql": "select 1",
            "sql/staging/plain.sql": "select translate(x, 'ab', 'cd'), 'ner(x)' -- ner(x)",
            "sql/staging/nlp.sql": "select NER (x)",
            "sql/staging/own.sql": "{{ config(materialized='view') }} select ner(x)",
        },
    )
    kinds = {name: node.config.materialized for name, node in found.items()}
    assert kinds == {"mart": "table", "plain": "view", "nlp": "table", "own": "view"}


def test_a_large_project_is_read_as_a_small_one_is(tmp_path):
    files = {f"sql/m{n}.sql": f"select {{{{ {n} + 1 }}}}" for n in range(250)}
    assert compiled(tmp_path, files | {"sql/m.sql": "from {{ ref('m249') }}"}) == "from analytics.m249"
    with pytest.raises(ProjectError, match="sql/m7.sql: line 2: 'oops' is undefined"):
        graph(tmp_path, {"sql/m7.sql": "\n{{ oops }}", "sql/m8.sql": "{% if %}"})


def test_config_adds_up_in_dbts_order(tmp_path):
    found = nodes(tmp_path, {
        "dbt_project.yml": "name: p\nmodels: {+tags: all, p: {+schema: a, +post-hook: one, deep: {+schema: b, +alias: x, materialized: table}}}",
        "models/deep/m.sql": "{{ config(materialized='incremental', tags=['own'], post_hook={'sql': 'three'}) }}",
        "models/p.yml": "models: [{name: m, config: {alias: y, materialized: view, post_hook: [two]}}]",
        "models/off.sql": "{{ config(enabled=false) }}",
    })  # fmt: skip
    (model,) = found.values()
    assert (str(model.relation), model.config.materialized) == ("analytics_b.y", "incremental")
    assert (model.config.tags, model.config.post_hook) == (("all", "own"), ("one", "two", "three"))


@pytest.mark.parametrize("name", ["target", "doc", "var", "project_name"])
def test_the_projects_name_hides_no_other(tmp_path, name):
    files = {"sql/m.sql": "{{ target.name }} {{ project_name }} {{ var('n', 1) }}"}
    assert compiled(tmp_path / name, files) == f"default {name} 1"


def test_dbts_names_work_in_models_and_macros(tmp_path, monkeypatch):
    monkeypatch.setenv("COLOUR", "red")
    assert compiled(tmp_path, {
        "runner.yml": "vars: {table: \"{{ ref('other') }}\"}",
        "macros/m.sql": """
            {% macro three() %}ignored {{ return([1, 2, 3]) }}{% endmacro %}
            {% macro total() %}{{ return(three() | sum) }}{% endmacro %}
            {% macro me() %}{{ return(adapter.dispatch('me')()) }}{% endmacro %}
            {% macro default__me() %}{{ this.name }} {{ execute }}{% endmacro %}
            {% macro generate_schema_name(custom, node) %} {{ custom or target.schema }} {% endmacro %}""",
        "sql/other.sql": "{{ config(schema='own') }}",
        "sql/d.md": "{% docs note %} A note. {% enddocs %}",
        "sql/m.sql": "{{ total() + 1 }} {{ me() }} {{ env_var('COLOUR') }} {{ target.name }} {{ var('table') }} {{ doc('note') }} {{ is_incremental() }}",
    }) == "7 m True red default own.other A note. False"  # fmt: skip


def test_compile_starts_no_spark_for_a_model_that_asks_the_warehouse(tmp_path, monkeypatch):
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    sql = "{% set rows = run_query('select 1') %}select {{ rows[0][0] if execute else 'unknown' }}"
    assert compiled(tmp_path, {"sql/m.sql": sql}) == "select unknown"


def test_a_ref_that_only_a_later_run_sees_is_refused(tmp_path):
    files = {"sql/a.sql": "", "sql/m.sql": "{% if execute %}{{ ref('a') }}{% endif %}"}
    done = CliRunner().invoke(main, ["compile", "--project-dir", str(write(tmp_path, files))])
    assert (done.exit_code, "-- depends_on: {{ ref('a') }}" in done.stderr) == (2, True)


def test_a_model_named_like_a_new_function_keeps_its_own_task(tmp_path):
    write(tmp_path, {"runner.yml": "functions: {sentiment: {task: ner}}"})
    assert Project(load_config(tmp_path)).models.declared["sentiment"].task.name == "ner"


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("select translate(concat(a, b), 'de')", {"translate"}),
        ("select translate(a, 'en', source => 'de')", {"translate"}),
        ("select `ner`(translate(a, 'x', 'y'))", {"ner"}),
        ("select ner, 'it''s' from t", set()),
        ("select ner(x), 'unclosed", {"ner"}),
    ],
)
def test_calls_are_read_from_the_sql(sql, expected):
    assert called(sql, ["ner", "translate"]) == expected


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"sql/a.sql": "\nselect {{ ref('tikets') }}", "sql/tickets.sql": ""}, "sql/a.sql: line 2: ref('tikets') names no model or seed. Did you mean 'tickets'?"),
        ({"sql/a.sql": "{{ ref('b') }}", "sql/b.sql": "{{ ref('c') }}", "sql/c.sql": "{{ ref('a') }}"}, "sql/a.sql: models refer to each other in a cycle: a -> b -> c -> a"),
        ({"sql/a.sql": "select\n{% if %}"}, "sql/a.sql: line 2: "),
        ({"sql/a.sql": "{{ var('x') }}"}, "sql/a.sql: line 1: var('x') is not set"),
        ({"sql/a.sql": "{{ m() }}", "macros/m.sql": "{% macro m() %}\n{{ oops }}{% endmacro %}"}, "in macros/m.sql, line 2: 'oops' is undefined"),
        ({"sql/a.sql": "{{ m() }}", "macros/m.sql": "{% macro m() %}{{ m() }}{% endmacro %}"}, "without end"),
        ({"sql/a.sql": "{{ config(materialised='table') }}"}, "Did you mean 'materialized'?"),
        ({"sql/a.sql": "{{ config(materialized='snapshot') }}"}, "sql/a.sql: materialized: "),
        ({"sql/a.sql": "", "sql/x/A.sql": ""}, "sql/x/A.sql: sql/a.sql has the same name"),
        ({"sql/a.sql": "", "sql/p.yml": "models: [{name: a, columns: [{name: c, tests: [uniqe]}]}]"}, "Did you mean 'unique'?"),
        ({"sql/a.sql": "", "sql/p.yml": "models: [{name: a, tests: [dbt_utils.equality]}]"}, "'dbt_utils.equality' is not supported"),
        ({"sql/a.sql": "{{ dbt_utils.star(this) }}"}, "`dbt_utils.star` is not supported"),
        ({"sql/a.sql": "{{ dbt.date_trunc('day', 'x') }}"}, "`dbt` is not supported"),
        ({"sql/a.sql": "", "sql/p.yml": "models: []\nmodels: []"}, "line 2: not valid YAML: the key 'models' is there twice"),
        ({"sql/a.sql": "", "sql/p.yml": "unit_tests: []"}, "unsupported key 'unit_tests'"),
        ({"sql/a.sql": "{{ config(alias='b') }}", "sql/b.sql": ""}, "would both be analytics.b"),
        ({"sql/a.sql": "{{ config(alias='../b') }}"}, "'../b' may hold only"),
        ({"sql/a.sql": "{{ config(enabled=false) }}", "sql/b.sql": "{{ ref('a') }}"}, "sql/b.sql: it reads a, which is disabled"),
        ({"sql/a.sql": "\n{{ exceptions.raise_compiler_error('no way') }}"}, "sql/a.sql: line 2: no way"),
        ({"sql/a.sql": "{{ env_var('DBT_ENV_SECRET_X') }}"}, "DBT_ENV_SECRET_X is a secret"),
        ({"sql/a.sql": "", "runner.yml": "schema: \"{{ env_var('NOT_THERE') }}\""}, "env_var('NOT_THERE') is not set"),
        ({"sql/ner.sql": "{{ config(materialized='classifier') }}"}, "the name ner is taken"),
        ({"dbt_project.yml": "name: p\non-run-start: x"}, "dbt_project.yml: unknown or unsupported key 'on-run-start'"),
        ({"dbt_project.yml": "name: p", "snapshots/s.sql": ""}, "snapshots/s.sql: dbt's snapshots are not supported"),
        ({"dbt_project.yml": "name: p", "models/m.py": "def model(dbt, session): ..."}, "Python models are not supported"),
        ({"dbt_project.yml": "name: p", "packages.yml": "packages: [{package: a/b}]"}, "packages are not supported"),
        ({"runner.yml": "functions: {ner: {modle: x}}"}, "runner.yml: functions.ner: unknown or unsupported key 'modle'. Did you mean 'model'?"),
        ({"runner.yml": "functions: {mine: {model: x}}"}, "runner.yml: functions.mine: a function of your own needs a `task`"),
        ({"runner.yml": "vars:\n\tx: 1"}, "runner.yml: line 2: not valid YAML"),
        ({"runner.yml": "spark: {spark.master: 'spark://localhost:7077'}"}, "needs a `warehouse`"),
        ({}, "no models or seeds"),
    ],
)  # fmt: skip
def test_a_mistake_in_the_project_names_the_file_and_the_cause(tmp_path, files, message):
    done = CliRunner().invoke(main, ["build", "--project-dir", str(write(tmp_path, files))])
    assert done.exit_code == 2
    assert message in done.stderr
    assert len(done.stderr.splitlines()) == 1


@pytest.mark.parametrize(
    ("script", "message"), [(None, "Java was not found"), ('openjdk version "11.0.2"', "is Java 11")]
)
def test_a_missing_or_old_java_gets_one_line(tmp_path, script, message):
    write(tmp_path, {"sql/a.sql": "select 1"})
    if script:
        write(tmp_path, {"bin/java": f"#!/bin/sh\necho '{script}' >&2"})
        (tmp_path / "bin/java").chmod(0o755)
    done = runner(tmp_path, "build", JAVA_HOME=str(tmp_path))
    assert done.returncode == 2
    assert message in done.stderr
    assert "Install Java 17" in done.stderr
    assert len(done.stderr.splitlines()) == 1


def test_reading_a_project_imports_nothing_heavy():
    code = "import sys, udf_registry.cli.main, udf_registry.cli.listing, udf_registry.report.page; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"pyspark", "torch", "transformers", "mlflow", "pandas"} & set(modules)
