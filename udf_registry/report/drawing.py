"""Where each node of the graph goes: in a column right of all its parents, and near them."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean

from udf_registry.runner.nodes import Stored

HEIGHT, _ROW, _GAP, _LETTER = 40, 54, 56, 7.9


@dataclass(frozen=True)
class Box:
    x: float
    y: float
    width: float


def lay_out(nodes: list[Stored]) -> dict[Stored, Box]:
    """`nodes` has parents first."""
    depth: dict[Stored, int] = {}
    columns: dict[int, list[Stored]] = defaultdict(list)
    for node in nodes:
        depth[node] = 1 + max((depth[parent] for parent in node.parents), default=-1)
        columns[depth[node]].append(node)
    boxes: dict[Stored, Box] = {}
    x = 2.0
    for _, column in sorted(columns.items()):
        width = 24 + _LETTER * max(10, *(len(node.name) for node in column))
        wanted = {node: fmean([boxes[parent].y for parent in node.parents] or [0]) for node in column}
        y = 2.0
        for node in sorted(column, key=lambda node: (wanted[node], node.name)):
            boxes[node] = Box(x, y := max(y, wanted[node]), width)
            y += _ROW
        x += width + _GAP
    return boxes
