"""A standalone cluster on loopback, with made-up GPUs, a metastore on PostgreSQL and a warehouse on S3."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pyspark
import pytest
from pyarrow.fs import S3FileSystem

from tests.helpers import ROOT, RUNNER, eventually, free_port, listens, program, query, results, runner, running, write
from tests.spark.conftest import Echo

SPARK = Path(pyspark.__file__).parent
ROWS, SECRET = 240, "only-for-this-test"
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
FILES = {
    "sql/texts.sql": f"select id, concat('the lid was cracked, order ', id) as body from range({ROWS})",
    "sql/m.sql": """{{ config(materialized='incremental', unique_key='id') }}
        select id, shout(body) as loud, to_json(ner(body).word) as names from {{ ref('texts') }} where id < {{ var('n') }}""",
    "sql/p.yml": "models: [{name: m, description: Shouts., columns: [{name: id, data_tests: [unique]}]}]",
}


def executor_python(folder, hidden=""):
    """A Python with our dependencies and without our package. `hidden` is one more that it lacks."""
    packages = next(path for path in sys.path if path.endswith("site-packages"))
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    for each in Path(packages).iterdir():
        if each.name != hidden and each.suffix != ".pth":
            (next(folder.glob("lib/*/site-packages")) / each.name).symlink_to(each)
    assert subprocess.run([folder / "bin/python", "-c", "import udf_registry"], cwd="/", capture_output=True).returncode
    return str(folder / "bin/python")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("cluster"), free_port()
    write(folder, {"gpus.sh": """#!/bin/sh\necho '{"name": "gpu", "addresses": ["'$GPU'"]}'"""})
    (folder / "gpus.sh").chmod(0o755)
    options = f"-Dspark.worker.resource.gpu.amount=1 -Dspark.worker.resource.gpu.discoveryScript={folder}/gpus.sh"
    shared = {"SPARK_HOME": SPARK, "SPARK_LOCAL_IP": "127.0.0.1", "SPARK_SCALA_VERSION": "2.13", "PYTHONPATH": ""}
    shared |= {"SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false", "SPARK_WORKER_OPTS": options}
    url = f"spark://127.0.0.1:{port}"

    def daemon(name, port, log, *arguments, **environment):
        command = [SPARK / "bin/spark-class", f"org.apache.spark.deploy.{name}", "--host", "127.0.0.1", "--port", port]
        return running([*command, "--webui-port", free_port(), *arguments], port, folder / log, **shared, **environment)

    with ExitStack() as stack:
        stack.enter_context(daemon("master.Master", port, "master.log"))
        sizes = ["--cores", 1, "--memory", "2g"]
        workers = [
            stack.enter_context(
                daemon("worker.Worker", free_port(), f"{n}.log", *sizes, "-d", folder / f"w{n}", url, GPU=n)
            )
            for n in range(2)
        ]
        eventually(lambda: (folder / "master.log").read_text().count("Registering worker") == 2)
        yield SimpleNamespace(url=url, workers=workers, python=executor_python(folder / "python"))


