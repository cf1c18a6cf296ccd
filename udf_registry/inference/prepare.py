"""Making a checkpoint ready to load, once a machine. Run as a module, this is the converting process."""

import logging
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

from udf_registry import machine, packaging
from udf_registry.errors import ProjectError, brief
from udf_registry.inference.checkpoints import fetch
from udf_registry.inference.spec import ModelSpec

log = logging.getLogger(__name__)
_LAYOUT = 2  # Raise it when what `export` writes changes.


def prepare(spec: ModelSpec) -> Path:
    """The folder with the model's manifest, tokenizer and converted weights. It is whole or absent."""
    folder = _folder(spec)
    if folder.is_dir():
        return folder
    log.info("Preparing %s, once for this machine", spec.checkpoint.name)
    job = pickle.dumps((spec, fetch(spec.checkpoint)))
    # In a process of its own, so that torch and the unconverted weights never stay in this one's memory.
    command = [sys.executable, "-m", __name__]
    done = subprocess.run(command, input=job, capture_output=True, check=False, env=packaging.environment())
    log.debug("%s", done.stderr.decode(errors="replace"))
    if done.returncode:
        lines = done.stdout.decode(errors="replace").strip().splitlines()
        cause = lines[-1] if lines else f"its conversion ended with status {done.returncode}"
        raise ProjectError(f"model '{spec.checkpoint.name}' cannot be used: {cause}")
    return folder


def _folder(spec: ModelSpec) -> Path:
    form = "torch" if spec.force_torch else spec.precision
    return machine.model_folder() / f"{spec.checkpoint.version}-{spec.kind}-{form}-{_LAYOUT}"


def convert(spec: ModelSpec, source: Path) -> None:
    """In this process."""
    folder = _folder(spec)
    # The lock is held here, not by the caller: if the caller is killed, this process may still be writing.
    with FileLock(f"{folder}.lock"):
        if folder.is_dir():
            return
        from udf_registry.inference.export import export

        draft = Path(f"{folder}.draft")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        export(spec, source, draft)
        draft.rename(folder)


if __name__ == "__main__":
    try:
        convert(*pickle.load(sys.stdin.buffer))
    except Exception as error:
        sys.stdout.write(f"\n{brief(error)}\n")
        raise
