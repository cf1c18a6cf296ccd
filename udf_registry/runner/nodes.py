"""The things that a project consists of."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

from udf_registry.names import Relation
from udf_registry.runner.configs import CheckConfig, ModelConfig, NodeConfig, SeedConfig
from udf_registry.runner.properties import RelationProperties, SourceTable


@dataclass(eq=False, kw_only=True, repr=False)
class Node:
    kind: ClassVar[str]
    name: str
    path: str  # From the project's folder.
    fqn: tuple[str, ...]  # The project, the folders and the name.
    config: NodeConfig
    parents: list["Stored"] = field(default_factory=list)
    functions: set[str] = field(default_factory=set)

    @property
    def unique_id(self) -> str:
        return f"{self.kind}.{self.fqn[0]}.{self.name}"

    def __repr__(self) -> str:
        return self.unique_id


@dataclass(eq=False, kw_only=True, repr=False)
class Stored(Node):
    """A node that SQL can read."""

    relation: Relation
    properties: RelationProperties

    @property
    def comment(self) -> str:
        return self.properties.description.strip()

    @property
    def column_comments(self) -> dict[str, str]:
        described = (column for column in self.properties.columns if column.description.strip())
        return {column.name.lower(): column.description.strip() for column in described}


@dataclass(eq=False, kw_only=True, repr=False)
class Model(Stored):
    kind = "model"
    config: ModelConfig


@dataclass(eq=False, kw_only=True, repr=False)
class Seed(Stored):
    kind = "seed"
    config: SeedConfig


@dataclass(eq=False, kw_only=True, repr=False)
class Source(Stored):
    """Its name is `source.table`."""

    kind = "source"
    properties: SourceTable


@dataclass(eq=False, kw_only=True, repr=False)
class Check(Node):
    """A data test: a file with a query for the offending rows, or a macro that writes one for its `subject`."""

    kind = "test"
    config: CheckConfig
    subject: Stored | None = None
    macro: str = ""
    arguments: dict[str, Any] = field(default_factory=dict)


def is_ephemeral(node: Node) -> bool:
    return isinstance(node, Model) and node.config.materialized == "ephemeral"


def is_classifier(node: Node) -> bool:
    return isinstance(node, Model) and node.config.materialized == "classifier"


def is_built(node: Node) -> bool:
    return isinstance(node, Model | Seed) and not is_ephemeral(node)
