"""`runner docs`, in Chromium."""

import json

from click.testing import CliRunner
from playwright.sync_api import sync_playwright

from tests.helpers import program, write
from udf_registry.cli.main import main

TEXT = "</pre><img src=x onerror=\"document.title='run'\"><script>document.title='run'</script> & more"


def test_the_page_shows_the_project_and_keeps_text_as_text(tmp_path):
    chromium = program("chromium")
    inference = {"function": "ner", "model": TEXT, "inferred": 1200, "cached": 3, "failed": 0, "seconds": 4.0}
    ran = [
        {"unique_id": "model.p.a", "status": "success", "message": "table", "execution_time": 5, "inference": [inference], "columns": {"id": "int", TEXT: "string"}},
        {"unique_id": "test.p.unique_a_id", "status": "fail", "message": TEXT, "execution_time": 1},
    ]  # fmt: skip
    note = {
        "version": "3",
        "labels": [TEXT, "b"],
        "confusion": [[0, 1, 2]],
        "epochs": [{"accuracy": 0.875, "macro_f1": 0.5}],
    }
    note |= {"held_out_rows": 16, "trained_rows": 64, "baseline": 0.5, "base_model": "base", "seconds": 9}
    described = {
        "name": "a",
        "description": TEXT,
        "columns": [{"name": "id", "description": "The key.", "tests": ["unique"]}],
    }
    root = write(tmp_path / "p", {
        "sql/a.sql": f"select ner('{TEXT}')",
        "sql/b.sql": "select * from {{ ref('a') }}",
        "sql/p.yml": json.dumps({"models": [described]}),
        "target/run_results.json": json.dumps({"metadata": {"generated_at": "2026-01-02T03:04"}, "elapsed_time": 6, "results": ran}),
        "warehouse/analytics.db/router.classifier": json.dumps(note),
    })  # fmt: skip
    done = CliRunner().invoke(main, ["docs", "--project-dir", str(root)])
    assert done.exit_code == 0, done.stderr

    flags = ["--disable-gpu", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        page, requests = playwright.chromium.launch(executable_path=chromium, args=flags).new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((root / "target/index.html").as_uri())
        assert (page.title(), page.locator("img, script").count(), len(requests)) == ("p", 0, 1)
        assert page.locator("[id='model.p.a']").inner_text().count(TEXT) == 4
        assert "id\tint\tThe key." in page.locator("[id='model.p.a']").inner_text()
        assert "1,200" in page.locator("#inference").inner_text()
        assert "87.5% accuracy" in page.locator("[id='classifier.router']").inner_text()
        first, second = (box.bounding_box() for box in page.locator("svg rect").all())
        assert first["x"] + first["width"] < second["x"]
        page.locator("svg a").last.click()
        assert page.locator("section:target h3").inner_text() == "b"
