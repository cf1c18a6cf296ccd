"""dbt-spark as the oracle: one project, built by both on two days."""

import json
import shutil
from collections import Counter

import pytest

from tests.dbt.oracle import BIN, PROJECT, dbt, session
from tests.helpers import program, results, runner
from udf_registry.places import Place
from udf_registry.spark import delta

DAYS = [["build"], ["build", "--vars", "{day: 2}", "-s", "tag:daily", "stg_orders+1", "--exclude", "customer_totals"]]


@pytest.fixture(autouse=True)
def _dbt():
    program("dbt", BIN)


def tables(spark, root):
    found = {}
    for log in root.glob("warehouse/*.db/*/_delta_log"):
        frame, stored = delta.read(spark, Place(str(log.parent))), delta.metadata(spark, Place(str(log.parent)))
        columns = [(f.name, f.dataType.simpleString().replace("bigint", "int"), f.metadata.get("comment") or None) for f in frame.schema]  # fmt: skip
        about = stored.description() or None, stored.partitionColumns().mkString()
        found[str(log.parent.relative_to(root))] = columns, about, Counter(map(tuple, frame.collect()))
    return found


def statuses(root):
    done = json.loads((root / "target/run_results.json").read_text())["results"]
    return Counter((each["unique_id"].split(".")[0], each["status"]) for each in done)


def test_both_give_the_same_tables(site, tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_COUNTRY", "FI")
    ours, theirs = (shutil.copytree(PROJECT, tmp_path / name) for name in ("ours", "theirs"))
    for arguments in DAYS:
        done = runner(ours, *arguments)
        assert done.returncode == 0, done.stderr
        dbt(theirs, session(theirs, tuned=True, threads=1), *arguments)
        assert statuses(ours) == statuses(theirs)
    mine, expected = tables(site.spark, ours), tables(site.spark, theirs)
    assert len(mine) == 8
    assert mine.keys() == expected.keys()
    for name in mine:
        assert mine[name] == expected[name], name
    assert results(ours)["not_null_stg_orders_amount"]["status"] == "warn"


def test_dbts_starter_project_runs_unchanged(tmp_path):
    (starter,) = BIN.parent.glob("lib/*/site-packages/dbt/include/starter_project")
    root = shutil.copytree(starter, tmp_path / "starter")
    text = (root / "dbt_project.yml").read_text()
    (root / "dbt_project.yml").write_text(text.format(project_name="starter", profile_name="starter"))
    assert runner(root, "run").returncode == 0
    assert runner(root, "test").returncode == 1  # It has a NULL on purpose, for the newcomer to mend.
    assert [name for name, each in results(root).items() if each["status"] != "pass"] == [
        "not_null_my_first_dbt_model_id"
    ]
