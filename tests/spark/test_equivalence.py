"""Generated queries give the same result with and without the planner, whatever the cache holds."""

import os
import shutil
from dataclasses import replace

import pytest
from pyspark.sql import Row

from tests.spark.conftest import Site
from tests.spark.queries import TABLE, Queries

SEEDS = range(int(os.environ.get("EQUIVALENCE_QUERIES", "8")))


@pytest.fixture(scope="module")
def facts(tmp_path_factory, tiny_functions, shared_echo):
    """A site whose own cache is partly filled."""
    functions = tiny_functions | {"shout": {"task": "classify", "model": shared_echo.folder}}
    site = Site(tmp_path_factory.mktemp("equivalence"), functions)
    site.spark.sql(TABLE).createOrReplaceTempView("facts")
    site.planned("select shout(x), shout(n), ner(x), classify(x) from facts where id < 4")
    return site


def rounded(value):
    if isinstance(value, Row | tuple | list):
        return [rounded(each) for each in value]
    return round(value, 2) if isinstance(value, float) else value


@pytest.mark.parametrize("seed", SEEDS)
def test_same_rows_order_names_and_types(facts, tmp_path, caplog, seed):
    sql, ordered = Queries(seed).query()
    arrange = rounded if ordered else lambda rows: sorted(rounded(rows), key=repr)
    expected = arrange(facts.plain(sql))
    config = facts.workspace.config
    shutil.copytree(config.warehouse / "cache", tmp_path / "partial/cache")
    try:
        for state, folder in (("cold", "new"), ("full", "new"), ("partial", "partial")):
            facts.workspace.config = replace(config, warehouse=tmp_path / folder)
            assert arrange(facts.planned(sql)) == expected, f"{state}: {sql}"
            assert facts.columns == facts.spark.sql(sql).dtypes
            assert state != "full" or not any(each.inferred for each in facts.account)
    finally:
        facts.workspace.config = config
    assert not caplog.messages, sql
