"""Recent results, which the workers of one executor share. It is for queries that bypass the planner."""

import hashlib
import pickle
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from udf_registry.errors import RowError
from udf_registry.inference.rows import Infer, Row

MOST_BYTES = 512 * 2**20


def remembered(folder: Path, fingerprint: str, infer: Infer, rows: list[Row]) -> Sequence[Any]:
    """`folder` is Spark's own, which only its owner can read and which goes when Spark stops."""
    keys = [hashlib.sha256(repr((fingerprint, row)).encode()).digest() for row in rows]
    with closing(sqlite3.connect(folder / "recent.db", timeout=600)) as database:
        database.execute("pragma synchronous = off")
        database.execute("create table if not exists results (key blob unique, result blob)")
        looked_up = (
            database.execute("select key, result from results where key = ?", [key]).fetchall() for key in keys
        )
        results = {key: pickle.loads(result) for found in looked_up for key, result in found}
        if missing := {key: row for key, row in zip(keys, rows, strict=True) if key not in results}:
            results.update(zip(missing, infer(list(missing.values())), strict=True))
            good = [(key, pickle.dumps(results[key])) for key in missing if not isinstance(results[key], RowError)]
            with database:
                database.executemany("insert or replace into results values (?, ?)", good)
                if _bytes(database) > MOST_BYTES:  # The older half goes.
                    database.execute(
                        "delete from results where rowid <= (select (min(rowid) + max(rowid)) / 2 from results)"
                    )
    return [results[key] for key in keys]


def _bytes(database: sqlite3.Connection) -> int:
    pages, free, size = (
        database.execute(f"pragma {n}").fetchone()[0] for n in ("page_count", "freelist_count", "page_size")
    )
    return int((pages - free) * size)
