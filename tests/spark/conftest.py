"""One Spark session for all of these tests, and a new project in it for each."""

import itertools
import json

import pytest

from tests.helpers import write
from udf_registry.bootstrap import Workspace
from udf_registry.config import load_config
from udf_registry.runner.build import build
from udf_registry.runner.execution import Executor
from udf_registry.runner.project import Project

_SCHEMAS = (f"s{number}" for number in itertools.count())

ECHO = """
import json, os, time
import mlflow

with open({log!r}, "a") as file:
    file.write(json.dumps(["load", os.getpid()]) + "\\n")

class Echo(mlflow.pyfunc.PythonModel):
    def predict(self, context, model_input, params=None):
        texts = model_input.iloc[:, 0].tolist()
        if any("poison" in text for text in texts):
            raise ValueError("cannot stomach it")
        time.sleep({pause} * len(texts))
        with open({log!r}, "a") as file:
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

    def take(self, event="text"):
        """What was written down since the last call."""
        lines = [json.loads(line) for line in self.log.read_text().splitlines()]
        self.log.write_text("")
        return sorted(value for kind, value in lines if kind == event)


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
        for relation in self.spark.sql("show views").collect():
            if not relation.isTemporary:
                self.spark.sql(f"drop view `{relation.viewName}`")
        for relation in self.spark.sql("show tables").collect():
            if not relation.isTemporary:
                self.spark.sql(f"drop table `{relation.tableName}`")

    def build(self, files=None, target=None, use_cache=True):
        write(self.root, files or {})
        self.open(target)
        built = build(Project(self.workspace.config, self.workspace.models), Executor(self.workspace, use_cache))
        return {node.relation.name: result for node, result in built}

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
