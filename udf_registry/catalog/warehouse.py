"""The stored tables and views in one session's catalog."""

import logging
import re
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager

from filelock import FileLock, Timeout
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from udf_registry.catalog.store import Store, View
from udf_registry.config import Config
from udf_registry.names import Relation
from udf_registry.spark.entries import Entries, Entry
from udf_registry.spark.errors import explain
from udf_registry.spark.storage import open_place

log = logging.getLogger(__name__)

Stored = dict[Relation, View | int]  # A view, or a table's version.


class Warehouse:
    def __init__(self, spark: SparkSession, config: Config, managed: bool = False) -> None:
        """With `managed`, DROP TABLE deletes a table's files."""
        self._config = config
        self.store = Store(open_place(spark, config.storage))
        self.entries = Entries(spark, self.store.schema)
        self._managed = managed and not self.entries.persistent
        self.attached: dict[Relation, tuple[View | int, Entry]] = {}
        self._by_name: dict[str, set[Relation]] | None = None
        self.lock = threading.RLock()
        self.entries.create_schema(config.schema)
        self.entries.move_default_schema()
        spark.catalog.setCurrentDatabase(config.schema)

    def named_in(self, sql: str | None) -> Stored:
        """The relations that the SQL may read (for None, all), each after those that it reads itself."""
        with self.lock:
            if self._by_name is None or sql is None:
                self._by_name = defaultdict(set)
                for relation in self.store.relations():
                    self._by_name[relation.name].add(relation)
            by_name, seen = self._by_name, set[Relation]()
            ordered: Stored = {}

            def visit(text: str | None) -> None:
                words = set(re.findall(r"\w+", (text or "").lower()))
                names = by_name.keys() if text is None or "identifier" in words else words & by_name.keys()
                for relation in sorted(relation for name in names for relation in by_name[name]):
                    if relation in seen:
                        continue
                    seen.add(relation)
                    known = sql is not None and relation in self.attached
                    stored = self.attached[relation][0] if known else self.store.read(relation)
                    if isinstance(stored, View):
                        visit(stored.sql)
                    if stored is not None:
                        ordered[relation] = stored

            visit(sql)
            return ordered

    def attach(self, relations: Stored) -> None:
        """Makes them known to this session. One that no longer works must not keep the others from use."""
        if self.entries.persistent:  # A metastore is told only when something is published.
            return
        with self.lock:
            waiting = {relation: stored for relation, stored in relations.items() if relation not in self.attached}
            for relation, cause in self.put_all(waiting).items():
                log.warning("%s.%s cannot be opened: %s", *relation, cause)

    def put_all(self, relations: Stored) -> dict[Relation, str]:
        """Returns why each of those that failed did."""
        problems = {}
        for relation, stored in relations.items():
            try:
                self.put(relation, stored)
            except (PySparkException, Py4JJavaError) as error:
                problems[relation] = explain(error)
        if 0 < len(problems) < len(relations):  # A word that only looks like a name can mislead the order.
            return self.put_all({relation: relations[relation] for relation in problems})
        return problems

    def put(self, relation: Relation, stored: View | int) -> None:
        """Adds or replaces the catalog's entry in one step, and stores nothing."""
        with self.lock:
            if isinstance(stored, View):
                view = stored.moved_to(self._config.root)
                entry = self.entries.view(relation, view.sql, view.schema, view.comment, view.columns)
            else:
                entry = self.entries.table(relation, self.store.table(relation), self._managed)
            self.attached[relation] = stored, self.entries.put(relation, entry)
            if self._by_name is not None:
                self._by_name[relation.name].add(relation)

    def publish_table(self, relation: Relation) -> None:
        """Makes the table that was just written count, in the place of any view."""
        self.store.remove_view(relation)
        version = self.store.read(relation)
        assert version is not None
        self.put(relation, version)

    def publish_view(self, relation: Relation, view: View) -> None:
        self.put(relation, view)
        self.store.write_view(relation, view)

    @contextmanager
    def turn(self, schemas: Iterable[str]) -> Iterator[None]:
        """Two builds of one schema take turns. Readers need no lock."""
        with ExitStack() as held:
            for schema in sorted(set(schemas)):
                lock = FileLock(self._config.notes_folder(schema) / ".lock")
                try:
                    held.enter_context(lock.acquire(timeout=0))
                except Timeout:
                    log.info("Waiting for another build of %s", schema)
                    held.enter_context(lock.acquire())
            yield
