from importlib import metadata

from tests.helpers import write
from udf_registry.config import load_config
from udf_registry.spark.java import find_java, needed_jars


def test_delta_resolves_where_the_maven_folder_holds_a_pom_without_its_jar(tmp_path, monkeypatch):
    version = metadata.version("delta-spark")
    write(tmp_path, {f".m2/repository/io/delta/delta-storage/{version}/delta-storage-{version}.pom": "<project/>"})
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", f"-Duser.home={tmp_path}")
    monkeypatch.setenv("UDF_REGISTRY_CACHE", str(tmp_path / "cache"))
    assert f"delta-storage-{version}.jar" in [jar.name for jar in needed_jars(find_java(), load_config(tmp_path))]
