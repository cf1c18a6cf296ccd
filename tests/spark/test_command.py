"""The command, in processes of its own."""

import csv
import io
import subprocess

import pytest

from tests.helpers import RUNNER, eventually, query, results, runner, write

NASTY = r"select '=1+1' as a, -5 as a, 'x\u001b[31m[bold],\n\"y\"' as `b.c`, named_struct('k', array(1, null)) as d, null as e"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = write(
        tmp_path_factory.mktemp("command"),
        {"sql/t.sql": "{{ config(materialized='table') }} select {{ var('n') }} as n"},
    )
    builds = [subprocess.Popen([RUNNER, "build", "--project-dir", root, "--vars", f"{{n: {n}}}"]) for n in (1, 2)]
    assert [build.wait() for build in builds] == [0, 0]
    return root


def test_two_builds_at_once_leave_a_whole_table(project):
    assert query(project, "select * from {{ ref('t') }}") in ([{"n": 1}], [{"n": 2}])


def test_a_build_that_is_killed_as_it_writes_leaves_the_old_table(project):
    slow = (
        "select id as n from range(0, 99, 1, 99) where java_method('java.lang.Thread', 'sleep', 1000L + 0 * id) <> ''"
    )
    write(project, {"sql/t.sql": "{{ config(materialized='table') }} " + slow})
    files = set(project.glob("warehouse/*/t/*.parquet"))
    with subprocess.Popen([RUNNER, "build", "--project-dir", project]) as build:
        eventually(lambda: len(set(project.glob("warehouse/*/t/*.parquet")) - files) > 2, 180)
        build.kill()
    assert query(project, "select * from t") in ([{"n": 1}], [{"n": 2}])


def test_text_stays_text_in_a_spreadsheet_and_a_terminal(project):
    done = runner(project, "query", NASTY, "--format", "csv")
    assert done.stderr == ""
    assert list(csv.reader(io.StringIO(done.stdout))) == [
        ["a", "a", "b.c", "d", "e"],
        ["'=1+1", "-5", 'x\x1b[31m[bold],\n"y"', '{"k":[1,null]}', ""],
    ]
    assert r"x\x1b[31m[bold]," in runner(project, "query", NASTY).stdout


def test_a_failed_query_exits_with_1_and_a_short_message(project):
    write(project, {"q.sql": "select 1\nfrom nowhere"})
    done = runner(project, "query", "-f", str(project / "q.sql"))
    assert (done.returncode, done.stdout) == (1, "")
    first, second = done.stderr.splitlines()
    assert "q.sql: [TABLE_OR_VIEW_NOT_FOUND]" in first
    assert second == "  line 2: from nowhere"
    assert "Traceback" in (project / "target/runner.log").read_text()


def test_a_secret_reaches_spark_but_no_sql_log_or_target(tmp_path):
    secret = "hunter2-9f3a"
    settings = "spark: {spark.hadoop.my.login: \"{{ env_var('DBT_ENV_SECRET_KEY') }}\"}"
    table = "{{ config(materialized='table') }} "
    write(tmp_path, {
        "runner.yml": settings,
        "sql/a.sql": table + "select int('${spark.hadoop.my.login} ${env:DBT_ENV_SECRET_KEY} " + secret + "') as x",
    })  # fmt: skip
    done = runner(tmp_path, "build", "--debug", DBT_ENV_SECRET_KEY=secret)
    assert "(redacted) ${env:DBT_ENV_SECRET_KEY} *****'" in results(tmp_path)["a"]["message"]
    written = [path.read_text() for path in (tmp_path / "target").rglob("*") if path.is_file()]
    assert not any(secret in text for text in (done.stdout, done.stderr, *written))


def test_debug_checks_each_part_and_says_how_to_mend_it(tmp_path):
    write(tmp_path, {"runner.yml": "functions: {ner: {model: ./gone}}", "sql/a.sql": "select chunks('a')"})
    done = runner(tmp_path, "debug")
    marks = {line[5:21].strip(): line[:4].strip() for line in done.stderr.splitlines() if line[:4] in ("ok  ", "FAIL")}
    assert [name for name, mark in marks.items() if mark == "ok"] == ["project", "Java", "Spark and Delta", "device", "chunks", "MLflow"]  # fmt: skip
    assert (done.returncode, marks["ner"], "Check its `model`" in done.stderr) == (2, "FAIL", True)


def test_init_overwrites_nothing(tmp_path):
    done = subprocess.run(
        [RUNNER, "init", write(tmp_path, {"sql/mine.sql": "select 1"})], capture_output=True, text=True
    )
    assert (done.returncode, "sql is already there" in done.stderr, len(list(tmp_path.iterdir()))) == (2, True, 1)
