"""Which tests guard which node, and what must end before each step may begin."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from udf_registry.runner.graph import Graph, in_order, reach
from udf_registry.runner.nodes import Check, Node, Stored, is_built, is_classifier


@dataclass(eq=False)
class Step:
    node: Stored | None
    builds: bool = False
    checks: list[Check] = field(default_factory=list)
    parents: list["Step"] = field(default_factory=list)  # It is skipped if one of these fails.
    after: list["Step"] = field(default_factory=list)  # It only waits for these.


def plan_steps(graph: Graph, chosen: Sequence[Node]) -> list[Step]:
    """One for every node, chosen or not, so that order and failure pass through those that are not."""
    built = {node for node in chosen if is_built(node)}
    checks = [node for node in chosen if isinstance(node, Check)]
    position = {node: index for index, node in enumerate(_with_subjects_last(graph, checks))}
    steps = {node: Step(node, node in built) for node in position}
    if built:  # Tests alone skip nothing.
        for node, step in steps.items():
            step.parents = [steps[parent] for parent in node.parents]
    loose = []
    for check in checks:
        if not check.parents:
            loose.append(Step(None, checks=[check]))
            continue
        last = max([node for node in check.parents if node in built] or check.parents, key=position.__getitem__)
        if is_classifier(last) and last.name in check.functions:  # It needs the function, which comes after the table.
            loose.append(Step(None, checks=[check], parents=[steps[node] for node in check.parents]))
            continue
        steps[last].checks.append(check)
        steps[last].after += [steps[node] for node in check.parents if position[node] < position[last]]
    return [*steps.values(), *loose]


def _with_subjects_last(graph: Graph, checks: list[Check]) -> list[Stored]:
    """A test of two tables guards the one that it is written under, unless the other is built from that one."""
    parents = {node: list(node.parents) for node in graph.stored}
    for check in checks:
        if check.subject is not None:
            parents[check.subject] += [
                node for node in check.parents if check.subject not in reach([node], parents.__getitem__)
            ]
    return in_order(parents)
