"""A file or folder of the warehouse. This one is local; spark/storage.py has the same for object stores."""

import os
import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from udf_registry.files import write_atomically


@dataclass(frozen=True)
class Place:
    path: str

    def __truediv__(self, name: str) -> Self:
        return replace(self, path=f"{self.path}/{name}")

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    def names(self) -> list[str]:
        """Those in this folder, if it is one."""
        try:
            return sorted(os.listdir(self.path))
        except (FileNotFoundError, NotADirectoryError):
            return []

    def sizes(self) -> list[tuple[str, int]]:
        """The name and bytes of each file at any depth."""
        return [(path.name, path.stat().st_size) for path in Path(self.path).rglob("*") if path.is_file()]

    def read(self) -> str | None:
        try:
            return Path(self.path).read_bytes().decode()
        except (FileNotFoundError, NotADirectoryError):
            return None

    def write(self, text: str) -> None:
        write_atomically(Path(self.path), text)

    def copy_to(self, folder: Path) -> None:
        shutil.copytree(self.path, folder)

    def remove(self) -> None:
        """A folder is hidden first, so that a kill never leaves half of it under its own name."""
        path = Path(self.path)
        if not path.is_dir():
            path.unlink(missing_ok=True)
            return
        hidden = path.with_name(f".{path.name}.dropped")
        shutil.rmtree(hidden, ignore_errors=True)
        shutil.rmtree(path.rename(hidden))


def last_commit(table: Place) -> int | None:
    """A Delta table's version. A first write that was killed leaves a folder with none."""
    names = (table / "_delta_log").names()
    return max((int(name[:20]) for name in names if name[:20].isdigit() and name[20:] == ".json"), default=None)
