"""The folder that holds the tables and views: `<schema>.db/<name>/` is a Delta table, `<schema>.db/<name>.sql` a view.

Where both exist the view counts. So a change of kind takes effect in one step: writing or deleting the view's file.
"""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession

from udf_registry.files import remove_atomically, write_atomically
from udf_registry.names import Relation, identifier, literal
from udf_registry.spark import delta
from udf_registry.spark.errors import explain

log = logging.getLogger(__name__)


class Warehouse:
    def __init__(self, spark: SparkSession, folder: Path) -> None:
        self._spark, self._folder = spark, folder
        self._attached: dict[Relation, str] = {}  # To "table" or "view".
        self._schemas: set[str] = set()

    def use(self, schema: str) -> None:
        self._create_schema(schema)
        self._spark.catalog.setCurrentDatabase(schema)

    def relations(self) -> dict[Relation, str | None]:
        """Each stored relation, with its SQL if it is a view."""
        found: dict[Relation, str | None] = {}
        for folder in filter(delta.exists, self._folder.glob("*.db/[!.]*/")):
            found[Relation(folder.parent.stem, folder.name)] = None
        for path in self._folder.glob("*.db/*.sql"):
            found[Relation(path.parent.stem, path.stem)] = path.read_bytes().decode()
        return found

    def named_in(self, sql: str | None) -> dict[Relation, str | None]:
        """The relations that the SQL may read (for None, all), each after those that it reads itself."""
        stored = self.relations()
        seen: set[Relation] = set()
        ordered: dict[Relation, str | None] = {}

        def visit(text: str | None) -> None:
            words = set(re.findall(r"\w+", (text or "").lower()))
            for relation, view in stored.items():
                if relation not in seen and (text is None or relation.name in words or "identifier" in words):
                    seen.add(relation)
                    if view:
                        visit(view)
                    ordered[relation] = view

        visit(sql)
        return ordered

    def attach(self, relations: dict[Relation, str | None]) -> None:
        """Makes them known to this session. One that no longer works must not keep the others from use."""
        waiting = {relation: view for relation, view in relations.items() if relation not in self._attached}
        problems = {}
        for relation, view in waiting.items():
            try:
                self._attach(relation, view)
            except PySparkException as error:
                problems[relation] = explain(error)
        if 0 < len(problems) < len(waiting):  # A word that only looks like a name can mislead the order.
            self.attach(relations)
            return
        for relation, cause in problems.items():
            log.warning("%s.%s cannot be opened: %s", *relation, cause)

    def publish_table(self, relation: Relation, frame: DataFrame) -> int:
        """Replaces the table in one Delta commit, and returns its number of rows."""
        delta.write(frame, self._path(relation), "overwrite", overwriteSchema="true", partitionOverwriteMode="static")
        self._path(relation).with_suffix(".sql").unlink(missing_ok=True)
        self._detach(relation)
        self._attach(relation, None)
        return delta.rows_last_written(self._path(relation))

    def publish_view(self, relation: Relation, sql: str) -> None:
        self._detach(relation)
        self._attach(relation, sql)
        table = self._path(relation)
        write_atomically(table.with_suffix(".sql"), sql)
        remove_atomically(table)

    @contextmanager
    def turn(self, schema: str) -> Iterator[None]:
        """Two builds of one schema take turns. Readers need no lock."""
        lock = FileLock(self._folder / f"{schema}.db" / ".lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            log.info("Waiting for another build of %s", schema)
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def _path(self, relation: Relation) -> Path:
        return self._folder / f"{relation.schema}.db" / relation.name

    def _create_schema(self, schema: str) -> None:
        if schema not in self._schemas:
            self._spark.sql(f"create schema if not exists {identifier(schema)}")
            self._schemas.add(schema)

    def _attach(self, relation: Relation, view: str | None) -> None:
        self._create_schema(relation.schema)
        if view is None:
            self._spark.sql(
                f"create table if not exists {relation} using delta location {literal(self._path(relation))}"
            )
        else:
            current = self._spark.catalog.currentDatabase()
            self._spark.catalog.setCurrentDatabase(relation.schema)
            try:
                self._spark.sql(f"create or replace view {relation} as {view}")
            finally:
                self._spark.catalog.setCurrentDatabase(current)
        self._attached[relation] = "table" if view is None else "view"

    def _detach(self, relation: Relation) -> None:
        if kind := self._attached.pop(relation, None):
            self._spark.sql(f"drop {kind} {relation}")  # A table with a location keeps its files.
