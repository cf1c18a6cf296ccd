"""The manual's examples. A block that begins with a file's path is that file, and any other SQL is a query."""

import json
import re
import shlex
import shutil

import click
import yaml

from docs.generate import PAGE, regenerated
from tests.helpers import PAGES, ROOT, blocks, write
from udf_registry.cli.main import main
from udf_registry.config import load_config
from udf_registry.functions.declarations import declarations
from udf_registry.runner.compiling import Compiler
from udf_registry.runner.connection import Live
from udf_registry.runner.execution import Executor
from udf_registry.runner.project import Project

FILE = re.compile(r"(?:--|#) (\S+\.(?:sql|yml))\n")


def test_the_reference_is_that_of_the_declarations():
    assert PAGE.read_text() == regenerated()


def test_every_command_is_documented_and_every_documented_one_is_right():
    text = "\n".join(page.read_text() for page in PAGES)
    assert [name for name in main.commands if f"runner {name}" not in text] == []
    lines = re.findall(r"^(?:\$ )?runner (.*?)(?:\s+#.*)?$", "\n".join(blocks("sh") + blocks("console")), re.MULTILINE)
    assert len(lines) > 10
    for line in lines:
        command, words = main, shlex.split(line)
        while isinstance(command, click.Group):
            command = command.commands[words.pop(0)]
        command.make_context(command.name, words)
    for page in PAGES:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_each_runner_yml_is_valid(tmp_path, monkeypatch):
    for name in re.findall(r"env_var\('(\w+)'\)", "".join(blocks("yaml"))):
        monkeypatch.setenv(name, "made-up")
    found = [block for block in blocks("yaml") if block.startswith("# runner.yml")]
    assert len(found) > 3
    for block in found:
        for target in (None, *yaml.safe_load(block).get("targets", {})):
            declarations(load_config(write(tmp_path, {"runner.yml": block}), target))


def test_the_models_queries_and_python_run(site, checkpoint, monkeypatch):
    for folder in ("sql", "macros"):
        shutil.copytree(ROOT / folder, site.root / folder, ignore=shutil.ignore_patterns("*.yml", "ticket_[qr]*"))
    files = {found[1]: block for block in blocks("sql") + blocks("yaml") if (found := FILE.match(block))}
    del files["runner.yml"]
    tiny = {"+base_model": str(checkpoint("bert", "sequence")), "+min_accuracy": 0, "+epochs": 1}
    settings = json.loads((site.root / "runner.yml").read_text()) | {"vars": {"min_score": 0.5}, "models": tiny}
    data = {"data/tickets.csv": "id,body\n1,Hello\n", "data/manuals/kettle.txt": "Descale it monthly. Use vinegar."}
    built = site.built(files | data | {"runner.yml": json.dumps(settings)})
    assert {name.rpartition("/")[2][:-4] for name in files if name.endswith(".sql")} <= built.keys()

    site.open()
    compiler = Compiler(Project(site.workspace.config), Live(Executor(site.workspace)))
    for block in blocks("sql"):
        if not FILE.match(block):
            site.planned(compiler.statement("docs", block))
            assert site.columns, block
    monkeypatch.chdir(site.root)
    for block in blocks("python"):
        if "udf_registry" in block:
            exec(block, {"my_spark": site.spark})
