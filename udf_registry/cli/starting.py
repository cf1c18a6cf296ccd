"""`runner init`."""

import shlex
import shutil
from pathlib import Path

from udf_registry.cli.common import say
from udf_registry.errors import ProjectError

_PARTS = ("runner.yml", "sql", "macros")


def start_project(folder: Path) -> None:
    example = Path(__file__).parents[1] / "example"  # In a checkout, it holds links to the example at the top.
    if taken := [name for name in (*_PARTS, "dbt_project.yml") if (folder / name).exists()]:
        raise ProjectError(f"{taken[0]} is already there. Choose another folder.", folder)
    folder.mkdir(parents=True, exist_ok=True)
    for name in _PARTS:
        if (example / name).is_dir():
            shutil.copytree(example / name, folder / name, copy_function=shutil.copyfile)
        else:
            shutil.copyfile(example / name, folder / name)
    with (folder / ".gitignore").open("a", encoding="utf-8") as ignored:
        ignored.write("\n" * bool(ignored.tell()) + "target/\nwarehouse/\n")
    say(f"Next: cd {shlex.quote(str(folder))} && runner build")
