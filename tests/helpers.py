import json
import os
import subprocess
import sys
from pathlib import Path

RUNNER = str(Path(sys.executable).with_name("runner"))
ROOT = Path(__file__).parent.parent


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
