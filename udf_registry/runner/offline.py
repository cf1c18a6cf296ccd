"""What `runner compile` knows of the warehouse without Spark."""

from udf_registry.catalog.store import Store
from udf_registry.config import Config
from udf_registry.names import Relation
from udf_registry.places import Place
from udf_registry.runner.compiling import NeedsSpark
from udf_registry.runner.jinja_names import Column, Rows
from udf_registry.runner.nodes import Source


class Offline:
    def __init__(self, config: Config) -> None:
        self._store = Store(Place(config.storage))

    def has_rows(self, relation: Relation) -> bool:
        return isinstance(self._store.read(relation), int)

    def query(self, sql: str) -> Rows:
        raise NeedsSpark

    def columns(self, sql: str) -> list[Column]:
        raise NeedsSpark

    def open(self, source: Source) -> None:
        """Its name is all that is needed."""
