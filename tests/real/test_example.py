"""The example project, from the command line."""

import shutil

from tests.helpers import ROOT, query, results, runner

# A port on which nothing listens: any request fails at once.
NO_NETWORK = dict.fromkeys(("HF_ENDPOINT", "HTTPS_PROXY", "HTTP_PROXY"), "http://127.0.0.1:9")


def test_the_example_builds_and_then_builds_moved_and_offline(tmp_path):
    project = tmp_path / "first place"
    for folder in ("sql", "macros"):
        shutil.copytree(ROOT / folder, project / folder)
    shutil.copy(ROOT / "runner.yml", project)
    done = runner(project, "build")
    assert done.returncode == 0, done.stderr
    assert "body_fr" in done.stdout
    inference = results(project)["message_insights"]["inference"]
    assert {each["function"]: each["inferred"] for each in inference} == dict.fromkeys(
        ("translate", "summarize", "ner", "classify"), 58
    )

    project = project.rename(tmp_path / "déménagé 100%")
    with (project / "sql/seeds/tickets.csv").open("a") as file:
        file.write("131,2026-12-01,chat,I love the shop in Oslo.\n")
    done = runner(project, "build", **NO_NETWORK)
    assert done.returncode == 0, done.stderr
    (row,) = query(project, "select * from {{ ref('message_insights') }} where message_id = 'ticket-131'", **NO_NETWORK)
    assert (row["mood"], row["gist"], row["entities"][0]["word"]) == ("POSITIVE", row["body"], "Oslo")
    assert "à Oslo" in row["body_fr"] or "d'Oslo" in row["body_fr"]
