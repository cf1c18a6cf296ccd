import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

RUNNER = str(Path(sys.executable).with_name("runner"))
ROOT = Path(__file__).parent.parent
# A port on which nothing listens: any request fails at once.
NO_NETWORK = dict.fromkeys(("HF_ENDPOINT", "HTTPS_PROXY", "HTTP_PROXY"), "http://127.0.0.1:9")
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(language):
    """The manual's examples."""
    return [block for page in PAGES for block in re.findall(rf"(?s)```{language}\n(.*?)```", page.read_text())]


def program(name, *folders):
    """Its path. Where it is missing the test is skipped, but in CI it fails."""
    found = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed; .ci/run shows how to get it")
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def eventually(probe, seconds=60):
    """The probe's first true result."""
    deadline = time.monotonic() + seconds
    while not (found := probe()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.2)
    return found


def listens(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(command, port, log, **environment):
    """A server, once it listens. It and all that it started are ended afterwards."""
    with log.open("w") as output:
        environment = os.environ | {name: str(value) for name, value in environment.items()}
        process = psutil.Popen(
            list(map(str, command)), stdout=output, stderr=subprocess.STDOUT, env=environment, cwd=log.parent
        )
    try:
        eventually(lambda: process.poll() is not None or listens(port), 180)
        assert process.poll() is None, log.read_text()[-3000:]
        yield process
    finally:
        if process.poll() is None:
            family = [process, *process.children(recursive=True)]
            process.terminate()
            for survivor in psutil.wait_procs(family, timeout=8)[1]:
                survivor.kill()


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return root


def runner(root, *arguments, **environment):
    """The installed command, in a process of its own."""
    command = [RUNNER, *arguments, "--project-dir", str(root)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment, timeout=900)


def query(root, sql, *arguments, **environment):
    done = runner(root, "query", sql, "--format", "json", *arguments, **environment)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def results(root):
    """run_results.json, by the name of each node."""
    document = json.loads((root / "target" / "run_results.json").read_text())
    return {result["unique_id"].split(".")[-1]: result for result in document["results"]}
