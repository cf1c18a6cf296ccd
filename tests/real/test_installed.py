"""The package as a newcomer gets it: installed in a new environment, with the example and the default models."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests import helpers
from tests.helpers import NO_NETWORK, ROOT, results, runner
from tests.services import clients
from tests.services.clients import PASSWORD, connect, rows, serve

UV = Path(sys.executable).with_name("uv")


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Installs the requirement, makes its `runner` the one under test, and gives a new project."""

    def install(requirement):
        for name in ("PYSPARK_PYTHON", "PYTHONDONTWRITEBYTECODE"):
            monkeypatch.delenv(name, raising=False)
        subprocess.run([UV, "venv", "-q", "--python", sys.executable, tmp_path / "env"], check=True)
        command = [UV, "pip", "install", "-q", "--python", tmp_path / "env/bin/python", "-c", ROOT / "constraints.txt"]
        subprocess.run([*command, requirement], check=True)
        for module in (helpers, clients):
            monkeypatch.setattr(module, "RUNNER", str(tmp_path / "env/bin/runner"))
        monkeypatch.chdir(tmp_path)
        subprocess.run([helpers.RUNNER, "init", "first place"], check=True)
        return tmp_path / "first place"

    return install


def test_from_a_wheel_the_example_builds_and_then_builds_moved_and_offline(start, tmp_path):
    subprocess.run([UV, "build", "-q", "--wheel", "-o", tmp_path, ROOT], check=True)
    project = start(next(tmp_path.glob("*.whl")))
    done = runner(project, "build")
    assert done.returncode == 0, done.stderr
    assert "body_fr" in done.stdout
    inferred = {each["function"]: each["inferred"] for each in results(project)["message_insights"]["inference"]}
    assert inferred == dict.fromkeys(("translate", "summarize", "ner", "classify"), 58)

    project = project.rename(tmp_path / "déménagé 100%")
    with (project / "sql/seeds/tickets.csv").open("a") as file:
        file.write("131,2026-12-01,chat,I love the shop in Oslo.\n")
    done = runner(project, "build", **NO_NETWORK)
    assert (done.returncode, "is up to date" in done.stderr) == (0, True), done.stderr
    with serve(project, RUNNER_PASSWORD=PASSWORD, **NO_NETWORK) as server, connect(server) as connection:
        columns = "mood, gist = body, entities[0].word, body_fr, ticket_router('The courier lost my box.').label"
        ((*found, french, team),) = rows(
            connection, f"select {columns} from message_insights where message_id = 'ticket-131'"
        )
    assert (found, "Oslo" in french, team) == (["POSITIVE", True, "Oslo"], True, "delivery")


def test_from_a_git_url_it_builds_and_serves(start):
    project = start(f"git+{ROOT.as_uri()}")
    done = runner(project, "build", "-s", "+stg_reviews")
    assert done.returncode == 0, done.stderr
    with serve(project, RUNNER_PASSWORD=PASSWORD) as server, connect(server) as connection:
        assert rows(connection, "select sentiment(body).label from stg_reviews where review_id = 501") == [
            ("POSITIVE",)
        ]
