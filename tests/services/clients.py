"""`runner serve`, and real clients of it."""

import os
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path
from types import SimpleNamespace

import pyspark
from pyhive import hive
from TCLIService import ttypes

from tests.helpers import RUNNER, free_port, running

PASSWORD = "sesame-41c7"


@contextmanager
def serve(root, **environment):
    port = free_port()
    with running(
        [RUNNER, "serve", "--port", port, "--project-dir", root], port, root / "serve.log", **environment
    ) as process:
        yield SimpleNamespace(root=root, port=port, process=process)


def connect(server, password=PASSWORD):
    return closing(
        hive.connect(
            "127.0.0.1", server.port, username="analyst", password=password, auth="CUSTOM", database="analytics"
        )
    )


def rows(connection, sql):
    with closing(connection.cursor()) as cursor:
        cursor.execute(sql)
        return cursor.fetchall()


def metadata(connection, call, **request):
    cursor = connection.cursor()
    asked = getattr(ttypes, f"T{call}Req")(connection.sessionHandle, schemaName="analytics", **request)
    cursor._operationHandle = getattr(connection.client, call)(asked).operationHandle
    cursor._state = cursor._STATE_RUNNING
    return cursor.fetchall()


def beeline(url, password, sql):
    command = [Path(pyspark.__file__).with_name("bin") / "beeline", "-u", url, "-n", "analyst", "-p", password]
    command += ["--silent=true", "--outputformat=csv2", "-e", sql]
    environment = os.environ | {"SPARK_HOME": str(Path(pyspark.__file__).parent)}
    return subprocess.run(
        command, capture_output=True, text=True, env=environment, stdin=subprocess.DEVNULL, timeout=120
    )
