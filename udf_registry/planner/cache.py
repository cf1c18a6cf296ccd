"""The inference cache: under `warehouse/cache/`, a Delta table of `key` and `result` for each fingerprint."""

import fcntl
import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from filelock import FileLock
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sf

from udf_registry.bootstrap import Workspace
from udf_registry.functions.function import Function
from udf_registry.functions.models import Resolved
from udf_registry.places import Place, last_commit
from udf_registry.spark import delta

log = logging.getLogger(__name__)

_ABOUT = "_about.json"
_SMALL_BYTES, _COMMITS_A_COMPACTION = 16 * 2**20, 50


@dataclass(frozen=True)
class Shelf:
    """The results of one fingerprint. A key may be there twice."""

    place: Place
    lock: Path

    def read(self, spark: SparkSession) -> DataFrame | None:
        return delta.read(spark, self.place)

    def append(self, results: DataFrame, of: Resolved) -> None:
        with FileLock(self.lock):  # Two first writes at once would conflict, as would two compactions.
            if (self.place / _ABOUT).read() is None:
                (self.place / _ABOUT).write(json.dumps({"function": of.name, "model": of.model, "version": of.version}))
            # Statistics would copy results into Delta's log, where pruning cannot reach them.
            delta.write(results, self.place, "append", **{"delta.dataSkippingNumIndexedCols": "0"})
            # Replaced files stay for Delta's seven days, since another command may be reading them.
            if (last_commit(self.place) or 1) % _COMMITS_A_COMPACTION == 0:
                delta.compact(results.sparkSession, self.place, _SMALL_BYTES)

    def replace(self, results: DataFrame) -> None:
        """Keeps only these results, and deletes the others' files."""
        delta.write(results, self.place, "overwrite")
        self.vacuum(results.sparkSession)

    def vacuum(self, spark: SparkSession) -> None:
        delta.vacuum_now(spark, self.place)

    @property
    def about(self) -> dict[str, str]:
        return dict(json.loads((self.place / _ABOUT).read() or "{}"))

    @property
    def size(self) -> int:
        return sum(size for _, size in self.place.sizes())


class Cache:
    _held_alone: ClassVar[set[Path]] = set()  # By this process, which must not wait for itself.

    def __init__(self, storage: Place, locks: Path, enabled: bool = True) -> None:
        self._place, self._locks, self._enabled = storage / "cache", locks / "cache", enabled

    @classmethod
    def of(cls, workspace: Workspace, enabled: bool = True) -> "Cache":
        return cls(workspace.warehouse.store.place, workspace.config.warehouse, enabled)

    def keeps(self, function: Function) -> bool:
        return self._enabled and function.model.cached

    def has_any(self, function: Function) -> bool:
        return self.keeps(function) and last_commit(self.shelf(function.model.fingerprint).place) is not None

    def read(self, spark: SparkSession, function: Function) -> DataFrame:
        stored = self.shelf(function.model.fingerprint).read(spark) if self.keeps(function) else None
        if stored is None:
            return (
                spark.range(0)
                .select(sf.lit(None).cast("binary").alias("key"), sf.lit(None).cast(function.returns).alias("result"))
                .limit(0)
            )
        return stored

    def shelf(self, fingerprint: str) -> Shelf:
        return Shelf(self._place / fingerprint, self._locks / fingerprint / "_lock")

    def shelves(self) -> list[Shelf]:
        return [shelf for name in self._place.names() if name[0] != "." and (shelf := self.shelf(name)).about]

    @contextmanager
    def held(self, alone: bool = False) -> Iterator[None]:
        """Any number of statements use the cache together. Removing results takes it `alone`."""
        if self._locks in self._held_alone:
            yield
            return
        self._locks.mkdir(parents=True, exist_ok=True)
        mode = fcntl.LOCK_EX if alone else fcntl.LOCK_SH
        with (self._locks / ".lock").open("a") as file:
            try:
                fcntl.flock(file, mode | fcntl.LOCK_NB)
            except BlockingIOError:
                log.info("Waiting for another command to finish with the cache")
                fcntl.flock(file, mode)
            if alone:
                self._held_alone.add(self._locks)
                for name in self._place.names():
                    if name[0] == "." and name != ".lock":  # Left by a command that was killed.
                        (self._place / name).remove()
            try:
                yield
            finally:
                self._held_alone.discard(self._locks)
