"""This package as a zip file that Python can import, for machines on which it is not installed."""

import hashlib
import io
import os
import zipfile
from pathlib import Path

from udf_registry import machine
from udf_registry.files import write_atomically

ROOT = Path(__file__).parent.parent


def environment() -> dict[str, str]:
    """For a Python process that is to import this copy, which may lie in a zip file."""
    if ROOT.is_dir():
        return dict(os.environ)
    paths = [os.path.abspath(ROOT), os.environ.get("PYTHONPATH")]
    return os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, paths))}


def package_zip() -> Path:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for path in sorted(Path(__file__).parent.rglob("*.py")):
            archive.writestr(zipfile.ZipInfo(path.relative_to(ROOT).as_posix()), path.read_bytes())
    digest = hashlib.sha256(content.getvalue()).hexdigest()[:16]
    path = machine.cache_folder() / "packages" / f"udf_registry-{digest}.zip"
    if not path.exists():
        write_atomically(path, content.getvalue())
    return path
