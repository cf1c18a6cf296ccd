"""runner.lock: the hub commit of each model that the user named, recorded at first use."""

from pathlib import Path

import yaml

from udf_registry.files import Section, read_yaml, validate, write_atomically
from udf_registry.inference.checkpoints import from_hub
from udf_registry.inference.spec import Checkpoint

FILE = "runner.lock"
_HEADER = "# The commit in use for each hub model. Commit this file; delete a line to move to the newest.\n"


class _Lock(Section):
    models: dict[str, str] = {}


def locked(root: Path, name: str, revision: str | None) -> Checkpoint:
    key = f"{name}@{revision}" if revision else name
    if key not in _read(root):
        found = from_hub(name, revision)
        write_atomically(root / FILE, _HEADER + yaml.safe_dump({"models": _read(root) | {key: found.version}}))
    return Checkpoint(name, _read(root)[key])


def _read(root: Path) -> dict[str, str]:
    path = root / FILE
    return validate(_Lock, read_yaml(path, FILE), FILE).models if path.exists() else {}
