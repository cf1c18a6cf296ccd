"""Rewrites the table of functions.md from the declarations: `make docs`."""

import re
from pathlib import Path

from udf_registry.functions.declarations import TASKS, usage

PAGE = Path(__file__).with_name("functions.md")


def regenerated() -> str:
    lines = ["| Call | Returns | Does | Default model |", "|---|---|---|---|"]
    for task in TASKS.values():
        model = task.checkpoint.name if task.checkpoint else f"that of `{task.over}`" if task.over else "none"
        defaults = "".join(
            f" `{each.name}` is {each.default!r} unless given." for each in task.parameters if each.default
        )
        lines.append(f"| `{usage(task.name, task.parameters)}` | `{task.returns}` | {task.doc}{defaults} | {model} |")
    table = "\n".join(lines)
    return re.sub(r"(?s)(?<=make docs -->\n).*?(?=\n\n)", lambda _: table, PAGE.read_text(encoding="utf-8"), count=1)


if __name__ == "__main__":
    PAGE.write_text(regenerated(), encoding="utf-8")
