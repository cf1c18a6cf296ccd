"""A long build that is stopped loses at most one slice, and leaves no process."""

import json
import signal
import subprocess
import time

import psutil

from tests.helpers import RUNNER, query, results, runner, write
from tests.spark.conftest import Echo

ROWS, PAUSE, SLICE = 600, 0.04, 2


def test_a_build_goes_on_after_kill_and_ctrl_c(tmp_path):
    echo = Echo(tmp_path / "echo", pause=PAUSE)
    settings = {
        "slice_seconds": SLICE,
        "spark": {"spark.master": "local[2]"},
        "functions": {"classify": {"model": str(echo.folder)}},
    }
    sql = f"select id, classify(concat('a fairly short text, number ', id)) as c from range({ROWS})"
    root = write(tmp_path / "p", {"runner.yml": json.dumps(settings), "sql/m.sql": sql})

    def commits():
        return len(list(root.glob("warehouse/cache/*/_delta_log/0*.json")))

    seen = set()
    for stop, code in ((signal.SIGKILL, -9), (signal.SIGINT, 130)):
        enough = commits() + 2
        with subprocess.Popen([RUNNER, "build", "--project-dir", root], stderr=subprocess.PIPE, text=True) as build:
            while commits() < enough:
                assert build.poll() is None, build.stderr.read()
                time.sleep(0.1)
            time.sleep(1)
            started = psutil.Process(build.pid).children(recursive=True)
            build.send_signal(stop)
            assert build.wait(60) == code
            assert "Traceback" not in build.stderr.read()
        assert len(started) >= 3  # The JVM, the daemon and a worker.
        alive = psutil.wait_procs(started, timeout=20)[1]
        assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []
        texts = echo.take()
        assert len(seen.intersection(texts)) <= 1.5 * 2 * SLICE / PAUSE
        seen.update(texts)

    done = runner(root, "build")
    assert done.returncode == 0, done.stderr
    texts = echo.take()
    (count,) = results(root)["m"]["inference"]
    assert (count["inferred"], count["cached"]) == (len(texts), ROWS - len(texts))
    assert 0 < len(texts) < ROWS
    assert len(seen.intersection(texts)) <= 1.5 * 2 * SLICE / PAUSE
    assert f"classify: 0 of {len(texts)}" in done.stderr
    assert query(root, "select count(*) as n from m where c = concat('A FAIRLY SHORT TEXT, NUMBER ', id)") == [
        {"n": ROWS}
    ]
