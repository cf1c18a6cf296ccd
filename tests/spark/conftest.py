"""One Spark session for all of these tests, and a new project in it for each."""

import itertools
import json

import pytest

from tests.helpers import write
from udf_registry.bootstrap import Workspace
from udf_registry.config import load_config
from udf_registry.names import Relation
from udf_registry.runner.build import build
from udf_registry.runner.execution import Executor
from udf_registry.runner.graph import Graph
from udf_registry.runner.project import Project
from udf_registry.runner.selection import select as choose
from udf_registry.spark.internals import items

_SCHEMAS = (f"s{number}" for number in itertools.count())

ECHO = """
import json, os, time
import mlflow, pyspark

with open({log!r}, "a") as file:
    file.write(json.dumps(["load", os.getpid()]) + "\\n")

class Echo(mlflow.pyfunc.PythonModel):
    def predict(self, context, model_input, params=None):
        texts = model_input.iloc[:, 0].tolist()
        if any("poison" in text for text in texts):
            raise ValueError("cannot stomach it")
        time.sleep({pause} * len(texts))
        with open({log!r}, "a") as file:
            if (task := pyspark.TaskContext.get()) and "gpu" in task.resources():
                file.write(json.dumps(["gpu", task.resources()["gpu"].addresses[0]]) + "\\n")
            file.writelines(json.dumps(["text", text]) + "\\n" for text in texts)
        return [{mark!r} + text.upper() for text in texts]

mlflow.models.set_model(Echo())
"""


class Echo:
    """An MLflow model with no signature that shouts its input, and writes down each load and each text."""

    def __init__(self, folder, mark="", pause=0):
        import mlflow

        self.log, self.folder = folder / "log", folder / "model"
        write(folder, {"echo.py": ECHO.format(log=str(self.log), mark=mark, pause=pause)})
        mlflow.pyfunc.save_model(self.folder, python_model=str(folder / "echo.py"), pip_requirements=[])
        self.log.write_text("")

    def events(self, event):
        lines = [json.loads(line) for line in self.log.read_text().splitlines()]
        return sorted(value for kind, value in lines if kind == event)

    def take(self, event="text"):
        """What was written down since the last call."""
        found = self.events(event)
        self.log.write_text("")
        return found


class Site:
    """A project whose commands run in the shared session."""

    def __init__(self, root, functions, files=None, **settings):
        self.root, self.schema = root, next(_SCHEMAS)
        self.configure(functions, **settings)
        write(root, files or {})

    def configure(self, functions, **settings):
        write(
            self.root,
            {"runner.yml": json.dumps({"schema": self.schema, "functions": functions} | settings, default=str)},
        )
        self.open()

    def open(self, target=None):
        """As a new command would: with an empty catalog."""
        config = load_config(self.root, target)
        self.workspace = Workspace(config)
        self.spark = self.workspace.spark
        catalog = self.spark._jsparkSession.sharedState().externalCatalog()
        for schema in items(catalog.listDatabases()):
            for name in items(catalog.listTables(schema)):
                self.workspace.warehouse.entries.remove(Relation(schema, name))

    def build(self, files=None, target=None, use_cache=True, select=(), kinds=(), full_refresh=False):
        write(self.root, files or {})
        self.open(target)
        graph = Graph(Project(self.workspace.config, self.workspace.models))
        chosen = [node for node in choose(graph, select, ()) if not kinds or node.kind in kinds]
        built = build(graph, chosen, Executor(self.workspace, use_cache), full_refresh)
        return {node.name: result for node, result in built}

    def built(self, files=None, **options):
        """A build in which nothing may fail."""
        results = self.build(files, **options)
        assert [(name, result.message) for name, result in results.items() if result.failed] == []
        return results

    def rows(self, name):
        """As a later command reads them."""
        self.open()
        return sorted(self.plain(f"select * from {name}"), key=repr)

    def planned(self, sql, use_cache=True):
        """As `runner query` runs it. Its columns and its account of inference are kept."""
        self.account = []
        with Executor(self.workspace, use_cache).run(sql, self.account) as frame:
            self.columns = frame.dtypes
            return [tuple(row) for row in frame.collect()]

    def plain(self, sql):
        """Straight through Spark, as in a notebook."""
        self.workspace.make_ready(sql)
        return [tuple(row) for row in self.spark.sql(sql).collect()]


@pytest.fixture(autouse=True, scope="module")
def _conversions_stay_out_of_the_machines_cache(tiny_cache):
    """Spark's workers inherit the setting from the first test that starts the JVM."""


@pytest.fixture(scope="session")
def tiny_functions(checkpoint):
    return {
        "translate": {"model": checkpoint("t5")},
        "summarize": {"model": checkpoint("bart")},
        "ner": {"model": checkpoint("bert", "tokens")},
        "classify": {"model": checkpoint("distilbert", "sequence")},
        "sentiment": {"model": checkpoint("distilbert", "sequence")},
        "zero_shot": {"model": checkpoint("bert", "nli")},
        "answer": {"model": checkpoint("bert", "spans")},
        "embed": {"model": checkpoint("bert", "vector")},
    }


@pytest.fixture(scope="session")
def shared_echo(tmp_path_factory):
    return Echo(tmp_path_factory.mktemp("echo"))


@pytest.fixture
def echo(shared_echo):
    shared_echo.take()
    return shared_echo


@pytest.fixture
def site(tmp_path, tiny_functions, echo):
    return Site(tmp_path / "my prøject", tiny_functions | {"shout": {"task": "classify", "model": echo.folder}})
