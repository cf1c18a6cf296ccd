"""dbt-spark, from an environment of its own."""

import json
import os
import subprocess
from pathlib import Path

from udf_registry.config import load_config
from udf_registry.spark.java import find_java, needed_jars
from udf_registry.spark.settings import spark_settings

PROJECT = Path(__file__).with_name("project")
BIN = Path(__file__).parents[2] / ".venv/dbt/bin"


def session(root, tuned, threads=4):
    """A profile for Spark within dbt's process: with what Delta needs and no more, or with our settings."""
    config = load_config(root)
    ours = spark_settings(config, needed_jars(find_java(), config))
    needed = ("spark.sql.extensions", "spark.sql.catalog.", "spark.driver.extraClassPath", "spark.sql.warehouse.dir")
    private = ("spark.driver.host", "spark.driver.bindAddress", "spark.ui.")
    # dbt's catalog must outlive its process, and it has no use for our workers.
    unfit = ("spark.sql.catalogImplementation", "spark.python.")
    kept = {k: v for k, v in ours.items() if k.startswith(needed + private) or (tuned and not k.startswith(unfit))}
    return {"method": "session", "host": "NA", "server_side_parameters": kept, "threads": threads}


def dbt(root, profile, *arguments):
    outputs = {"default": {"type": "spark", "schema": "analytics"} | profile}
    (root / "profiles.yml").write_text(json.dumps({"shop": {"target": "default", "outputs": outputs}}))
    environment = os.environ | {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false"}
    command = [BIN / "dbt", *arguments, "--profiles-dir", root, "--no-use-colors"]
    done = subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-1000:]
    return done.stdout
