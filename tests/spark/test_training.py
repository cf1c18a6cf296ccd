"""Classifiers that a build trains."""

import subprocess
import sys

import mlflow
import pytest

from udf_registry.errors import RunnerError
from udf_registry.training.examples import examples

ROWS = """select concat(array('nice lamp ', 'it rained ', 'hinge squeaks ')[id % 3], id) as text,
    if(id = 0, null, array(-1, 1, 5)[id % 3]) as label from range({})"""
ELSEWHERE = """import sys, mlflow, pandas
sys.modules["udf_registry"] = None
model = mlflow.pyfunc.load_model(sys.argv[1])
print(model.predict(pandas.DataFrame({"text": ["it rained 7"]})).label[0])"""


def files(base, rows=150, **config):
    config = {
        "materialized": "classifier",
        "base_model": str(base),
        "epochs": 6,
        "training_args": {"learning_rate": 5e-3},
    } | config
    return {
        "sql/router.sql": f"{{{{ config({config}) }}}}\n{ROWS.format(rows)}",
        "sql/a_routed.sql": "select router('hinge squeaks 9').label as team, '{{ model_version('router') }}' as version",
    }


def test_a_classifier_is_trained_once_and_promoted_only_when_good(site, checkpoint):
    base, name = checkpoint("bert", "sequence"), f"{site.schema}.router"
    built = site.built(files(base))
    assert list(built) == ["router", "a_routed"]
    assert "1 rows with no text or label were left out" in built["router"].message
    assert site.rows("a_routed") == [("5", "1")]
    assert site.planned("select router('nice lamp').label, try_router(null)") == [("-1", None)]

    client = mlflow.MlflowClient(f"sqlite:///{site.root}/warehouse/mlflow/mlflow.db")
    champion = client.get_model_version_by_alias(name, "champion")
    assert client.get_run(champion.run_id).data.params.items() >= {"data_version": "0", "epochs": "6"}.items()
    assert [len(client.get_metric_history(champion.run_id, key)) for key in ("accuracy", "macro_f1")] == [6, 6]
    assert "confusion_matrix.csv" in [each.path for each in client.list_artifacts(champion.run_id)]
    done = subprocess.run([sys.executable, "-c", ELSEWHERE, champion.source], capture_output=True, text=True, cwd="/")
    assert done.stdout.strip() == "1", done.stderr

    only = {"select": ["router"]}
    assert "version 1 is up to date" in site.built(full_refresh=True, **only)["router"].message
    assert "until --full-refresh" in site.built(files(base, 180, retrain="manual"), **only)["router"].message
    still = {"training_args": {"learning_rate": 0.0}, "epochs": 1, "num_processes": 2}
    built = site.build(files(base, min_accuracy=0.99, **still))
    assert "below min_accuracy (99.0%). Version 1 stays in use." in built["router"].message
    assert (built["a_routed"].status, client.get_model_version_by_alias(name, "champion").version) == ("skipped", 1)
    site.built(files(base, min_accuracy=0, **still))
    assert (len(client.search_model_versions(f"name = '{name}'")), site.rows("a_routed")[0][1]) == (2, "2")


def test_a_text_keeps_its_side_and_is_never_on_both(site):
    def sides(rows):
        frame = site.spark.range(rows).selectExpr("concat(if(id % 2 = 0, 'Text ', 'text  '), id div 4) as text", "repeat(id % 300, 50) as label")  # fmt: skip
        found = examples(frame, 0.2)
        assert len(found.labels) == 300
        return {(row.text.split()[1], row.held_out) for row in found.rows.collect()}

    few, many = sides(400), sides(800)
    assert (len(few), len(many), few < many) == (100, 200, True)


@pytest.mark.parametrize(
    ("columns", "message"),
    [("id as text, 'a' as label", "only the label 'a'"), ("id as text", "It has no label"), ("'a' as text, id as label", "too few rows")],
)  # fmt: skip
def test_rows_that_cannot_train_a_classifier_are_refused(site, columns, message):
    with pytest.raises(RunnerError, match=message):
        examples(site.spark.sql(f"select {columns} from range(50)"), 0.2)


def test_a_classifier_cannot_take_a_name_of_sparks(site):
    with pytest.raises(RunnerError, match="sql/mask.sql: Spark has a function of that name"):
        site.build({"sql/mask.sql": "{{ config(materialized='classifier') }} select 1"})
