import subprocess
import sys

import pytest
from click.testing import CliRunner

from tests.helpers import runner, write
from udf_registry.cli.main import main
from udf_registry.config import load_config
from udf_registry.functions.calls import called
from udf_registry.runner.project import Project


def nodes(root, files, target=None):
    return {node.relation.name: node for node in Project(load_config(write(root, files), target)).nodes}


def test_jinja_and_the_order_of_the_build(tmp_path):
    found = nodes(
        tmp_path,
        {
            "runner.yml": "vars: {n: 1}\ntargets: {prod: {schema: prod, vars: {n: 2}}}",
            "macros/a.sql": "{% macro outer(x) %}{{ inner(x) }} + {{ var('n') }}{% endmacro %}",
            "macros/b.sql": "{% macro inner(x) %}(select {{ x }} from {{ ref('z') }}){% endmacro %}",
            "sql/a.sql": b"\xef\xbb\xbfselect {{ outer('v') }}, {{ var('m', 7) }} from {{ source('crm', 'people') }};\r\n",
            "sql/seeds/z.csv": "v\n1",
            "sql/s.yml": "sources: [{name: crm, schema: raw, tables: [{name: people, identifier: p}]}]",
        },
        "prod",
    )
    assert list(found) == ["z", "a"]
    assert found["a"].sql == "select (select v from `prod`.`z`) + 2, 7 from `raw`.`p`"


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
        ({"sql/a.sql": "", "sql/p.yml": "models: [{name: a, columns: [{name: c, tests: [unique]}]}]"}, "unsupported key 'tests'"),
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
    code = "import sys, udf_registry.cli.main, udf_registry.runner.project; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"pyspark", "torch", "transformers", "mlflow", "pandas"} & set(modules)
