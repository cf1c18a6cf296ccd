"""The warehouse's files: `<schema>.db/<name>/` is a Delta table, and `<schema>.db/<name>.sql` a view.

Where both exist the view counts. So a change of kind takes effect in one step: writing or deleting the view's file.
"""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from udf_registry.names import Relation, identifier, literal
from udf_registry.places import Place, last_commit

_HEADER = "-- udf-registry: "


@dataclass(frozen=True)
class View:
    sql: str
    schema: str  # That of the query's bare names.
    comment: str = ""
    columns: dict[str, str] = field(default_factory=dict)  # Comments, by name in lower case.
    project: str = ""  # The project's folder at the time, if the query reads files in it.

    def moved_to(self, root: Path) -> "View":
        if not self.project:
            return self
        sql = self.sql
        for quoted in (identifier, literal):
            sql = sql.replace(quoted(f"{self.project}/")[:-1], quoted(f"{root}/")[:-1])
        return replace(self, sql=sql, project=str(root))


@dataclass(frozen=True)
class Store:
    place: Place

    def relations(self) -> list[Relation]:
        """Those that may be stored."""
        found = (
            Relation(folder.removesuffix(".db"), name.removesuffix(".sql"))
            for folder in self.place.names()
            if folder.endswith(".db")
            for name in (self.place / folder).names()
        )
        return [relation for relation in dict.fromkeys(found) if "." not in relation.name]

    def schema(self, name: str) -> Place:
        return self.place / f"{name}.db"

    def table(self, relation: Relation) -> Place:
        return self.schema(relation.schema) / relation.name

    def read(self, relation: Relation) -> View | int | None:
        """The view, or the table's version."""
        if (text := self._view_file(relation).read()) is None:
            return last_commit(self.table(relation))
        if not text.startswith(_HEADER):
            return View(text, relation.schema)
        header, _, sql = text.removeprefix(_HEADER).partition("\n")
        return View(sql, **json.loads(header))

    def write_view(self, relation: Relation, view: View) -> None:
        """A table that the view replaces stays until the next time: a server may still be reading it."""
        if self._view_file(relation).read() is not None:
            self.table(relation).remove()
        about = {key: value for key, value in asdict(view).items() if value and key != "sql"}
        header = "" if about == {"schema": relation.schema} else f"{_HEADER}{json.dumps(about)}\n"
        self._view_file(relation).write(header + view.sql)

    def remove_view(self, relation: Relation) -> None:
        self._view_file(relation).remove()

    def _view_file(self, relation: Relation) -> Place:
        return self.schema(relation.schema) / f"{relation.name}.sql"
