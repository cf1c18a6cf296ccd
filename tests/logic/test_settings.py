"""The JVM's options fit its heap on any machine."""

import re

import pytest

from tests.helpers import write
from udf_registry import machine
from udf_registry.config import load_config
from udf_registry.spark.settings import spark_settings


def sizes(root, spark="{}"):
    settings = spark_settings(load_config(write(root, {"runner.yml": f"spark: {spark}"})), [])
    found = re.findall(r"-X(m[ns])(\d+)m", settings["spark.driver.defaultJavaOptions"])
    return settings["spark.driver.memory"], {name: int(size) for name, size in found}


@pytest.mark.parametrize(("cores", "gigabytes"), [(1, 2), (8, 16), (96, 8), (192, 1024)])
def test_the_young_generation_leaves_room_for_the_old(tmp_path, monkeypatch, cores, gigabytes):
    monkeypatch.setattr(machine, "cores", lambda: cores)
    monkeypatch.setattr(machine, "memory", lambda: gigabytes * 2**30)
    heap, ours = sizes(tmp_path)
    assert 2 * ours["mn"] <= ours["ms"] <= int(heap.removesuffix("m"))


def test_a_heap_of_the_users_is_divided_by_the_jvm(tmp_path):
    assert sizes(tmp_path, "{spark.driver.memory: 512m}") == ("512m", {})
