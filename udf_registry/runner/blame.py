"""An error in compiled SQL, told of the line in the user's own file."""

import re
from difflib import SequenceMatcher

from udf_registry.runner.nodes import Node
from udf_registry.runner.project import Project
from udf_registry.spark.errors import explain, line_of


def blame(project: Project, node: Node, error: BaseException, sql: str) -> str:
    cause = explain(error).removeprefix(f"{node.path}: ")
    return f"{node.path}: {cause}{pointer(error, sql, project.texts.get(node.path, ''))}"


def pointer(error: BaseException, sql: str, source: str) -> str:
    """A line to add to the cause, or nothing. A macro's SQL is shown under the line that is most like it."""
    compiled, own = (text.replace("\r\n", "\n").split("\n") for text in (sql, source))
    if (line := line_of(error)) is None or not sql or line > len(compiled):
        return ""
    wanted = compiled[line - 1]
    if not source:
        return f"\n  {wanted.strip()[:200]}"
    blocks = SequenceMatcher(None, compiled, own, autojunk=False).get_opcodes()
    how, start, _, first, last = next(block for block in blocks if block[1] < line <= block[2])
    if how == "equal":
        index = first + line - 1 - start
    else:  # Only a line with Jinja, or one in a loop, can have become it.
        near = [i for i in range(first, last) if re.search(r"{{-?(?!\s*config\()", own[i])] or range(len(own))
        index = max(near, key=lambda i: SequenceMatcher(None, wanted, own[i]).ratio())
    became = f"\n  compiled: {wanted.strip()[:200]}" if own[index].strip() != wanted.strip() else ""
    return f"\n  line {index + 1}: {own[index].strip()[:200]}{became}"
