"""Keeping what SQL has done to the views of an in-memory catalog, which would go with the session."""

import re

from udf_registry.catalog.store import View
from udf_registry.catalog.warehouse import Warehouse
from udf_registry.names import identifier
from udf_registry.spark.entries import Entry, is_view
from udf_registry.spark.internals import items


def keep_views(warehouse: Warehouse) -> None:
    """Tables need none of this: Spark itself makes, moves and deletes their folders."""
    with warehouse.lock:
        entries, store = warehouse.entries, warehouse.store
        for relation, (stored, _) in list(warehouse.attached.items()):
            entry = entries.get(relation)
            if entry is None or (isinstance(stored, View) and not is_view(entry)):
                del warehouse.attached[relation]
                if isinstance(stored, View) and store.read(relation) == stored:
                    if entry is None:
                        store.table(relation).remove()  # One that the view had replaced.
                    store.remove_view(relation)
        for relation, entry in ({} if entries.persistent else entries.views()).items():
            known = relation in warehouse.attached and warehouse.attached[relation][1].equals(entry)
            if not known and all(re.fullmatch(r"\w+", part) for part in relation):
                store.write_view(relation, view := _view(entry))
                warehouse.attached[relation] = view, entry


def _view(entry: Entry) -> View:
    sql, fields = entry.viewText().get(), list(entry.schema().fields())
    if (names := [field.name() for field in fields]) != items(entry.viewQueryColumnNames()):
        sql = f"select * from (\n{sql}\n) as named({', '.join(map(identifier, names))})"
    comments = {field.name().lower(): field.getComment().get() for field in fields if field.getComment().isDefined()}
    comment = entry.comment().get() if entry.comment().isDefined() else ""
    return View(sql, entry.viewCatalogAndNamespace().last(), comment, comments)
