"""Entries of Spark's catalog, put in place in one step. SQL would drop an entry and then create it."""

import time
from collections.abc import Callable, Mapping
from typing import Any

from pyspark.sql import SparkSession

from udf_registry.names import Relation, identifier, literal
from udf_registry.places import Place
from udf_registry.spark import delta
from udf_registry.spark.catalyst import Catalyst
from udf_registry.spark.internals import analyzed, items

Entry = Any  # A CatalogTable.


class Entries:
    def __init__(self, spark: SparkSession, schema_place: Callable[[str], Place]) -> None:
        self._spark, self._jvm, self._schema_place = spark, Catalyst(spark), schema_place
        self._catalog = self._jvm.session.sharedState().externalCatalog()
        self.persistent = spark.conf.get("spark.sql.catalogImplementation") == "hive"

    def create_schema(self, schema: str) -> None:
        """With a location, since Spark's own is fixed by the first project that the process opened."""
        if not self._catalog.databaseExists(schema):
            location = literal(self._schema_place(schema).path)
            self._spark.sql(f"create schema if not exists {identifier(schema)} location {location}")

    def move_default_schema(self) -> None:
        """Spark would put its tables at the top of the warehouse, among the cache and MLflow's store."""
        if not self.persistent:
            old, place = self._catalog.getDatabase("default"), self._schema_place("default")
            self._catalog.alterDatabase(old.copy(old.name(), old.description(), self._uri(place), old.properties()))

    def get(self, relation: Relation) -> Entry | None:
        there = self._catalog.databaseExists(relation.schema) and self._catalog.tableExists(*relation)
        return self._catalog.getTable(*relation) if there else None

    def views(self) -> dict[Relation, Entry]:
        return {
            Relation(schema, entry.identifier().table()): entry
            for schema in items(self._catalog.listDatabases())
            for entry in items(self._catalog.getTablesByName(schema, self._catalog.listViews(schema, "*")))
        }

    def table(self, relation: Relation, place: Place, managed: bool) -> Entry:
        """Dropping a `managed` table deletes its files."""
        jvm, stored = self._jvm, delta.metadata(self._spark, place)
        nothing, empty = jvm.option(), jvm.mapping([])
        location = jvm.option(self._uri(place))
        storage = jvm.sql("catalyst.catalog.CatalogStorageFormat")(location, *[nothing] * 3, False, empty, nothing)
        kinds = jvm.singleton("catalyst.catalog.CatalogTableType")
        none = jvm.seq([])
        return jvm.sql("catalyst.catalog.CatalogTable")(
            *(self._name(relation), kinds.MANAGED() if managed else kinds.EXTERNAL(), storage, stored.schema()),
            *(jvm.option("delta"), none, nothing, "", int(time.time() * 1000), -1, "", empty, nothing, nothing),
            *(jvm.option(stored.description()), nothing, none, False, True, empty, nothing, nothing),
        )

    def view(self, relation: Relation, sql: str, schema: str, comment: str, columns: Mapping[str, str]) -> Entry:
        """`schema` is that of the query's bare names."""
        spark, jvm = self._spark, self._jvm
        if jvm.session.sessionState().catalog().getCurrentDatabase() != schema:
            self.create_schema(schema)
            spark = spark.newSession()  # Other threads use this one.
            spark.catalog.setCurrentDatabase(schema)
        jvm.require_query(sql)
        frame = spark.sql(sql)
        plan = analyzed(frame)
        if columns:  # Bare CREATE VIEW takes comments only with a list of every column.
            plan = analyzed(frame.select(with_comments(frame, columns)))
        mode = jvm.singleton("catalyst.analysis.SchemaCompensation")
        return jvm.singleton("execution.command.ViewHelper").prepareTable(
            *(spark._jsparkSession, self._name(relation), jvm.option(sql), plan, jvm.seq([]), jvm.mapping([])),
            *(mode, jvm.option(comment or None), jvm.option(), False),
        )

    def put(self, relation: Relation, entry: Entry) -> Entry:
        """Returns the entry as the catalog holds it."""
        self.create_schema(relation.schema)
        old = self.get(relation)
        if old is not None and self.persistent and not _alike(old, entry):
            self.remove(relation)
            old = None
        if old is None:
            self._catalog.createTable(entry, True)
        else:
            self._catalog.alterTable(entry)
            if self.persistent and not is_view(entry):  # A metastore keeps a table's old columns through the above.
                self._catalog.alterTableSchema(*relation, entry.schema())
        return self.get(relation)

    def remove(self, relation: Relation) -> None:
        """It deletes no file."""
        if (entry := self.get(relation)) is None:
            return
        if entry.tableType().name() == "MANAGED":
            fields = [entry.productElement(index) for index in range(entry.productArity())]
            fields[1] = self._jvm.singleton("catalyst.catalog.CatalogTableType").EXTERNAL()
            self._catalog.alterTable(entry.copy(*fields))
        self._catalog.dropTable(*relation, True, False)

    def _uri(self, place: Place) -> Any:
        path = place.path if "://" in place.path else f"file:{place.path}"
        return getattr(self._jvm.root, "org.apache.hadoop.fs.Path")(path).toUri()

    def _name(self, relation: Relation) -> Any:
        option = self._jvm.option
        return self._jvm.sql("catalyst.TableIdentifier")(
            relation.name, option(relation.schema), option("spark_catalog")
        )


def is_view(entry: Entry) -> bool:
    return bool(entry.tableType().name() == "VIEW")


def _alike(old: Entry, new: Entry) -> bool:
    return bool(old.tableType().equals(new.tableType()) and old.provider().equals(new.provider()))


def with_comments(frame: Any, comments: Mapping[str, str]) -> list[Any]:
    """The frame's columns, with these comments, which are by name in lower case."""
    return [
        frame[identifier(field.name)].alias(field.name, metadata=field.metadata | {"comment": comment})
        if (comment := comments.get(field.name.lower()))
        else frame[identifier(field.name)]
        for field in frame.schema
    ]