@pytest.fixture(scope="module")
def postgres():
    initdb = Path(program("initdb", *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)))
    user = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"] if os.geteuid() == 0 else []
    with tempfile.TemporaryDirectory() as name:
        folder, port = Path(name), free_port()
        folder.chmod(0o777)
        subprocess.run([*user, initdb, "-U", "hive", "-A", "trust", "-N", folder / "data"], cwd=folder, check=True, capture_output=True)  # fmt: skip
        command = [*user, initdb.resolve().with_name("postgres"), "-D", folder / "data", "-F", "-h", "127.0.0.1", "-p", port, "-k", folder]  # fmt: skip
        with running(command, port, folder / "log"):
            yield port


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    weed, folder = program("weed", ROOT / ".venv/programs/bin"), tmp_path_factory.mktemp("s3")
    # Each part also takes the port 10,000 above its own.
    free = (port for port in range(21000, 22000) if not listens(port) and not listens(port + 10000))
    ports = {part: next(free) for part in ("master", "volume", "filer", "s3")}
    command = [weed, "server", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3", "-s3.port.iceberg=0"]
    command += ["-master.volumeSizeLimitMB=64", "-volume.max=40", "-master.telemetry=false"]
    command += [f"-{part}.port={port}" for part, port in ports.items()]
    url = f"http://127.0.0.1:{ports['s3']}"
    with running(command, ports["s3"], folder / "log", AWS_ACCESS_KEY_ID="tester", AWS_SECRET_ACCESS_KEY=SECRET):
        client = S3FileSystem(
            access_key="tester", secret_key=SECRET, region="local", endpoint_override=url, allow_bucket_creation=True
        )
        client.create_dir("lake")
        yield url


def test_a_project_runs_unchanged_and_outlives_an_executor(cluster, postgres, s3, tmp_path, checkpoint):
    echo = Echo(tmp_path / "echo", pause=0.04)
    own = shutil.copytree(checkpoint("bert", "tokens"), tmp_path / "own")
    hadoop = {"fs.s3a.endpoint": s3, "fs.s3a.path.style.access": True, "fs.s3a.endpoint.region": "local"}
    hadoop |= {"fs.s3a.access.key": "tester", "fs.s3a.secret.key": SECRET}
    hadoop |= {"javax.jdo.option.ConnectionURL": f"jdbc:postgresql://127.0.0.1:{postgres}/postgres?user=hive"}
    hadoop |= {
        "javax.jdo.option.ConnectionDriverName": "org.postgresql.Driver",
        "datanucleus.schema.autoCreateAll": True,
    }
    spark = {"spark.master": cluster.url, "spark.pyspark.python": cluster.python}
    spark |= {f"spark.hadoop.{key}": value for key, value in hadoop.items()}
    settings = {
        "slice_seconds": 3,
        "vars": {"n": ROWS},
        "targets": {"far": {"warehouse": "s3a://lake/nlp", "spark": spark}},
    }
    settings["functions"] = {"shout": {"model": str(echo.folder)}, "ner": {"model": str(own), "device": "cpu"}}
    root = write(tmp_path / "p", FILES | {"runner.yml": json.dumps(settings)})

    with subprocess.Popen(
        [RUNNER, "build", "-t", "far", "--project-dir", root], stderr=subprocess.PIPE, text=True
    ) as build:
        eventually(lambda: build.poll() is not None or len(echo.events("gpu")) > 1, 400)
        assert build.poll() is None, build.stderr.read()
        # From here on, the executors cannot see the driver's copies of the models.
        hidden = {folder: folder.rename(f"{folder}-hidden") for folder in (own, echo.folder)}
        (executor,) = (each for each in cluster.workers[0].children() if each.name() == "java")
        executor.kill()
        assert build.wait(300) == 0, build.stderr.read()
    assert set(echo.events("gpu")) == {"0", "1"}
    assert "Lost executor" in (root / "target/runner.log").read_text()
    assert not list(root.glob("warehouse/**/*.parquet"))
    for folder, place in hidden.items():
        place.rename(folder)

    assert (done := runner(root, "build", "-t", "far", "-s", "m")).returncode == 0, done.stderr
    assert results(root)["m"]["message"] == f"merge, {ROWS} rows"
    assert [(each["inferred"], each["cached"]) for each in results(root)["m"]["inference"]] == [(0, ROWS)] * 2
    assert (done := runner(root, "build")).returncode == 0, done.stderr
    far, near = (query(root, "select * from m order by id", *target) for target in (("-t", "far"), ()))
    assert (len(far), far) == (ROWS, near)


def test_a_library_that_the_executors_lack_is_named(cluster, tmp_path):
    spark = {
        "spark.master": cluster.url,
        "spark.pyspark.python": executor_python(tmp_path / "python", hidden="sentencex"),
    }
    write(tmp_path, {"runner.yml": json.dumps({"warehouse": "shared", "spark": spark})})
    done = runner(tmp_path, "query", "select chunks('Hello.')")
    assert (done.returncode, done.stderr.splitlines()[-1][:40]) == (1, "Error: a Spark executor lacks sentencex.")


def test_a_master_that_is_away_gets_one_line(tmp_path):
    write(tmp_path, {"runner.yml": f"warehouse: shared\nspark: {{spark.master: 'spark://127.0.0.1:{free_port()}'}}"})
    done = runner(tmp_path, "query", "select 1")
    assert (done.returncode, "does not answer" in done.stderr, len(done.stderr.splitlines())) == (2, True, 1)
